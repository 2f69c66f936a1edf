"""Writes a corpus, or parts of it, by copying its file's lines with every column and comment."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from chaintag.data.read.description import TokenTable
from chaintag.data.read.options import ReadOptions, column_names
from chaintag.data.read.reading import Corpus, read_corpus
from chaintag.data.read.registry import FORMATS, load
from chaintag.data.read.sniff.format import describe
from chaintag.data.read.source import Source
from chaintag.data.write.converting import check_reads_back, publish
from chaintag.data.write.excerpts import Excerpts
from chaintag.data.write.objects import as_json_list
from chaintag.data.write.output import draft_folder, open_output, to_json

# The reading options whose effect is in the copies, which are to be read without them.
_APPLIED = ("map_types", "skip_bad")


def copy(source: Source, corpus: Corpus, path: str, reading: Mapping[str, Any]) -> None:
    """Writes the whole corpus as `copy_parts` does, and gives it out only if that succeeds."""
    with draft_folder(path) as folder:
        draft = Path(folder, f"output.{corpus.format}" + ".gz" * path.endswith(".gz"))
        copy_parts(source, corpus, {draft: range(len(corpus.sentences))}, reading)
        publish(draft, path)


def copy_parts(
    source: Source, corpus: Corpus, parts: Mapping[Path, Sequence[int]], reading: Mapping[str, Any]
) -> None:
    """Copies the sentences at these places to each file, and raises unless it reads back as them.

    `source` must keep its lines. `reading` has the options that the corpus was read with.
    """
    chosen = {name: value for name, value in reading.items() if name not in _APPLIED}
    if len(column_names(chosen.get("column"))) < 2:
        chosen["column"] = corpus.conllu_column or chosen.get("column")
    text_of = _excerpts(source, corpus, chosen, next(iter(parts)).parent)
    for path, places in parts.items():
        with open_output(path) as out:
            out.writelines(text_of(places))
        sentences = [corpus.sentences[at] for at in places]
        check_reads_back(sentences, path, corpus.format, chosen | {"partial": True})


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
    asked = column_names(reading["column"])
    layers: list[str | None] = [*(corpus.tagsets or asked[:1])]
    for name in layers or [None]:
        others = [other for other in asked if other != name] if len(asked) > 1 else []
        options = ReadOptions(**{**reading, "column": name}, other_columns=others)
        description = describe(source, options)
        if retag := FORMATS[corpus.format].retag:
            layer = [s.layer(name) if name and s.layers else s for s in corpus.sentences]
            lines = load(retag)(lines, description, layer)
    header_lines = description.first_line - 1 if isinstance(description, TokenTable) else 0
    return Excerpts(lines, corpus.sentences, header_lines, _bad_lines(corpus)).text


def _json_list(lines: Sequence[str]) -> list[Any] | None:
    with suppress(ValueError):
        if isinstance(value := json.loads("".join(lines)), list):
            return value
    return None


def _bad_lines(corpus: Corpus) -> set[int]:
    return {problem.line or 0 for problem in corpus.problems if problem.kind == "skipped"}
