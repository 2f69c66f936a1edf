"""Reads a sentence's tokens or tags from one cell: joined by spaces, or printed as a list."""

import ast
import json
import re
import warnings
from contextlib import suppress

from chaintag.data.read.formats.rows import split_spaces, unguarded
from chaintag.data.read.suffixed import is_span_cell

_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_VALUE = rf"{_STRING}|-?[0-9]++"
# NumPy prints no commas, and since its version 2 may wrap each item in its type.
_ITEM = re.compile(rf"\s*+(?:np\.\w++\(({_VALUE})\)|({_VALUE}))(?:\s*+,\s*+|\s++|\Z)")
_LIST = re.compile(r"(?:array\()?\[(.*)\](?:,\s*+dtype=[^\s\]]++)?\)?", re.DOTALL)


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
