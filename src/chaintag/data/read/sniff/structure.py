"""Finds a table's structure: its separator and quoting, its header, titles and comments."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from chaintag.data.partial import is_span_cell, named_by
from chaintag.data.read import names
from chaintag.data.read.description import TokenTable
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.rows import (
    DELIMITERS,
    QUOTED,
    SPLITTERS,
    Dialect,
    Row,
    is_docstart,
    split_spaces,
    split_tabs,
    trimmed,
    with_whole_types,
)
from chaintag.data.read.sniff.sample import Sample, usual_width
from chaintag.data.read.source import MAX_TOKEN
from chaintag.data.tagset import choices_of, split_tag

ANY_SEPARATOR = DELIMITERS + " \t"
# Separators are compared on this many lines.
_TRIAL_LINES = 200
# The share of the lines that must show a separator, or quoting, for it to be the file's.
_MAJORITY = 1 / 2
# Longer cells are not tried as tags.
_LONGEST_TAG = 98
# Label Studio fills the two middle columns so.
_LABEL_STUDIO = ["-X-", "_"]
# What an id, a link or a score has, and the later words of a type have not.
_NO_WORD = re.compile(r"[_:=]|\w\d|\d[\w.]")

# The header is among this many first rows that are not blank.
_HEADER_WITHIN = 20
# "text" is also a word, so it heads a lone column only if this share of the cells has a space.
_LONE_TEXT_SHARE = 1 / 3

_SETTING = re.compile(r"#+\s*[\w.:-]+( [\w.:-]+)?\s*=|#+\s*(newdoc|(begin|end) document)")


class _Fit(NamedTuple):
    """How well a separator parts some lines. The greater is the better, field by field."""

    parts_most_lines: bool
    rows_with_span_tags: int
    rows_of_usual_width: int
    wins_a_tie: bool


def find_dialect(lines: Sequence[str], separators: str) -> Dialect:
    """Picks the separator that gives the most rows of one width."""
    filled = [line for line in lines if line.strip(" \t\r\n")]
    data = [line for line in filled if not line.startswith(("#", '"#', "-DOC"))] or filled
    if "\t" in separators and _mostly_tabbed(data):
        separator = "\t"
    else:
        separator = max(separators, key=lambda choice: _fit(data[:_TRIAL_LINES], choice))
    if separator in DELIMITERS:
        return Dialect(separator)
    quoted = [[c for c in SPLITTERS[separator](line) if '"' in c] for line in data]
    proper = [sum(bool(QUOTED.fullmatch(cell)) for cell in row) for row in quoted]
    if sum(count > 1 for count in proper) > _MAJORITY * len(proper):
        return Dialect(separator, "all")
    quoting = "inner" if proper == list(map(len, quoted)) else "none"
    return Dialect(separator, quoting, separator == " " and _has_spaced_types(data))


def _has_spaced_types(lines: Sequence[str]) -> bool:
    """Whether rows are too wide only because their types have spaces, and not by a slip."""
    rows = list(map(split_spaces, lines))
    if rows and all(row[1:3] == _LABEL_STUDIO for row in rows):
        return True
    joined = list(map(with_whole_types, rows))
    if usual_width(joined)[1] <= usual_width(rows)[1]:
        return False
    types = Counter(row[-1][2:] for row in joined)
    spaced = [kind.split(" ", 1) for kind in types if " " in kind]
    if any(_NO_WORD.search(rest) for _, rest in spaced):
        return False
    return any(first not in types or types[f"{first} {rest}"] > 1 for first, rest in spaced)


def _mostly_tabbed(lines: Sequence[str]) -> bool:
    return sum(len(split_tabs(line)) > 1 for line in lines) >= _MAJORITY * len(lines)


def _fit(lines: Sequence[str], separator: str) -> _Fit:
    if separator in DELIMITERS:
        split = (csv.reader([line[:MAX_TOKEN]], delimiter=separator) for line in lines)
        rows = [trimmed([cell.strip(" ") for cell in next(reader)]) for reader in split]
    else:
        rows = [SPLITTERS[separator](line) for line in lines]
    wide = [row for row in rows if sum(map(bool, row)) > 1]
    tagged = sum(
        any(len(cell) <= _LONGEST_TAG and is_span_cell(cell) for cell in row) for row in wide
    )
    # The bar in B-ORG|B-LOC is no separator.
    tagged += any(len(row[-1]) <= _LONGEST_TAG and choices_of(row[-1]) for row in wide)
    # Where nothing separates, each line is one token, which `split_tabs` leaves whole.
    enough, even = _MAJORITY * sum(map(bool, rows)), usual_width(wide)[1]
    if not wide or len(wide) < enough or (separator == " " and max(even, tagged) <= enough):
        return _Fit(False, 0, 0, separator == "\t")
    return _Fit(True, tagged, even, not any(" " in row[-1] for row in wide[1:] or wide))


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


def is_comment(row: Row, table: TokenTable, *, between_sentences: bool) -> bool:
    """Whether a row that starts with # is a comment. It is a token wherever it can be one."""
    separator, raw, cells = table.dialect.separator, row.raw.lstrip('"'), row.cells
    if table.fits(cells) or table.fits(split_spaces(raw)):
        return False
    if table.roles.index == 0:
        return separator == " " or len(cells) != table.width
    if _SETTING.match(raw) and (separator == " " or len(cells) == 1):
        return True
    if table.width == 1:
        return raw.startswith("# ") and len(raw.split()) > 1
    if len(cells) == table.width and table.span_column is None:
        return False
    if separator != " " and len(cells) > 1:
        return between_sentences and " " in cells[0]
    words = split_spaces(raw)
    if len(words) > table.width:
        return True
    # "#monday NN" is a token that has lost its tag, and must not vanish.
    remark = not words[0].strip("#" + DELIMITERS) or (separator != " " and len(words) > 1)
    return between_sentences and remark
