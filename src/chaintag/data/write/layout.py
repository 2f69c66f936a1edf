"""The columns of tags that an output has: one for each layer, and for each level of entities."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from chaintag.data.annotation import level_tags
from chaintag.data.read.names import predicted_title
from chaintag.data.sentence import Sentence
from chaintag.data.tagged import Tagged
from chaintag.data.tagset import Span


class TagColumn(NamedTuple):
    """One column. `layer` is None where there is only one, and level 0 is the outermost.

    `conllu` is where CoNLL-U has the layer, such as "lemma" or "misc:NER".
    """

    layer: str | None
    scheme: str
    conllu: str | None
    level: int = 0

    @property
    def marks_spans(self) -> bool:
        return self.scheme != "plain"


@dataclass(frozen=True)
class Layout:
    """An output's columns of tags, in order. `numbers` gives its sentences their ids."""

    columns: tuple[TagColumn, ...]
    has_multiwords: bool = False
    numbers: Iterator[int] = field(default_factory=lambda: count(1), compare=False, repr=False)

    @classmethod
    def flat(cls, conllu: str | None = None, scheme: str = "BIO", levels: int = 1) -> "Layout":
        """The layout of one layer, which has further columns if its entities are nested."""
        return cls(tuple(TagColumn(None, scheme, conllu, level) for level in range(levels)))

    @classmethod
    def in_layers(cls, schemes: Mapping[str, str], conllu: Sequence[str], levels: int) -> "Layout":
        """The layout of named layers. Those that mark spans have `levels` columns."""
        return cls(
            tuple(
                TagColumn(name, scheme, place, level)
                for (name, scheme), place in zip(schemes.items(), conllu, strict=True)
                for level in range(1 if scheme == "plain" else levels)
            )
        )

    @property
    def is_flat(self) -> bool:
        """Whether there is one unnamed column, with a tag for each token as it is written."""
        return len(self.columns) == 1 and self.columns[0].layer is None and not self.has_multiwords

    @property
    def added_titles(self) -> list[str]:
        """The titles of the columns that tagging adds to a table, unless it is flat."""
        return [predicted_title(c.layer, c.level) for c in self.columns if not self.is_flat]

    @property
    def main(self) -> int:
        """The column for a format that holds only one: the first of entities, or the first."""
        return next((at for at, column in enumerate(self.columns) if column.marks_spans), 0)

    def tags(self, item: Sentence | Tagged) -> list[Sequence[str]]:
        """The item's tags in each column."""
        rows: list[Sequence[str]] = []
        levels: list[list[str]] = []
        for layer, scheme, _, level in self.columns:
            if level == 1:
                levels = level_tags(_spans(item, layer), len(item.tokens), scheme)
            if level == 0:
                rows.append(_tags(item, layer))
            else:
                rows.append(levels[level] if level < len(levels) else ["O"] * len(item.tokens))
        return rows


def _tags(item: Sentence | Tagged, layer: str | None) -> Sequence[str]:
    if layer is None or not item.layers:
        return item.tags or ()
    return item.layers[layer] if isinstance(item, Sentence) else item.layers[layer].tags


def _spans(item: Sentence | Tagged, layer: str | None) -> Sequence[Span]:
    if isinstance(item, Sentence):
        return item.annotations[layer or ""].spans or ()
    entities = item.layers[layer].entities if layer and item.layers else item.entities
    return [(entity.start, entity.end, entity.type) for entity in entities or ()]
