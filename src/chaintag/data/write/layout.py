"""An output's layers of tags: their columns in a table, and their places in CoNLL-U."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from chaintag.caching import cached_property
from chaintag.data.annotation import UNNAMED
from chaintag.data.read import names
from chaintag.data.read.cells import DEFAULT_KEY, MISC, UPOS, MiscKey, Place
from chaintag.data.read.record import TagRows
from chaintag.data.sentence import Sentence
from chaintag.data.tagged import Tagged
from chaintag.data.tagset import TagSet
from chaintag.errors import ChaintagError

# The columns of CoNLL-U that can hold a layer.
_FOR_TAGS = names.CONLLU[names.CONLLU.index("lemma") : MISC]
# Other names for them, as spaCy and many tables have them.
_ALIASES = {"lemmas": "lemma", "pos": "upos", "morph": "feats"}
_NOT_IN_KEY = re.compile(r"[=|\s]+")


class OutputLayer(NamedTuple):
    """One layer of an output. A table gives it a column for each of its `levels` of entities.

    `learnt` is the column of CoNLL-U that its tags came from, such as "xpos" or "misc:NER".
    """

    name: str = UNNAMED
    tagset: TagSet = TagSet((), "BIO")
    levels: int = 1
    learnt: str | None = None


@dataclass
class _FoundPlaces:
    first_rows: Sequence[Sequence[str]] | None
    places: list[Place]


@dataclass(frozen=True)
class OutputLayout:
    """An output's layers, in order. An only layer needs no name.

    `chosen` is where the user wants each of them in CoNLL-U.
    """

    layers: Sequence[OutputLayer] = (OutputLayer(),)
    chosen: Sequence[str] = ()

    @property
    def columns(self) -> list[tuple[str, int]]:
        """The layer and the level of each column in a table. Level 0 is the outermost."""
        return [(layer.name, level) for layer in self.layers for level in range(layer.levels)]

    @property
    def added_titles(self) -> list[str]:
        """The titles of the columns that tagging adds to a table."""
        return [names.predicted_title(*column) for column in self.columns]

    @property
    def main(self) -> int:
        """The layer for a format that holds only one: the first of entities, or the first."""
        return next((at for at, layer in enumerate(self.layers) if layer.tagset.marks_spans), 0)

    def levels(self, item: Sentence | Tagged) -> list[TagRows]:
        """The item's tags in each level of each layer."""
        annotations = item.annotations
        result: list[TagRows] = []
        for name, tagset, levels, _ in self.layers:
            own = annotations[name] if name else next(iter(annotations.values()))
            rows = own.levels(tagset.scheme)[:levels] if levels > 1 else [own.tags]
            result.append([*rows, *[["O"] * len(own.tags)] * (levels - len(rows))])
        return result

    def tags(self, item: Sentence | Tagged) -> list[Sequence[str]]:
        """The item's tags in each column of a table."""
        return [row for rows in self.levels(item) for row in rows]

    @cached_property
    def new_places(self) -> list[Place]:
        """Where each layer goes in CoNLL-U that is written anew."""
        return self._find_places(())

    def places(self, first_rows: Sequence[Sequence[str]]) -> list[Place]:
        """Where each layer goes in a CoNLL-U file that starts with these rows."""
        # Each of a file's sentences asks, and each of its parts has an equal copy of the rows.
        last = self._last_asked
        if first_rows is not last.first_rows and first_rows != last.first_rows:
            last.places = self._find_places(first_rows)
        last.first_rows = first_rows
        return last.places

    @cached_property
    def _last_asked(self) -> _FoundPlaces:
        return _FoundPlaces(None, [])

    def _find_places(self, first_rows: Sequence[Sequence[str]]) -> list[Place]:
        # Imported here, since a text that is tagged into JSON needs no sniffing.
        from chaintag.data.read.sniff.conllu import MiscSample, places_in_use

        if self.chosen and len(self.chosen) != len(self.layers):
            listed = ", ".join(layer.name or "the tags" for layer in self.layers)
            raise ChaintagError(f"--column: name one column for each layer: {listed}")
        keys, entity_tags = MiscSample(first_rows).values, {}
        places: list[Place] = []
        for number, layer in enumerate(self.layers):
            choice = self.chosen[number] if self.chosen else None
            if layer.tagset.marks_spans and (choice or "misc").lower() in ("misc", str(MISC + 1)):
                entity_tags[number] = layer.tagset.tags
            if choice is None and not layer.name:
                choice = column_for(layer.learnt, marks_spans=layer.tagset.marks_spans)
            place = _chosen(choice, layer, keys) if choice else self._by_name(layer, places)
            if place in places:
                message = f"two layers would go in CoNLL-U's {place.title}. Name others: --column"
                raise ChaintagError(message)
            places.append(place)
        return places_in_use(first_rows, places, entity_tags)

    def _by_name(self, layer: OutputLayer, taken: Sequence[Place]) -> Place:
        """The column that has the layer's name, or else a key of MISC."""
        name, (title, _, key) = layer.name, layer.name.partition(":")
        title, alias = title.lower(), _ALIASES.get(title.lower())
        if alias and all(other.name != alias for other in self.layers):
            title = alias
        if title in _FOR_TAGS and not key and not layer.tagset.marks_spans:
            return Place(names.CONLLU.index(title))
        if title == "misc" and not _NOT_IN_KEY.search(key):
            return _in_misc(key, layer)
        if name.isdigit():
            is_first = layer.tagset.marks_spans and _in_misc("", layer) not in taken
            return _in_misc("" if is_first else f"Column{name}", layer)
        return _in_misc(_NOT_IN_KEY.sub("_", name), layer)


def column_for(learnt: str | None, *, marks_spans: bool) -> str:
    """The column for tags that came from the column `learnt`, if any. Spans never go in UPOS."""
    if learnt and names.position(learnt.partition(":")[0], names.CONLLU) not in (None, UPOS):
        return learnt
    return "misc" if marks_spans else "upos"


def _chosen(choice: str, layer: OutputLayer, keys: Iterable[str]) -> Place:
    """The place that a column's name or number, misc:KEY, or a key that the file has stands for."""
    title, _, key = choice.partition(":")
    at = names.position(_ALIASES.get(title.lower(), title), names.CONLLU)
    if at == MISC and not _NOT_IN_KEY.search(key):
        return _in_misc(key, layer)
    if at is not None and names.CONLLU[at] in _FOR_TAGS and not key:
        return Place(at)
    if at is None and choice.lower() in map(str.lower, keys):
        return _in_misc(choice, layer)
    raise ChaintagError(f"--column {choice}: use one of {', '.join(_FOR_TAGS)}, or misc:KEY")


def _in_misc(key: str, layer: OutputLayer) -> Place:
    return Place(MISC, MiscKey(key or (DEFAULT_KEY if layer.tagset.marks_spans else "Misc")))
