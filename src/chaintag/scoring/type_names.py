"""Brings a model's types and the gold's to common names, where they plainly differ.

A model with PERSON, GPE and DATE scores near 0 on a file with PER and LOC, however right it is.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

# Each row has well-known names for one kind of entity.
_SYNONYMS = (
    ("PER", "PERSON", "PERS"),
    ("ORG", "ORGANIZATION", "ORGANISATION", "CORPORATION", "COMPANY"),
    ("LOC", "LOCATION", "PLACE", "GPE", "FAC", "FACILITY"),
    ("MISC", "MISCELLANEOUS"),
    ("WORK_OF_ART", "CREATIVE_WORK"),
)
_MEANINGS = {name: names[0] for names in _SYNONYMS for name in names}
# A gold with this many entities, and under half of the model's types, does not mark the others.
_TELLING_ENTITIES = 100


class TypeNames(NamedTuple):
    """The name under which each side's types are scored. A type that is missing is left out."""

    predicted: Mapping[str, str]
    gold: Mapping[str, str]

    def keeping(self, types: Collection[str]) -> "TypeNames":
        """Only these types, by either side's names for them."""
        kept = {side[name] for side in self for name in types if name in side}
        return TypeNames(*({old: new for old, new in side.items() if new in kept} for side in self))

    def describe(self, predicted: Collection[str], gold: Collection[str]) -> str:
        """What becomes of these types."""
        parts = []
        for whose, types, names in ("model", predicted, self.predicted), ("gold", gold, self.gold):
            if renamed := [f"{old} as {new}" for old, new in sorted(names.items()) if old != new]:
                parts.append(f"the {whose}'s {', '.join(renamed)}")
            if dropped := sorted({*types} - {*names}):
                parts.append(f"without the {whose}'s {', '.join(dropped)}")
        return (
            f"the model's types are not the gold's, so they are scored so: {'; '.join(parts)}. "
            "To choose otherwise, pass --map-types and --types."
        )


def meaning_of(name: str) -> str:
    """One name for all the well-known names of a type, in any letter case."""
    plain = name.upper().replace("-", "_")
    return _MEANINGS.get(plain, plain)


def common_names(
    learnt: Collection[str], added: Collection[str], gold: Mapping[str, int]
) -> TypeNames | None:
    """The types that both sides have, or None if they can be compared as they are.

    The model has `learnt` types, and its patterns have `added` some. `gold` counts its entities.
    """
    predicted = {*learnt, *added}
    alike: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, types in enumerate((predicted, gold)):
        for name in sorted(types):
            alike[meaning_of(name)][side].append(name)
    shared = [(ours, theirs) for ours, theirs in alike.values() if ours and theirs]
    has_other_names = any({*theirs} - {*ours} for ours, theirs in shared)
    marks_few = sum(gold.values()) >= _TELLING_ENTITIES and 2 * len(gold) < len(learnt)
    if not shared or not (has_other_names or marks_few or gold.keys().isdisjoint(learnt)):
        return None
    of_model: dict[str, str] = {}
    of_gold: dict[str, str] = {}
    for ours, theirs in shared:
        spelt = {name.upper(): name for name in theirs}
        if len(theirs) > 1 and spelt.keys() <= {name.upper() for name in ours}:
            # Both sides tell these apart, as OntoNotes does GPE and LOC.
            of_model |= {name: spelt[name.upper()] for name in ours if name.upper() in spelt}
            of_gold |= {name: name for name in theirs}
        else:
            common = theirs[0] if len(theirs) == 1 else ours[0] if len(ours) == 1 else None
            of_model |= dict.fromkeys(ours, common or meaning_of(ours[0]))
            of_gold |= dict.fromkeys(theirs, common or meaning_of(ours[0]))
    return TypeNames(of_model, of_gold)
