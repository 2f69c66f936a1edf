"""Writes a token on each row: CoNLL columns, CSV and TSV."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from chaintag.data.read.record import Frame
from chaintag.data.read.rows import spreadsheet_cell
from chaintag.data.sentence import Sentence
from chaintag.data.tagged import Tagged
from chaintag.data.terminal import quoted
from chaintag.data.text.layout import unbroken
from chaintag.data.write.layout import OutputLayout
from chaintag.errors import ChaintagError

_BREAKS = re.compile(r"[\t\r\n]")


def conll(sentences: Iterable[Sentence], layout: OutputLayout) -> Iterator[str]:
    document = None
    for sentence in sentences:
        if sentence.document != document:
            document = sentence.document
            yield "-DOCSTART-\tO\n\n"
        yield _rows(sentence.tokens, *layout.tags(sentence))


def csv(sentences: Iterable[Sentence], layout: OutputLayout, separator: str = ",") -> Iterator[str]:
    for number, sentence in enumerate(sentences, 1):
        if number == 1:
            titles = ["document"] * (sentence.document is not None) + ["sentence", "token"]
            titles += (spreadsheet_cell(_title(*column), separator) for column in layout.columns)
            yield separator.join(titles) + "\n"
        ids = [str(n) for n in (sentence.document, number) if n is not None]
        for row in zip(sentence.tokens, *layout.tags(sentence), strict=True):
            cells = (spreadsheet_cell(cell, separator) for cell in row)
            yield separator.join([*ids, *cells]) + "\n"


def tsv(sentences: Iterable[Sentence], layout: OutputLayout) -> Iterator[str]:
    return csv(sentences, layout, "\t")


def tagged_conll(tagged: Tagged, fields: Mapping[str, Any] | None, layout: OutputLayout) -> str:
    columns = (unbroken(tagged.tokens), *layout.tags(tagged))
    parts = [_rows(*(column[part] for column in columns)) for part in sentence_slices(tagged)]
    return "".join(parts) or "\n"


def fill(frame: Frame, columns: Sequence[Sequence[str]]) -> str:
    """A table's lines as they were read, with these columns of tags in the gaps."""
    if frame.spreadsheet:
        columns = [[spreadsheet_cell(tag, frame.separator) for tag in each] for each in columns]
    elif frame.separator == " " and any(" " in "".join(checked_cells(each)) for each in columns):
        raise ChaintagError("a tag holds a space, which separates these columns. Pass --to jsonl.")
    return in_gaps(frame, map(frame.separator.join, zip(*columns, strict=True)))


def in_gaps(frame: Frame, texts: Iterable[str]) -> str:
    return "".join(map(str.__add__, frame.pieces, [*texts, ""]))


def sentence_slices(tagged: Tagged) -> Iterable[slice]:
    """The tokens of each sentence in an answer."""
    whole = [(0, len(tagged.tokens))] if tagged.tokens else []
    return (slice(*pair) for pair in tagged.sentences or whole)


def checked_cells(values: Sequence[str]) -> Sequence[str]:
    """The values, unless one has a tab or a line break, which would break its row."""
    if _BREAKS.search("".join(values)):
        broken = next(value for value in values if _BREAKS.search(value))
        raise ChaintagError(f"columns cannot hold {quoted(broken)}. Write JSON Lines instead.")
    return values


def _rows(*columns: Sequence[str]) -> str:
    return "\n".join(map("\t".join, zip(*map(checked_cells, columns), strict=True))) + "\n\n"


def _title(layer: str, level: int) -> str:
    """A column's title. A number alone would be taken for the column's place."""
    return f"{'column' * layer.isdigit()}{layer or 'tag'}" + f"_level{level + 1}" * bool(level)
