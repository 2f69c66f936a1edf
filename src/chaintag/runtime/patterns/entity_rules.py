"""The options `patterns` and `types`: entities that the user's rules add to a record, or drop."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike

from chaintag.data.annotation import Annotation, Entity, levels_of
from chaintag.data.tagged import NBestPath, Tagged
from chaintag.data.tagset import Span, find_spans
from chaintag.errors import ChaintagError
from chaintag.layers.kind import LayerKind
from chaintag.runtime import identifiers
from chaintag.runtime.patterns.matching import Matcher, Tag, layer_for, open_matcher
from chaintag.runtime.tokenized_input import Pairs, TokenizedInput


class EntityRules:
    """A call's patterns, and the types that it keeps. None for either leaves it out.

    A match is forced while the model decodes. If the model cannot give it, it is forced to O, which
    keeps the model's entities off it, and is written into the record afterwards.

    They apply to the model's first layer that marks spans. `tag` answers with no rules. The
    identifiers that `types` names are matches too, and `address_layer` adds its spans to them.
    """

    def __init__(
        self,
        layers: Sequence[LayerKind],
        patterns: str | PathLike[str] | None,
        types: Collection[str] | None,
        tag: Tag,
        address_layer: str | None = None,
    ) -> None:
        numbers = [number for number, each in enumerate(layers) if each.layer.tagset.marks_spans]
        if not numbers:
            what = "types" if patterns is None else "patterns"
            raise ChaintagError(f"{what} are about entities, and this model's tags mark none")
        own = layers[numbers[0]]
        self._name, self._tagset, self._tag = own.layer.name, own.notation.written, tag
        self._matcher, tagset = matcher_of(patterns, layers), self._tagset
        self._kept = kept_types(types, tagset.types, self._matcher)
        # A type that the model has learnt is left to it, whatever its name.
        named = (self._kept & set(identifiers.TYPES)) - set(tagset.types) if types else set()
        self._rule = partial(identifiers.find_identifiers, types=named) if named else None
        self._matcher = self._matcher or (Matcher([]) if named else None)
        self.address_layer = address_layer if "ADDRESS" in named else None
        # The layer in which the matches are forced, and with them whatever the caller forces.
        self.forced_layer = numbers[0] if self._matcher else 0
        # IO cannot write two spans that touch, so it could not be forced to.
        self.forceable = set() if tagset.scheme == "IO" else set(tagset.types)

    def match(
        self, text: str, tokens: Pairs, taken: Iterable[Span], *, may_cut: bool
    ) -> list[Span]:
        """The matches in a text, as `Matcher.find` gives them."""
        if not self._matcher:
            return []
        return self._matcher.find(
            text, tokens, taken, may_cut=may_cut, tag=self._tag, rule=self._rule
        )

    def apply(self, record: Tagged, item: TokenizedInput) -> Tagged:
        """The record with the matches that were forced to O, and only the types that are kept."""
        annotations = dict(record.annotations)
        added = [span for span in item.matches if span[2] not in self.forceable | {"O"}]
        entities = list(annotations[self._name].entities or ())
        entities += [_entity(item, *span) for span in added]
        if self.address_layer:
            entities = _with_addresses(entities, annotations.pop(self.address_layer), item)
        own = self._with_entities(record.layer(self._name), entities, added)
        annotations |= own.annotations
        return replace(record, annotations=annotations, nbest=own.nbest or record.nbest)

    def _with_entities(self, record: Tagged, entities: list[Entity], added: list[Span]) -> Tagged:
        kept = sorted((e for e in entities if e.type in self._kept), key=lambda e: e.start)
        if tuple(kept) == record.entities == tuple(entities):
            return record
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


def matcher_of(patterns: str | PathLike[str] | None, layers: Sequence[LayerKind]) -> Matcher | None:
    """The patterns of a file, if the model has the layers that they ask for."""
    if not isinstance(patterns, str | PathLike | None):
        raise ChaintagError(f"patterns must be the path of a file, not {patterns!r:.80}")
    matcher = None if patterns is None else open_matcher(patterns)
    for attribute in matcher.layer_attributes if matcher else ():
        layer_for(attribute, [each.layer.name for each in layers])
    return matcher


def kept_types(
    types: Collection[str] | None, own: Iterable[str], matcher: Matcher | None
) -> set[str]:
    """The types that are named, or else the model's own and the patterns'."""
    usual = {*own, *(matcher.types if matcher else ())} - {"O"}
    if types is None:
        return usual
    kept, known = {types} if isinstance(types, str) else set(types), {*usual, *identifiers.TYPES}
    if not (kept and kept <= known):
        unknown = min(map(repr, kept - known), default="nothing")
        choices = ", ".join([*sorted(usual), *sorted(known - usual)])
        raise ChaintagError(f"types has {unknown}. Choose among: {choices}")
    return kept


def _with_addresses(
    entities: list[Entity], layer: Annotation, item: TokenizedInput
) -> list[Entity]:
    """The entities with a layer's addresses, which join the rules' and replace towns in them."""
    matched = {at for a, b, kind in item.matches if kind != "ADDRESS" for at in range(a, b)}
    found = [e for e in layer.entities or () if matched.isdisjoint(range(e.start, e.end))]
    joined: list[Entity] = []
    for each in sorted(found + [e for e in entities if e.type == "ADDRESS"], key=lambda e: e.start):
        if joined and each.start < joined[-1].end:
            before = joined.pop()
            each = _entity(item, before.start, max(each.end, before.end), "ADDRESS")
        joined.append(each)
    taken = {at for each in joined for at in range(each.start, each.end)}
    return joined + [e for e in entities if taken.isdisjoint(range(e.start, e.end))]


def _entity(item: TokenizedInput, start: int, end: int, kind: str) -> Entity:
    text, start_char, end_char = item.text_of(start, end)
    return Entity(kind, text, start, end, 1.0, start_char, end_char)
