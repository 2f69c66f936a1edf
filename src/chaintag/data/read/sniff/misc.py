"""Finds the key of CoNLL-U's MISC column that holds entities."""

from collections import defaultdict
from collections.abc import Iterable
from string import digits

from chaintag.data.read.formats.misc import DEFAULT_KEY, MiscKey, values_by_key
from chaintag.data.read.sniff.cells import holds_span_tags, span_types


class MiscSample:
    """The values that each key has in a file's first MISC cells.

    `entity_keys` are those with span tags that have types, unlike BunsetuBILabel=B.
    `inner_keys`, such as NER2 beside NER, are left out of them: they hold nested entities.
    """

    def __init__(self, cells: Iterable[str]) -> None:
        self.values: dict[str, list[str]] = defaultdict(list)
        for cell in cells:
            for key, value in values_by_key(cell).items():
                if value not in ("", "_"):
                    self.values[key].append(value)
        keys = [
            key for key, tags in self.values.items() if holds_span_tags(tags) and span_types(tags)
        ]
        self.inner_keys = [k for k in keys if k[-1:].isdigit() and k.rstrip(digits) in keys]
        self.entity_keys = [key for key in keys if key not in self.inner_keys]

    def named(self, name: str) -> MiscKey:
        """The key that the user means, who may have typed it in another case."""
        if name not in self.values:
            name = next((key for key in self.values if key.lower() == name.lower()), name)
        tags = self.values.get(name)
        return MiscKey(name, "O" if not tags or holds_span_tags(tags) else "_")

    def unnamed(self, *, labelled: bool) -> MiscKey | None:
        """What a bare "misc" means. The whole cell, None, may be read but is never overwritten."""
        if len(self.entity_keys) == 1:
            return MiscKey(self.entity_keys[0])
        return None if labelled else MiscKey(DEFAULT_KEY)
