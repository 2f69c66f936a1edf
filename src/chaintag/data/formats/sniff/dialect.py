"""Finds a table's separator, and whether its cells are quoted."""

import csv
from collections.abc import Sequence
from typing import NamedTuple

from chaintag.data.formats.rows import DELIMITERS, QUOTED, SPLITTERS, Dialect, split_tabs, trimmed
from chaintag.data.formats.sniff.cells import usual_width
from chaintag.data.partial import could_be_span_tag
from chaintag.data.source import MAX_TOKEN
from chaintag.data.tagset import choices_of

ANY_SEPARATOR = DELIMITERS + " \t"
# Separators are compared on this many lines.
_TRIAL_LINES = 200
# The share of the lines that must show a separator, or quoting, for it to be the file's.
_MAJORITY = 1 / 2
# Longer cells are not tried as tags.
_LONGEST_TAG = 98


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
    return Dialect(separator, "inner" if proper == list(map(len, quoted)) else "none")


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
        any(len(cell) <= _LONGEST_TAG and could_be_span_tag(cell) for cell in row) for row in wide
    )
    # The bar in B-ORG|B-LOC is no separator.
    tagged += any(len(row[-1]) <= _LONGEST_TAG and choices_of(row[-1]) for row in wide)
    # Where nothing separates, each line is one token, which `split_tabs` leaves whole.
    enough, even = _MAJORITY * sum(map(bool, rows)), usual_width(wide)[1]
    if not wide or len(wide) < enough or (separator == " " and max(even, tagged) <= enough):
        return _Fit(False, 0, 0, separator == "\t")
    return _Fit(True, tagged, even, not any(" " in row[-1] for row in wide[1:] or wide))
