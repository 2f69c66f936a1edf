"""Writes a corpus, or parts of it, by copying its file's lines with every column and comment.

Parts that cannot be copied are written anew.
"""

import json
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from chaintag.data.read.description import TokenTable
from chaintag.data.read.options import ReadOptions, column_names
from chaintag.data.read.reading import Corpus, read_corpus
from chaintag.data.read.registry import FORMATS, load
from chaintag.data.read.rows import NEW_DOCUMENT, is_docstart
from chaintag.data.read.sniff.format import describe
from chaintag.data.read.source import Source
from chaintag.data.sentence import Sentence
from chaintag.data.write.converting import check_reads_back, fitted_to, publish, write
from chaintag.data.write.objects import as_json_list
from chaintag.data.write.output import draft_folder, open_output, to_json
from chaintag.data.write.suffixes import suffixes_of
from chaintag.errors import ChaintagError

# The reading options whose effect is in the copies, which are to be read without them.
_APPLIED = ("map_types", "skip_bad")

Parts = Mapping[str, Sequence[int]]

# The lines that declare the columns of WebAnno TSV and of CoNLL-U Plus.
_DECLARATION = re.compile(r"#FORMAT=|#T_[A-Z]+=|#\s*global\.")
_SEPARATOR = re.compile(r"[\s,;|]")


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
                    f"{line}\n" for line in "".join(excerpts.text(places)).split("\n") if line
                )
    asked = column_names(reading["column"])
    options = ReadOptions(**{**reading, "column": next(iter(asked), None)}, other_columns=asked[1:])
    description, _ = describe(source, options)
    if retag := FORMATS[corpus.format].retag:
        lines = load(retag)(lines, description, corpus.sentences)
    header_lines = description.first_line - 1 if isinstance(description, TokenTable) else 0
    return Excerpts(lines, corpus.sentences, header_lines, _bad_lines(corpus)).text


def _json_list(lines: Sequence[str]) -> list[Any] | None:
    with suppress(ValueError):
        if isinstance(value := json.loads("".join(lines)), list):
            return value
    return None


def _bad_lines(corpus: Corpus) -> set[int]:
    return {problem.line or 0 for problem in corpus.problems if problem.kind == "skipped"}


def write_parts(
    source: Source, corpus: Corpus, parts: Parts, folder: Path, reading: Mapping[str, Any]
) -> tuple[list[Path], list[str]]:
    """The files, each named for its part, and notices of what they lack.

    `source` must keep its lines. `reading` has the options that the corpus was read with.
    """
    if not FORMATS[corpus.format].magic and not FORMATS[corpus.format].reads_folders:
        with suppress(ChaintagError):
            suffix = (source.suffix or _suffix(corpus.format)) + ".gz" * source.name.endswith(".gz")
            files = {folder / f"{name}.{suffix}": places for name, places in parts.items()}
            copy_parts(source, corpus, files, reading)
            return list(files), []
    other = "spans" if corpus.marks_characters else "conll"
    format = corpus.format if FORMATS[corpus.format].write else other
    if fitted_to(format, corpus.sentences)[1]:
        format = "jsonl"
    try:
        paths = _rewritten(corpus, parts, folder, format)
    except ChaintagError:
        paths = _rewritten(corpus, parts, folder, format := "jsonl")
    lost = f"; left out: {', '.join(corpus.unread)}" if corpus.unread else ""
    return paths, [f"the parts were written anew as {format}, with only tokens and tags{lost}"]


def _rewritten(corpus: Corpus, parts: Parts, folder: Path, format: str) -> list[Path]:
    paths = [folder / f"{name}.{_suffix(format)}" for name in parts]
    for path, places in zip(paths, parts.values(), strict=True):
        write([corpus.sentences[at] for at in places], path, format, column=corpus.conllu_column)
    return paths


def _suffix(format: str) -> str:
    return (*suffixes_of([format])[format], "txt")[0]


class Excerpts:
    """A file's lines, cut into a header, a mark for each document and a block for each sentence.

    The header has at least `header_lines`. Between sentences, a run of lines that holds one of
    `bad_lines` is left out. What this gives must be read back: not every format can be cut so.
    """

    def __init__(
        self,
        lines: Sequence[str],
        sentences: Sequence[Sentence],
        header_lines: int,
        bad_lines: Container[int],
    ) -> None:
        self.sentences = sentences
        starts = [(sentence.line or 1) - 1 for sentence in sentences]
        declared = [
            at + 1 for at, line in enumerate(lines[: starts[0]]) if _DECLARATION.match(line)
        ]
        done = max([header_lines, *declared])
        self.header = "".join(lines[:done])
        self.marks: dict[int | None, str] = {}
        self.blocks = []

        def sound(first: int, end: int) -> list[str]:
            kept: list[str] = []
            is_block = False  # A bad run that stands alone takes its blank lines with it.
            for _, group in groupby(range(first, end), lambda at: _blank(lines[at])):
                run = list(group)
                is_bad = any(at + 1 in bad_lines for at in run)
                if not (is_bad or is_block):
                    kept += lines[run[0] : run[-1] + 1]
                is_block = is_bad and (run[0] == 0 or _blank(lines[run[0] - 1]))
            return kept

        for sentence, start, following in zip(sentences, starts, [*starts[1:], None], strict=True):
            before = sound(done, start)
            if sentence.document not in self.marks:
                mark, before = _cut_after_mark(before)
                # The mark outlives a first sentence that was skipped.
                lost = [line for line in lines[done:start] if _starts_document(line)]
                self.marks[sentence.document] = mark or "".join(lost[-1:])
            last = max(done, sentence.line_of(len(sentence.tokens) - 1) or 0)
            # The lines up to a blank one, such as an empty node, still belong to the sentence.
            ends = (at + 1 for at in range(last, following or 0) if _blank(lines[at]))
            end = len(lines) if following is None else next(ends, last)
            self.blocks.append(
                "".join([*before, *lines[max(done, start) : last], *sound(last, end)])
            )
            done = end

    def text(self, places: Iterable[int]) -> Iterator[str]:
        """A file of the sentences at these places, which are in order."""
        yield self.header
        for document, run in groupby(places, lambda at: self.sentences[at].document):
            yield self.marks[document]
            yield from (self.blocks[at] for at in run)


def _cut_after_mark(lines: Sequence[str]) -> tuple[str, list[str]]:
    """The lines as far as the last that starts a document, with its blank line, and the rest."""
    end = max((at + 1 for at, line in enumerate(lines) if _starts_document(line)), default=0)
    end += 0 < end < len(lines) and _blank(lines[end])
    return "".join(lines[:end]), list(lines[end:])


def _blank(line: str) -> bool:
    return not line.strip(" \t\r\n")


def _starts_document(line: str) -> bool:
    return bool(NEW_DOCUMENT.match(line)) or any(map(is_docstart, _SEPARATOR.split(line, 2)[:2]))
