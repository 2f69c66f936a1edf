"""Reads a table that has a raw text on each row, and tells it from one that has a token."""

from collections.abc import Iterator, Sequence
from itertools import chain

from chaintag.data.formats import names
from chaintag.data.formats.rows import Dialect, Row
from chaintag.data.formats.sniff.roles import (
    find_header,
    holds_parts_of_speech,
    holds_span_tags,
    holds_texts,
)
from chaintag.data.record import Record, Request
from chaintag.data.source import Source

_IDS = (*names.SENTENCES, "id", "index")


def find_text_header(sample: Sequence[Row], request: Request, *, is_table: bool) -> Row | None:
    """In a CSV or TSV that is to be tagged, the one title "text" is enough to make a header."""
    header = find_header(sample, request)
    first = next((row for row in sample if row.cells), None)
    if header or not (first and is_table) or request.labelled:
        return header
    return first if names.ranked(first.cells, names.TEXTS) else None


def text_column(
    header: Row, sample: Sequence[Row], request: Request, dialect: Dialect
) -> int | None:
    """The column of raw text, in a table that has a text on each row and not a token."""
    titles = header.cells
    if request.token_column is not None:
        at = names.position(request.token_column, titles)
    else:
        known = names.ranked(titles, (*names.TOKENS, *names.TEXTS))
        at = titles.index(known[0]) if known else None
    rows = [row.cells for row in sample if row.line > header.line]
    body = [cells for cells in rows if len(cells) > (at or 0)]
    if at is None or holds_span_tags([cells[-1] for cells in body]):
        return None
    if holds_texts([cells[at] for cells in body]):
        return at
    # A name, or a sentence of Chinese, has no space, so the lack of one shows nothing.
    name = names.key(titles[at])
    says_tokens = name in names.TOKENS and name not in names.TEXTS
    if request.labelled or says_tokens or dialect.separator == " ":
        return None
    if len(titles) == 1 and name in names.TEXTS:
        return at
    return None if _shows_tokens(titles, rows, at) else at


def _shows_tokens(titles: Sequence[str], rows: Sequence[Sequence[str]], text: int) -> bool:
    """Whether the rows have tokens' tags, or ids or blank rows that group them into sentences."""
    filled = [at for at, cells in enumerate(rows) if cells]
    has_own_ids = False
    for at, title in enumerate(titles):
        column = [rows[row][at] if at < len(rows[row]) else "" for row in filled]
        if at != text and (holds_span_tags(column) or holds_parts_of_speech(column)):
            return True
        if names.key(title) in _IDS:
            if 4 * len(set(column) - {""}) <= 3 * len(column):
                return True
            has_own_ids = True
    blanks = filled[-1] - filled[0] + 1 - len(filled) if filled else 0
    return not has_own_ids and 0 < blanks < len(filled) - 1


def texts(rows: Iterator[Row], header: Row, column: int, source: Source) -> Iterator[Record]:
    """Where the texts are the only column, a blank row is an empty text."""
    for line, _, cells in rows:
        if line > header.line and (cells or len(header.cells) == 1):
            if len(cells) > len(header.cells):
                raise source.error(line, f"more cells than the header's {len(header.cells)}")
            fields = dict(zip(header.cells, chain(cells, [""] * len(header.cells)), strict=False))
            yield Record(source.name, line, text=fields.pop(header.cells[column]), fields=fields)
