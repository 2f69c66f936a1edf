"""One key of CoNLL-U's MISC column, whose cells look like SpaceAfter=No|name=B-PER."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from chaintag.data.tagset import split_tag

# Where tags go when the file and the user name no key.
DEFAULT_KEY = "NER"
_LEVEL = re.compile(r"[2-9]|[1-9][0-9]")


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
        return value.replace("|", "\\p").join(self.around(cell))

    def without_inner_levels(self, cell: str) -> str:
        if self.name not in cell:
            return cell
        items = (item for item in cell.split("|") if not self.inner_tags(values_by_key(item)))
        return "|".join(items) or "_"

    def around(self, cell: str) -> tuple[str, str]:
        """What stands before and after the key's value. A key that the cell lacks comes last."""
        items = [] if cell in ("", "_") else cell.split("|")
        at = next((at for at, item in enumerate(items) if _pair(item)[0] == self.name), len(items))
        label = self.name and f"{self.name}="
        return "|".join([*items[:at], label]), "|".join(["", *items[at + 1 :]])


def values_by_key(cell: str) -> dict[str, str]:
    return {key: value for key, value in map(_pair, cell.split("|")) if key is not None}


def _pair(item: str) -> tuple[str | None, str]:
    key, equals, value = item.partition("=")
    return (key, value.replace("\\p", "|")) if equals else ("" if split_tag(item) else None, item)
