"""Writes a token on each row: CoNLL columns, CSV and TSV."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from chaintag.data.formats.rows import spreadsheet_cell
from chaintag.data.record import Frame
from chaintag.data.sentence import Sentence, Tagged
from chaintag.data.terminal import quoted
from chaintag.errors import ChaintagError

BREAKS = re.compile(r"[\t\r\n]")


def conll(sentences: Iterable[Sentence]) -> Iterator[str]:
    document = None
    for sentence in sentences:
        if sentence.document != document:
            document = sentence.document
            yield "-DOCSTART-\tO\n\n"
        yield _rows(sentence.tokens, sentence.tags or ())


def csv(sentences: Iterable[Sentence], separator: str = ",") -> Iterator[str]:
    for number, sentence in enumerate(sentences, 1):
        if number == 1:
            titles = ["document"] * (sentence.document is not None) + ["sentence", "token", "tag"]
            yield separator.join(titles) + "\n"
        ids = [str(n) for n in (sentence.document, number) if n is not None]
        for pair in zip(sentence.tokens, sentence.tags or (), strict=True):
            cells = (spreadsheet_cell(cell, separator) for cell in pair)
            yield separator.join([*ids, *cells]) + "\n"


def tsv(sentences: Iterable[Sentence]) -> Iterator[str]:
    return csv(sentences, "\t")


def tagged_conll(tagged: Tagged, fields: Mapping[str, Any] | None) -> str:
    parts = [_rows(tagged.tokens[part], tagged.tags[part]) for part in sentence_slices(tagged)]
    return "".join(parts) or "\n"


def fill(frame: Frame, tags: Sequence[str]) -> str:
    """A sentence's lines as they were read, with its tags in the gaps."""
    if frame.spreadsheet:
        tags = [spreadsheet_cell(tag, frame.separator) for tag in tags]
    elif frame.separator == " " and " " in "".join(checked_cells(tags)):
        raise ChaintagError("a tag holds a space, which separates these columns. Pass --to jsonl.")
    elif frame.format == "conllu" and not frame.pieces[0].endswith("\t"):
        checked_values(tags)
    return "".join(map(str.__add__, frame.pieces, [*tags, ""]))


def sentence_slices(tagged: Tagged) -> Iterable[slice]:
    """The tokens of each sentence in an answer."""
    whole = [(0, len(tagged.tokens))] if tagged.tokens else []
    return (slice(*pair) for pair in tagged.sentences or whole)


def checked_cells(values: Sequence[str]) -> Sequence[str]:
    """The values, unless one has a tab or a line break, which would break its row."""
    if BREAKS.search("".join(values)):
        broken = next(value for value in values if BREAKS.search(value))
        raise ChaintagError(f"columns cannot hold {quoted(broken)}. Write JSON Lines instead.")
    return values


def checked_values(tags: Sequence[str]) -> Sequence[str]:
    """The tags, unless one cannot be the value of a key in CoNLL-U's MISC column."""
    if broken := next((tag for tag in checked_cells(tags) if "|" in tag), None):
        raise ChaintagError(
            f"a key of MISC cannot hold {quoted(broken)}. Write JSON Lines instead."
        )
    return tags


def _rows(tokens: Sequence[str], tags: Sequence[str]) -> str:
    return "".join(map("{}\t{}\n".format, checked_cells(tokens), checked_cells(tags))) + "\n"
