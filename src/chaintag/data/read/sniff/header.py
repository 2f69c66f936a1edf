"""Finds a table's header, and the titles that stand above its data."""

from collections.abc import Sequence
from itertools import pairwise

from chaintag.data.partial import named_by
from chaintag.data.read.formats import names
from chaintag.data.read.formats.rows import Row, is_docstart
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.sniff.cells import usual_width
from chaintag.data.read.sniff.sample import Sample
from chaintag.data.read.suffixed import is_span_cell
from chaintag.data.tagset import split_tag

# The header is among this many first rows that are not blank.
_HEADER_WITHIN = 20
# "text" is also a word, so it heads a lone column only if this share of the cells has a space.
_LONE_TEXT_SHARE = 1 / 3


def find_header(rows: Sequence[Row], options: ReadOptions) -> Row | None:
    """The row that names the columns. Only titles may stand above it."""
    asked = {
        names.key(str(choice))
        for choice in (options.column, options.token_column, *options.other_columns)
        if choice is not None and not str(choice).isdigit()
    }
    known = {*names.TOKENS, *names.TAGS, *names.SENTENCES, *names.DOCUMENTS, "id", "index"}
    known |= {*names.COARSE}
    filled = [row for row in rows if row.cells][:_HEADER_WITHIN]
    width, _ = usual_width(row.cells for row in filled)
    if width == 1:
        texts = sum(" " in row.cells[0] for row in filled) > _LONE_TEXT_SHARE * len(filled)
        lone = {"token", *asked, *(names.TEXTS if texts else ())}
        return filled[0] if names.key(filled[0].cells[0]) in lone else None
    for row in filled:
        if len(row.cells) < width or row.raw.startswith("# "):
            continue
        keys = {names.key(cell) for cell in row.cells}
        if split_tag(row.cells[-1]):
            break
        tagged = len(row.cells) > 2 and row.cells[-1].partition("_")[0] == "predicted"
        if len(keys & known) > 1 or keys & asked or tagged:
            return row
        if row is not filled[0] and not row.is_hashed:
            break
    return None


def find_text_header(sample: Sequence[Row], options: ReadOptions, *, is_table: bool) -> Row | None:
    """The header, which in a CSV or TSV that is to be tagged needs only the title "text"."""
    header = find_header(sample, options)
    first = next((row for row in sample if row.cells), None)
    if header or not (first and is_table) or options.labelled:
        return header
    return first if names.ranked(first.cells, names.TEXTS) else None


def skip_title(sample: Sample, span_tag: int | None) -> tuple[int, int | None]:
    """Skips a first line that stands alone and is no row, and a header in unknown words.

    Returns the line after them, and that header's.
    """
    first_line = 1
    for row, following in pairwise(sample.body):
        if not row.cells or row.is_hashed:
            continue
        whole = len(row.cells) == sample.width
        is_row = whole if span_tag is None else any(map(is_span_cell, row.cells))
        if is_row or is_docstart(row.cells[0]):
            break
        if not following.cells and " " in row.raw.strip() and first_line == 1:
            first_line = following.line
        elif whole and span_tag is not None and _is_title(row.cells[span_tag], sample, span_tag):
            return following.line, row.line
        else:
            break
    return first_line, None


def _is_title(cell: str, sample: Sample, column: int) -> bool:
    """Whether a word that heads a column of span tags is its name, and not a bare type."""
    parts = [split_tag(tag) for tag in named_by(sample.columns[column])]
    types = {part[1].casefold() for part in parts if part and part[1]}
    return (
        cell.isalpha() and parts.count(None) == 1 and bool(types) and cell.casefold() not in types
    )
