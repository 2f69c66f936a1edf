"""Finds a table's separator, and whether its cells are quoted."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from chaintag.data.read.formats.rows import (
    DELIMITERS,
    QUOTED,
    SPLITTERS,
    Dialect,
    split_spaces,
    split_tabs,
    trimmed,
    with_whole_types,
)
from chaintag.data.read.sniff.cells import usual_width
from chaintag.data.read.source import MAX_TOKEN
from chaintag.data.read.suffixed import is_span_cell
from chaintag.data.tagset import choices_of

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
