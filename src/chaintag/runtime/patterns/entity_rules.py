"""The options `patterns` and `types`: entities that the user's rules add to a record, or drop."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from os import PathLike

from chaintag.data.annotation import Entity, levels_of
from chaintag.data.tagged import NBestPath, Tagged
from chaintag.data.tagset import Span, find_spans
from chaintag.errors import ChaintagError
from chaintag.layers.kind import LayerKind
from chaintag.runtime.patterns.matching import Tag, layer_for, open_matcher
from chaintag.runtime.tokenized_input import Pairs, TokenizedInput


class EntityRules:
    """A call's patterns, and the types that it keeps. None for either leaves it out.

    A match is forced while the model decodes. If the model cannot give it, it is forced to O, which
    keeps the model's entities off it, and is written into the record afterwards.

    They apply to the model's first layer that marks spans. `tag` answers with no rules.
    """

    def __init__(
        self,
        layers: Sequence[LayerKind],
        patterns: str | PathLike[str] | None,
        types: Collection[str] | None,
        tag: Tag,
    ) -> None:
        numbers = [number for number, each in enumerate(layers) if each.layer.tagset.marks_spans]
        if not numbers:
            what = "types" if patterns is None else "patterns"
            raise ChaintagError(f"{what} are about entities, and this model's tags mark none")
        if not isinstance(patterns, str | PathLike | None):
            raise ChaintagError(f"patterns must be the path of a file, not {patterns!r:.80}")
        own = layers[numbers[0]]
        self._name, self._tagset, self._tag = own.layer.name, own.notation.written, tag
        # The layer in which the matches are forced, and with them whatever the caller forces.
        self.forced_layer = 0 if patterns is None else numbers[0]
        self._matcher = None if patterns is None else open_matcher(patterns)
        for attribute in self._matcher.layer_attributes if self._matcher else ():
            layer_for(attribute, [each.layer.name for each in layers])
        tagset = self._tagset
        # IO cannot write two spans that touch, so it could not be forced to.
        self.forceable = set() if tagset.scheme == "IO" else set(tagset.types)
        known = {*tagset.types, *(self._matcher.types if self._matcher else ())} - {"O"}
        self._kept = known if types is None else {types} if isinstance(types, str) else set(types)
        if types is not None and not (self._kept and self._kept <= known):
            unknown = min(map(repr, self._kept - known), default="nothing")
            raise ChaintagError(f"types has {unknown}. Choose among: {', '.join(sorted(known))}")

    def match(
        self, text: str, tokens: Pairs, taken: Iterable[Span], *, may_cut: bool
    ) -> list[Span]:
        """The matches in a text, as `Matcher.find` gives them."""
        if not self._matcher:
            return []
        return self._matcher.find(text, tokens, taken, may_cut=may_cut, tag=self._tag)

    def apply(self, record: Tagged, item: TokenizedInput) -> Tagged:
        """The record with the matches that were forced to O, and only the types that are kept."""
        own = self._apply_in_layer(record.layer(self._name), item)
        annotations = {**record.annotations, **own.annotations}
        return replace(record, annotations=annotations, nbest=own.nbest or record.nbest)

    def _apply_in_layer(self, record: Tagged, item: TokenizedInput) -> Tagged:
        added = [span for span in item.matches if span[2] not in self.forceable | {"O"}]
        if not added and all(entity.type in self._kept for entity in record.entities):
            return record
        entities = [*record.entities, *(_entity(item, *span) for span in added)]
        kept = sorted((e for e in entities if e.type in self._kept), key=lambda e: e.start)
        nbest = record.nbest and tuple(
            NBestPath(self._tags([*find_spans(path.tags), *added], record), path.probability)
            for path in record.nbest
        )
        outermost = levels_of((e.start, e.end, e.type) for e in kept)[:1]
        tags = self._tags([span for level in outermost for span in level], record)
        return replace(record.with_entities(tags, tuple(kept)), nbest=nbest)

    def _tags(self, spans: Sequence[Span], record: Tagged) -> tuple[str, ...]:
        kept = [span for span in spans if span[2] in self._kept]
        return tuple(self._tagset.encode(kept, len(record.tokens)))


def _entity(item: TokenizedInput, start: int, end: int, kind: str) -> Entity:
    text, start_char, end_char = item.text_of(start, end)
    return Entity(kind, text, start, end, 1.0, start_char, end_char)
