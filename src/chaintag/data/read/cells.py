"""Cells that hold more than one tag.

A cell may list a whole sentence's items, the keys and values of CoNLL-U's MISC, or WebAnno's
stacked labels. Nested entities spread over neighbouring cells, one for each level.
"""

import ast
import json
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

from chaintag.data.partial import could_be_span_tag, is_span_cell
from chaintag.data.read import names
from chaintag.data.read.rows import split_spaces, unguarded
from chaintag.data.tagset import split_tag

_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_VALUE = rf"{_STRING}|-?[0-9]++"
# NumPy prints no commas, and since its version 2 may wrap each item in its type.
_ITEM = re.compile(rf"\s*+(?:np\.\w++\(({_VALUE})\)|({_VALUE}))(?:\s*+,\s*+|\s++|\Z)")
_LIST = re.compile(r"(?:array\()?\[(.*)\](?:,\s*+dtype=[^\s\]]++)?\)?", re.DOTALL)

# One of the labels that are stacked in a cell of WebAnno TSV, and the id that joins its rows.
_LABEL = re.compile(r"((?:[^\\|]|\\.?)+?)(?:\[([0-9]+)\])?(?:\||\Z)")
_ESCAPE = re.compile(r"\\(->|[][\\|_;*tnrfb])")
_CONTROLS = dict(zip("tnrfb", "\t\n\r\f\b", strict=True))

UPOS, HEAD, MISC = map(names.CONLLU.index, ("upos", "head", "misc"))
# Where tags go when the file and the user name no key.
DEFAULT_KEY = "NER"
_LEVEL = re.compile(r"[2-9]|[1-9][0-9]")
_NUMBERED_KEY = re.compile(r"[0-9]=")

_BLANKS = ("", "_", "-")


def is_list(cell: str) -> bool:
    return bool(_LIST.fullmatch(cell.strip()))


def items_of(cell: str, *, as_list: bool) -> list[str] | None:
    """The cell's items, or None if it should be a list and is no whole list of words or numbers."""
    if not as_list:
        if "," in cell and " " not in cell and all(map(is_span_cell, cell.split(","))):
            return cell.split(",")
        return split_spaces(unguarded(cell).replace("\r", " ").replace("\n", " "))
    if not (match := _LIST.fullmatch(cell.strip())):
        return None
    inside = match[1].strip()
    with suppress(ValueError, SyntaxError):
        items, end = [], 0
        while item := _ITEM.match(inside, end):
            items.append(_unquoted(item[1] or item[2]))
            end = item.end()
        if end == len(inside):
            return items
    # A data frame shows strings without quotation marks: [Ada, wrote].
    return None if inside.startswith(("'", '"', "[", "(", "{", "np.")) else inside.split(", ")


def _unquoted(item: str) -> str:
    if "\\" not in item:
        return item if item[-1].isdigit() else item[1:-1]
    try:
        text: str = json.loads(item)
    except ValueError:
        with warnings.catch_warnings(action="ignore"):  # Of escapes that Python does not know.
            text = ast.literal_eval(item)
    text.encode()  # Half of a surrogate pair raises a ValueError.
    return text


class MiscKey(NamedTuple):
    """The key that holds the tags. `absent` is the tag of a word that lacks it.

    The name "" stands for a span tag that has no key, as in SpaceAfter=No|B-PER.
    """

    name: str
    absent: str = "O"

    def of_level(self, level: int) -> "MiscKey":
        """The key for a level of nested entities, from 0: NER, NER2, NER3 and so on."""
        return MiscKey(f"{self.name}{level + 1}") if level else self

    def inner_tags(self, values: Mapping[str, str]) -> dict[int, str]:
        """A word's tag in each inner level that it has one in, given its values by key."""
        numbers = (
            (key.removeprefix(self.name), key) for key in values if key.startswith(self.name)
        )
        return {
            int(number) - 1: values[key]
            for number, key in numbers
            if _LEVEL.fullmatch(number) and values[key] not in ("", "_")
        }

    def with_value(self, cell: str, value: str) -> str:
        """The cell with this value for the key. A bar in it is written \\p, as UD has it."""
        new = (self.name and f"{self.name}=") + value.replace("|", "\\p")
        if cell in ("", "_"):
            return new
        if self.name not in cell:
            return f"{cell}|{new}"
        items = cell.split("|")
        at = next((at for at, item in enumerate(items) if _pair(item)[0] == self.name), len(items))
        items[at : at + 1] = [new]
        return "|".join(items)

    def without_inner_levels(self, cell: str) -> str:
        items = (item for item in cell.split("|") if not self.inner_tags(values_by_key(item)))
        return "|".join(items) or "_"


class Place(NamedTuple):
    """Where CoNLL-U has a layer: a column, counted from 0, or only a key in that column."""

    column: int
    key: MiscKey | None = None

    @property
    def title(self) -> str:
        """As `--column` names it, such as "xpos" or "misc:NER"."""
        return f"misc:{self.key.name}".removesuffix(":") if self.key else names.CONLLU[self.column]

    def write(
        self,
        rows: Sequence[list[str]],
        levels: Sequence[Sequence[str]],
        *,
        marks_spans: bool,
        sparse: bool = False,
    ) -> None:
        """Puts a layer's tags in the words' cells, in place of any that they had there.

        The inner levels of entities always go in MISC. With `sparse`, a word that lacks the key
        gains it only for another tag than the absent one.
        """
        at, key = self
        for cells, tag in zip(rows, levels[0], strict=True):
            if key is None:
                cells[at] = tag
            elif not (sparse and tag == key.absent and key.name not in values_by_key(cells[at])):
                cells[at] = key.with_value(cells[at].strip(" "), tag)
        if not (marks_spans and (key or levels[1:])):
            return
        key = key or MiscKey(DEFAULT_KEY)
        for cells in rows:
            if _NUMBERED_KEY.search(cells[MISC]):
                cells[MISC] = key.without_inner_levels(cells[MISC])
        for level, tags in enumerate(levels[1:], 1):
            for cells, tag in zip(rows, tags, strict=True):
                if tag != "O":
                    cells[MISC] = key.of_level(level).with_value(cells[MISC], tag)


def values_by_key(cell: str) -> dict[str, str]:
    return {key: value for key, value in map(_pair, cell.split("|")) if key is not None}


def _pair(item: str) -> tuple[str | None, str]:
    key, equals, value = item.partition("=")
    return (key, value.replace("\\p", "|")) if equals else ("" if split_tag(item) else None, item)


class Levels(NamedTuple):
    """Neighbouring columns that are layers of one annotation.

    Usually the first has the outermost entities. With `inner_first`, as in LitBank, it has the
    innermost, and each entity stands one column after those that it contains. In `ragged` layers,
    which end the row, a row may have fewer or more of them.
    """

    columns: range
    inner_first: bool
    ragged: bool

    def tags(self, cells: Sequence[str]) -> list[str]:
        """A row's tag in each layer, with O for those that it leaves blank or lacks."""
        given = cells[self.columns.start : None if self.ragged else self.columns.stop]
        tags = ["O" if cell in _BLANKS else cell for cell in given]
        return tags + ["O"] * (len(self.columns) - len(tags))

    def levels(self, rows: Sequence[Sequence[str]]) -> list[Sequence[str]]:
        """A sentence's tags in each layer that has any, outer ones first, given each token's."""
        layers = list(zip_longest(*rows, fillvalue="O"))
        used: list[Sequence[str]] = [layer for layer in layers if {*layer} != {"O"}]
        return (used[::-1] if self.inner_first else used) or [layers[0]]

    def filled(self, cells: list[str]) -> list[str]:
        """A token's row with a tag in each of `columns`. Any other row stays as it is."""
        start, stop = self.columns.start, self.columns.stop
        tags = self.tags(cells)
        if len(cells) <= start or not all(map(could_be_span_tag, tags)):
            return cells
        return [*cells[:start], *tags[: stop - start], *(() if self.ragged else cells[stop:])]


def webanno_labels(cell: str) -> list[tuple[str | None, str | None]]:
    """Each annotation in a WebAnno cell: its label, or None for *, and its id if it has one."""
    pairs = () if cell == "_" else _LABEL.findall(cell)
    return [(None if label == "*" else webanno_text(label), id or None) for label, id in pairs]


def webanno_text(text: str) -> str:
    """Undoes WebAnno's escapes, such as \\| and \\t."""
    return _ESCAPE.sub(lambda match: _CONTROLS.get(match[1], match[1]), text)
