"""Reads a labelled file into sentences."""

import sys
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from chaintag.data.sentence import Sentence
from chaintag.errors import ChaintagError


def read(
    source: str | PathLike[str],
    *,
    format: str | None = None,
    column: str | int | None = None,
    token_column: str | int | None = None,
    encoding: str = "utf-8",
    map_types: Mapping[str, str | None] | None = None,
) -> list[Sentence]:
    """Reads CoNLL columns or CoNLL-U."""
    name = str(source)
    text = sys.stdin.read() if name == "-" else Path(name).read_text(encoding)
    format = format or Path(name).suffix[1:]
    indexed = format in ("conllu", "iob2")
    default = {"conllu": 4, "iob2": 3}.get(format, 0)
    tag_at = int({"upos": 4, "xpos": 5}.get(str(column), column or default)) - 1
    token_at = int(token_column or 1 + indexed) - 1
    sentences: list[Sentence] = []
    rows: list[list[str]] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        fields = line.split("\t") if indexed and line else line.split()
        if fields and fields[0] != "-DOCSTART-":
            if not indexed or fields[0].isdigit():
                rows.append(fields)
        elif rows:
            tokens, tags = (tuple(row[at] for row in rows) for at in (token_at, tag_at))
            sentences.append(Sentence(tokens, tags, file=name, line=number - len(rows)))
            rows = []
    if not sentences:
        raise ChaintagError(f"{name}: the file is empty")
    return sentences
