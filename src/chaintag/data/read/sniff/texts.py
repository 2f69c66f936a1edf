"""Tells a table that has a raw text on each row from one that has a token."""

from collections.abc import Sequence

from chaintag.data.read.formats import names
from chaintag.data.read.formats.rows import Dialect, Row
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.sniff.cells import holds_parts_of_speech, holds_span_tags, holds_texts

_IDS = (*names.SENTENCES, "id", "index")
# Ids group the rows into sentences if the distinct ones are at most this share of the rows.
_DISTINCT_ID_SHARE = 3 / 4


def text_column(
    header: Row, sample: Sequence[Row], options: ReadOptions, dialect: Dialect
) -> int | None:
    """The column of raw text, in a table that has a text on each row and not a token."""
    titles = header.cells
    if options.token_column is not None:
        at = names.position(options.token_column, titles)
    else:
        known = names.ranked(titles, (*names.TOKENS, *names.TEXTS))
        at = titles.index(known[0]) if known else None
    rows = [row.cells for row in sample if row.line > header.line]
    body = [cells for cells in rows if len(cells) > (at or 0)]
    if len(titles) > 1:
        body = [cells for cells in body if len(cells) > 1 or not cells[0].startswith("#")]
    if at is None or holds_span_tags([cells[-1] for cells in body]):
        return None
    if holds_texts([cells[at] for cells in body]):
        return at
    # A name, or a sentence of Chinese, has no space, so the lack of one shows nothing.
    name = names.key(titles[at])
    says_tokens = name in names.TOKENS and name not in names.TEXTS
    if options.labelled or says_tokens or dialect.separator == " ":
        return None
    if len(titles) == 1 and name in names.TEXTS:
        return at
    return None if _shows_tokens(titles, rows, at) else at


def _shows_tokens(titles: Sequence[str], rows: Sequence[Sequence[str]], text: int) -> bool:
    """Whether the rows have tokens' tags, or ids or blank rows that group them into sentences."""
    filled = [at for at, cells in enumerate(rows) if cells]
    has_row_ids = False
    for at, title in enumerate(titles):
        column = [rows[row][at] if at < len(rows[row]) else "" for row in filled]
        if at != text and (holds_span_tags(column) or holds_parts_of_speech(column)):
            return True
        if names.key(title) in _IDS:
            if len(set(column) - {""}) <= _DISTINCT_ID_SHARE * len(column):
                return True
            has_row_ids = True
    blanks = filled[-1] - filled[0] + 1 - len(filled) if filled else 0
    return not has_row_ids and 0 < blanks < len(filled) - 1
