"""Matches sets of features and lemmas, and gives the measures of the CoNLL 2018 shared task."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from chaintag.data.annotation import EMPTY, features_of
from chaintag.data.tagset import Bools, Ints
from chaintag.scoring.matching import Matching, Units

# The features that the shared task's UFeats compares. Later releases of UD added others.
_UNIVERSAL = {
    *("Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender"),
    *("Mood", "Number", "NumType", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex"),
    *("Tense", "VerbForm", "Voice"),
}
_MEASURES = {"upos": "UPOS", "xpos": "XPOS", "feats": "UFeats"}


def match_lemmas(plain: Matching) -> Matching:
    """The matching of lemmas as plain tags. The shared task takes any lemma for a gold "_"."""
    not_given = np.array([name == EMPTY for name in plain.types], bool)[plain.gold.types]
    return replace(plain, holds_lemmas=True, right_in_conll18=plain.correct | not_given)


def match_feature_sets(plain: Matching) -> Matching:
    """The matching of plain tags as sets, so that the order of their features does not count."""
    sets = [frozenset(features_of(name)) for name in plain.types]
    spelling = _first_equal(sets, plain.gold.types)
    gold, predicted = (u._replace(types=spelling[u.types]) for u in (plain.gold, plain.predicted))
    correct = gold.types == predicted.types
    universal = _first_equal(
        [frozenset(f for f in features if _name(f) in _UNIVERSAL) for features in sets], gold.types
    )
    whole = replace(plain, gold=gold, predicted=predicted, correct=correct, same_tag=correct)
    return replace(
        whole,
        features=_match_features(whole, sets),
        right_in_conll18=universal[gold.types] == universal[predicted.types],
    )


def conll18_measures(layers: Mapping[str, Matching]) -> dict[str, float]:
    """The shared task's measures that these layers allow, by its names for them."""
    right: dict[str, Bools] = {}
    for name, matching in layers.items():
        measure = _MEASURES.get(name.lower())
        if matching.right_in_conll18 is not None:
            measure = "Lemmas" if matching.holds_lemmas else "UFeats"
            right.setdefault(measure, matching.right_in_conll18)
        elif measure:
            right[measure] = matching.same_tag
    tags = [right[measure] for measure in _MEASURES.values() if measure in right]
    if len(tags) == len(_MEASURES) and len(set(map(len, tags))) == 1:
        right["AllTags"] = np.logical_and.reduce(tags)
    order = (*_MEASURES.values(), "AllTags", "Lemmas")
    return {measure: _share(right[measure]) for measure in order if measure in right}


def _first_equal(keys: list[frozenset[str]], preferred: Ints) -> Ints:
    """Maps each key to the index of one representative among its equals, a `preferred` if any."""
    numbers: dict[Hashable, int] = {}
    for number in (*np.unique(preferred).tolist(), *range(len(keys))):
        numbers.setdefault(keys[number], number)
    return np.array([numbers[key] for key in keys], np.intp)


def _match_features(whole: Matching, sets: list[frozenset[str]]) -> Matching:
    """A matching with a unit for each feature of each token. Its type is the feature's name."""
    by_name = list(map(_by_name, sets))
    names = tuple(sorted({name for features in by_name for name in features}))
    numbers = {name: number for number, name in enumerate(names)}
    values: dict[Hashable, int] = {}
    # Each set's features, end to end, as the numbers of their name and of their value.
    rows = [
        (numbers[name], values.setdefault(features[name], len(values)))
        for features in by_name
        for name in sorted(features)
    ]
    table = np.array(rows, np.intp).reshape(-1, 2)
    sizes = np.array(list(map(len, by_name)), np.intp)

    def spread(tags: Ints) -> tuple[Units, Ints]:
        counts = sizes[tags]
        tokens = np.repeat(np.arange(len(tags)), counts)
        found = table[np.arange(len(tokens)) + (sizes.cumsum()[tags] - counts.cumsum())[tokens]]
        return Units(tokens, tokens + 1, found[:, 0]), found[:, 1]

    (gold, wanted), (predicted, given) = spread(whole.gold.types), spread(whole.predicted.types)
    keys = [units.starts * len(names) + units.types for units in (gold, predicted)]
    _, in_gold, in_predicted = np.intersect1d(keys[0], keys[1], True, return_indices=True)
    partners, correct = np.full(len(wanted), -1), np.zeros(len(wanted), bool)
    partners[in_gold], correct[in_gold] = in_predicted, wanted[in_gold] == given[in_predicted]
    return replace(
        whole, types=names, gold=gold, predicted=predicted, partners=partners, correct=correct
    )


def _by_name(features: Iterable[str]) -> dict[str, frozenset[str]]:
    grouped: dict[str, frozenset[str]] = defaultdict(frozenset)
    for feature in features:
        grouped[_name(feature)] |= {feature}
    return grouped


def _name(feature: str) -> str:
    return feature.partition("=")[0]


def _share(right: Bools) -> float:
    return int(right.sum()) / max(len(right), 1)
