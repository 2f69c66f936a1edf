"""Writes the parts of a corpus, each in a file that is as like the corpus's as it can be."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from chaintag.data.converting import check_reads_back, write
from chaintag.data.formats.description import TokenTable
from chaintag.data.formats.sniff.format import describe
from chaintag.data.formats.table import FORMATS
from chaintag.data.formats.writers.excerpts import Excerpts
from chaintag.data.formats.writers.objects import as_json_list
from chaintag.data.options import ReadOptions
from chaintag.data.output import open_output, to_json
from chaintag.data.reading import Corpus, read_corpus
from chaintag.data.source import Source
from chaintag.data.suffixes import suffixes_of
from chaintag.errors import ChaintagError

Parts = Mapping[str, Sequence[int]]
# The reading options whose effect is in the parts, which are to be read without them.
_APPLIED = ("map_types", "skip_bad")


def write_parts(
    source: Source, corpus: Corpus, parts: Parts, folder: Path, reading: Mapping[str, Any]
) -> tuple[list[Path], list[str]]:
    """The files, each named for its part, and notices of what they lack.

    `source` must keep its lines. `reading` has the options that the corpus was read with.
    """
    if not FORMATS[corpus.format].magic and not FORMATS[corpus.format].reads_folders:
        with suppress(ChaintagError):
            return _copied(source, corpus, parts, folder, reading), []
    other = "spans" if corpus.marks_characters else "conll"
    format = corpus.format if FORMATS[corpus.format].write else other
    try:
        paths = _rewritten(corpus, parts, folder, format)
    except ChaintagError:
        paths = _rewritten(corpus, parts, folder, format := "jsonl")
    lost = f"; left out: {', '.join(corpus.unread)}" if corpus.unread else ""
    return paths, [f"the parts were written anew as {format}, with only tokens and tags{lost}"]


def _copied(
    source: Source, corpus: Corpus, parts: Parts, folder: Path, reading: Mapping[str, Any]
) -> list[Path]:
    """Copies each sentence's lines, and raises unless every file reads back as its part."""
    chosen = {name: value for name, value in reading.items() if name not in _APPLIED}
    text_of = _excerpts(source, corpus, chosen, folder)
    suffix = source.suffix or _suffix(corpus.format)
    paths = [folder / (f"{name}.{suffix}" + ".gz" * source.name.endswith(".gz")) for name in parts]
    for path, places in zip(paths, parts.values(), strict=True):
        with open_output(path) as out:
            out.writelines(text_of(places))
        sentences = [corpus.sentences[at] for at in places]
        check_reads_back(sentences, path, corpus.format, chosen | {"partial": True})
    return paths


def _excerpts(
    source: Source, corpus: Corpus, reading: Mapping[str, Any], folder: Path
) -> Callable[[Sequence[int]], Iterable[str]]:
    """A function from some sentences' places to their file. A JSON list is cut by its records."""
    lines = list(source.lines())
    if corpus.format in ("jsonl", "spans") and (records := _json_list(lines)):
        with open_output(folder / "records.jsonl") as out:
            out.writelines(to_json(record) + "\n" for record in records)
        with Source(folder / "records.jsonl", keep=True) as listed:
            again = read_corpus(listed, **reading, skip_bad=True, partial=True)
            if len(again.sentences) == len(corpus.sentences):
                excerpts = Excerpts(list(listed.lines()), again.sentences, 0, _bad_lines(again))
                return lambda places: as_json_list(
                    filter(None, "".join(excerpts.text(places)).split("\n"))
                )
    description = describe(source, ReadOptions(**reading))
    header_lines = description.first_line - 1 if isinstance(description, TokenTable) else 0
    return Excerpts(lines, corpus.sentences, header_lines, _bad_lines(corpus)).text


def _json_list(lines: Sequence[str]) -> list[Any] | None:
    with suppress(ValueError):
        if isinstance(value := json.loads("".join(lines)), list):
            return value
    return None


def _bad_lines(corpus: Corpus) -> set[int]:
    return {problem.line or 0 for problem in corpus.problems if problem.kind == "skipped"}


def _rewritten(corpus: Corpus, parts: Parts, folder: Path, format: str) -> list[Path]:
    paths = [folder / f"{name}.{_suffix(format)}" for name in parts]
    for path, places in zip(paths, parts.values(), strict=True):
        write([corpus.sentences[at] for at in places], path, format, column=corpus.conllu_column)
    return paths


def _suffix(format: str) -> str:
    return (*suffixes_of([format])[format], "txt")[0]
