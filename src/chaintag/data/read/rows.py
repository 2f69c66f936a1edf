"""Cuts the lines of a file of columns into cells, and puts cells together again."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from chaintag.data.read.source import Source

DELIMITERS = ",;|"
SEPARATOR_NAMES = {"\t": "tab", " ": "spaces", ",": "comma", ";": "semicolon", "|": "bar"}

QUOTED = re.compile(r'"(?:[^"]|"")*+"')
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# A number, or a sign alone, has nothing in it to run.
_NUMBER = re.compile(r"[+-](?:[.,]?[0-9]+(?:[.,][0-9]+)*\.?(?:[eE][+-]?[0-9]+)?%?)?")
_TYPED_TAG = re.compile(r"[BIESLUM]-.")
_DOCSTART = re.compile(r"[-<=]+(?i:doc[-_]?start)[->=]*|DOCSTART-?|###MEDLINE:[0-9]+")
# The first characters of those marks and of comments.
MARK_STARTS = "-<=D#"
# A word's number, a range of words that are written as one, or an empty node.
WORD_ID = re.compile(r"[0-9]{1,9}([-.][0-9]{1,9})?")
# A comment that starts a document.
NEW_DOCUMENT = re.compile(r"#+\s*(newdoc|begin document|(hipe2022:)?document_id\s*=)")
# Each of those rows and comments, folded, has one of these.
_IN_MARKS = (
    "docstart",
    "doc-start",
    "doc_start",
    "###medline",
    "newdoc",
    "begin doc",
    "document_id",
)


class Row(NamedTuple):
    """A row of a file. `cells` has no empty cells at its end, so a blank row has none at all."""

    line: int
    raw: str
    cells: list[str]

    @property
    def is_hashed(self) -> bool:
        """Whether it starts with #, as a comment does, but also a hashtag."""
        return bool(self.cells) and self.cells[0].startswith("#")


@dataclass(frozen=True)
class Dialect:
    """How a table's lines are cut into cells.

    `quoting` is for tabs and spaces, between which a quotation mark is usually a token.
    "none": it always is. "inner": a cell is quoted when it holds one. "all": every cell may be.
    "csv": as between commas, so that a cell may span lines. With `spaced_types`, the words that
    follow a tag such as B-Legal belong to its type.
    """

    separator: str
    quoting: str = "none"
    spaced_types: bool = False

    @property
    def may_span_lines(self) -> bool:
        return self.separator in DELIMITERS or self.quoting == "csv"

    def rows(self, lines: Iterable[str], source: Source) -> Iterator[Row]:
        if self.may_span_lines:
            yield from _delimited(lines, self.separator, source)
            return
        split, unquotes = SPLITTERS[self.separator], self.quoting != "none"
        new = tuple.__new__  # A row's own constructor would take as long as cutting its line.
        for number, line in enumerate(lines, source.first_line):
            cells = split(line)
            if unquotes and '"' in line:
                cells = trimmed([self._unquote(cell) for cell in cells])
            yield new(Row, (number, line, with_whole_types(cells) if self.spaced_types else cells))

    def _unquote(self, cell: str) -> str:
        if QUOTED.fullmatch(cell) and (self.quoting == "all" or '"' in cell[1:-1]):
            return cell[1:-1].replace('""', '"')
        return cell


def split_spaces(line: str) -> list[str]:
    """The cells between spaces and tabs. A no-break or ideographic space may be in a token."""
    cells = line.rstrip("\r\n").replace("\t", " ").split(" ")
    return [cell for cell in cells if cell] if "" in cells else cells


def with_whole_types(cells: Sequence[str]) -> list[str]:
    """A row that was cut at spaces, with each tag such as "B-Legal Body" as one cell again."""
    groups: list[list[str]] = []
    for cell in cells:
        in_tag = len(groups) > 1 and _TYPED_TAG.match(groups[-1][0])
        if in_tag and cell != "O" and not _TYPED_TAG.match(cell):
            groups[-1].append(cell)
        else:
            groups.append([cell])
    return [" ".join(words) for words in groups]


def split_tabs(line: str) -> list[str]:
    line = line.rstrip("\r\n\t ")
    if " " in line:
        return [cell.strip(" ") or cell for cell in line.split("\t")]
    return line.split("\t") if line else []


def split_cells(line: str) -> list[str]:
    """The cells between tabs or, if the line has none, between spaces."""
    return split_tabs(line) if "\t" in line else split_spaces(line)


def exact_cells(row: str) -> list[str]:
    """The same for a row without its line's end, but cells between tabs keep any spaces."""
    return row.split("\t") if "\t" in row else split_spaces(row)


SPLITTERS = {"\t": split_tabs, " ": split_spaces}


def trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip(" \t"):
        cells.pop()
    return cells


def _delimited(lines: Iterable[str], delimiter: str, source: Source) -> Iterator[Row]:
    taken: list[str] = []

    def take() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    number = 1
    try:
        for cells in csv.reader(take(), delimiter=delimiter, skipinitialspace=True):
            yield Row(number, "".join(taken), trimmed([c.strip(" ") or c for c in cells]))
            number += len(taken)
            taken.clear()
    except csv.Error as error:
        raise source.error(
            number,
            "a quotation mark is never closed, "
            f"or a cell has over {csv.field_size_limit():,} characters",
        ) from error


def is_docstart(cell: str) -> bool:
    return bool(_DOCSTART.fullmatch(cell))


def may_mark_document(text: str) -> bool:
    """A quick test that passes any text with a row or a comment that starts a document."""
    return any(map(text.casefold().__contains__, _IN_MARKS))


def spreadsheet_cell(text: str, separator: str) -> str:
    """Quotes a cell where that is needed, and keeps a spreadsheet from running it."""
    return _quoted("'" + text if _needs_guard(text) else text, separator)


def spreadsheet_row(raw: str, cells: Sequence[str], separator: str) -> str:
    """A row that was read, with all its cells: as it was written, unless one of them would run."""
    safe = ["'" + cell if cell[:1] != "'" and _needs_guard(cell) else cell for cell in cells]
    if separator in DELIMITERS and raw.count('"') % 2 == 0:
        # A spreadsheet skips no space before a quotation mark, and so may see other cells.
        with suppress(csv.Error):
            seen = next(csv.reader([raw], delimiter=separator))
            missing = len(safe) - len(seen)
            if [cell.strip(" ") for cell in seen] + [""] * missing == safe:
                return raw + separator * missing
    return separator.join(_quoted(cell, separator) for cell in safe)


def _needs_guard(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def _quoted(text: str, separator: str) -> str:
    breaks = separator in DELIMITERS and (
        text[:1] == " " or any(c in text for c in separator + "\r\n")
    )
    return '"' + text.replace('"', '""') + '"' if breaks or '"' in text else text


def unguarded(cell: str) -> str:
    """Undoes the apostrophe of `spreadsheet_cell`."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def split_webanno(line: str) -> list[str]:
    """A line's cells. Exports that were joined may each start with a byte-order mark."""
    cells = line.lstrip("\ufeff").rstrip("\r\n").rstrip("\t").split("\t")
    return [cell.strip(" ") or cell for cell in cells]
