"""Grows a list of names: finds the text's other terms that are of the same types.

Two classifiers see each term. One knows its word vector, and the other its spelling and its
neighbours in the text. They err in different ways, so each round trains both on the terms that
they accept together (co-training: Blum and Mitchell, 1998). At first most names count as negative
examples, which shrinks every name's probability by one factor. The listed names' own probability
estimates that factor (Elkan and Noto, 2008), so nobody has to say how common the names are.
"""

import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from chaintag.data.text.vectors import Vectors
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding.notation import Bools
from chaintag.runtime.spelling import Spellings, WordIndex, index_of
from chaintag.training.workflows.name_list.text import NOUNS, Mention, Text, is_acronym

_MOST_TERMS = 30_000  # the commonest. The others are left to the network.
_ROUNDS = 12
# A term is accepted at this share of the listed names' probability, and at more while that is low.
_SHARE = 0.2
# How much more, for texts of so many tokens. A short one shows most of its terms only once.
_TOKENS, _CAUTIONS = (20_000, 80_000), (1.0, 0.15)
_MOST_GROWTH = 1.5  # the terms that a round accepts beyond the list, over those that it began with
_LEAST_ROOM = 0.03  # However typical a list is, this share of the terms may join it.
_FOLDS, _STEPS = 4, 8
_RIDGE = 20.0  # With much less, the list drifts on to other kinds of words, and never settles.
_CURVATURE = 0.12  # of the logistic loss, on average
_SPELLING_BUCKETS, _CONTEXT_BUCKETS, _NEIGHBOUR_WIDTH, _COMPONENTS = 768, 512, 96, 144
_FULL_WEIGHT = 64  # A term weighs more for each mention, up to this many.
_LIST_WEIGHT = 3  # Labelled terms get none of it: those that `select` picks would stunt the growth.


class Guess(NamedTuple):
    """A term's likeliest type, and its probability as a multiple of the threshold."""

    type: str
    strength: float


def grow(
    text: Text, listed: Mapping[str, str], labelled: Mapping[str, str], vectors: Vectors | None
) -> dict[str, Guess]:
    """A guess for each term that could be a name, from some terms' types or O.

    Only those that are `listed` set the thresholds, which the odd names of a few labelled sentences
    would lower too far.
    """
    if not (types := sorted(set(listed.values()) - {"O"})):
        return {}
    known = {**labelled, **listed}
    terms = _Terms(text, known, vectors)
    is_known = np.array([term in known for term in terms.names])
    seeds = np.array([[known.get(term) == kind for kind in types] for term in terms.names])
    is_listed = np.array([term in listed for term in terms.names])
    weights = np.sqrt(np.minimum(terms.counts, _FULL_WEIGHT)) * np.where(is_listed, _LIST_WEIGHT, 1)
    general, has_vector = terms.general_features(), np.asarray(terms.vectors.any(1))
    by_text = _Classifier([2 * terms.spellings(), 3 * terms.contexts(), general], weights)
    by_vector = _Classifier([2 * terms.vectors, general], weights * has_vector)
    accepted = seeds
    caution = float(np.interp(len(text.words), _TOKENS, _CAUTIONS))
    for _ in range(_ROUNDS):
        of_text, of_vector = by_text.fit(accepted), by_vector.fit(accepted)
        chances = _sigmoid(np.where(has_vector[:, None], (of_text + of_vector) / 2, of_text))
        of_types = zip(chances.T, seeds.T & is_listed, accepted.sum(0), strict=True)
        strengths = chances / np.array([_threshold(*each, caution) for each in of_types])
        is_best = strengths == strengths.max(1, keepdims=True)
        accepted = np.where(is_known[:, None], seeds, is_best & (strengths > 1))
    rows = zip(terms.names, strengths.argmax(1).tolist(), strengths.max(1).tolist(), strict=True)
    return {term: Guess(types[kind], strength) for term, kind, strength in rows}


def _threshold(chances: Float32Array, listed: Bools, accepted: int, caution: float) -> float:
    """The probability above which a term is of one type.

    Were the list a random sample of the names, half of them would rank above its median. Lists
    hold the most typical names, so there may be more: the better they are recognised, the more.
    """
    typical, ranked = float(np.median(chances[listed])), np.sort(chances)[::-1]
    names = (2 + 4 * typical**2) * int(np.count_nonzero(chances >= typical))
    names = max(names, _LEAST_ROOM * len(ranked))
    most = min(names, int(listed.sum()) + _MOST_GROWTH * accepted, len(ranked) // 2)
    share = min(_SHARE + caution * (1 - typical), 1)
    return max(share * typical, float(ranked[int(most)]))


class _Terms:
    """The terms that could be names, and their features, each group of about length 1."""

    def __init__(self, text: Text, known: Mapping[str, str], vectors: Vectors | None) -> None:
        self._text, words = text, list(text.counts)
        self._rows = {word: row for row, word in enumerate(words)}
        self._word_vectors = np.zeros((len(words), 0), np.float32)
        ranks = np.zeros(len(words), np.int64)
        if vectors:
            index, spellings = index_of(vectors), Spellings([word or " " for word in words])
            self._word_vectors = index.lookup(spellings)
            if isinstance(index, WordIndex):  # A word with no vector counts as the rarest.
                ranks = index.rows(spellings) % len(vectors.table)
        groups: dict[str, list[Mention]] = {}
        for mention in text.mentions:
            groups.setdefault(mention.term, []).append(mention)
        fit = [term for term, own in groups.items() if term in known or self._could_be_name(own)]
        fit.sort(key=lambda term: (term not in known, -len(groups[term])))
        self.names = fit[: max(_MOST_TERMS, len(known))]
        self._mentions = [groups[term] for term in self.names]
        self.counts = np.array(list(map(len, self._mentions)))
        # A phrase's last word, which is most often its head, counts twice.
        firsts = [own[0] for own in self._mentions]
        rows = [
            [self._rows[text.lowered[at]] for at in (*range(m.start, m.end), m.end - 1)]
            for m in firsts
        ]
        self._ranks = np.array([ranks[own].max() for own in rows])
        self.vectors = _unit(np.array([self._word_vectors[own].sum(0) for own in rows]))
        if (has_vector := self.vectors.any(1)).any():
            self.vectors[has_vector] -= self.vectors[has_vector].mean(0)
        self.vectors = _unit(self.vectors)

    def general_features(self) -> Float32Array:
        """What both classifiers see: how rare a term is, its shape, and its source types."""
        words = self._text.words
        kinds = sorted({mention.source_type for mention in self._text.mentions} - {""})
        rows = []
        for term, own in zip(self.names, self._mentions, strict=True):
            types = Counter(mention.source_type for mention in own)
            capitalised = all(words[mention.start][0].isupper() for mention in own)
            shape = (
                is_acronym(term),
                len(term) < 4,
                " " in term and capitalised,
                capitalised,
                self._noun_share(own),
            )
            rows.append([*np.multiply(shape, 0.5), *(types[kind] / len(own) for kind in kinds)])
        rarity = np.log(self._ranks + 100) / 4
        return np.column_stack([rows, rarity - rarity.mean(), np.full(len(rows), 4)])

    def spellings(self) -> Float32Array:
        def pieces(term: str) -> list[str]:
            word = "".join("0" if letter.isdigit() else letter for letter in f"<{term.lower()}>")
            endings = [word[-length:] for length in (3, 4, 5, 6)]
            return 2 * endings + [word[at : at + 4] for at in range(len(word) - 4)]

        return _principal(_unit(_hashed(map(pieces, self.names), _SPELLING_BUCKETS)))

    def contexts(self) -> Float32Array:
        """The words on each side, as such and by their vectors. A rare term's count for less."""
        words, parts = self._text.lowered, self._text.parts_of_speech

        def neighbours(mention: Mention) -> Iterable[str]:
            before = words[mention.start - 2 : mention.start]
            after = words[mention.end : mention.end + 2]
            return f"{before[1]}_", f"_{after[0]}", f"{' '.join(before)}_", f"_{' '.join(after)}"

        def content(place: int, step: int) -> int:
            is_link = words[place] in ("-", "(") or (step < 0 and parts[place] == "ADP")
            return self._rows[words[place + step * is_link]]

        counts = ([x for mention in own for x in neighbours(mention)] for own in self._mentions)
        table = self._word_vectors[:, :_NEIGHBOUR_WIDTH]
        sides = [
            table[[(content(m.start - 1, -1), content(m.end, 1)) for m in own],].sum(0).ravel()
            for own in self._mentions
        ]
        hashed = _hashed(counts, _CONTEXT_BUCKETS)
        both = np.hstack([_unit(np.sign(hashed) * np.sqrt(abs(hashed))), _unit(np.array(sides))])
        return _principal((both - both.mean(0)) * np.sqrt(self.counts / (self.counts + 3))[:, None])

    def _could_be_name(self, mentions: Sequence[Mention]) -> bool:
        """Whether a term is mostly a noun. A word that has no vector is often mistagged."""
        first = mentions[0]
        has_vector = self._word_vectors[self._rows[self._text.lowered[first.start]]].any()
        return not has_vector or self._noun_share(mentions) >= 0.5 or not self._text.has_grammar

    def _noun_share(self, mentions: Sequence[Mention]) -> float:
        parts = self._text.parts_of_speech
        return sum(m.end - m.start > 1 or parts[m.start] in NOUNS for m in mentions) / len(mentions)


class _Classifier:
    """Logistic regressions, one for each type and fold, so that no term is judged by its own label.

    The steps use one fixed estimate of the Hessian, and go on from where the last fit ended.
    """

    def __init__(self, features: Sequence[Float32Array], weights: Float32Array) -> None:
        self._features = features_ = np.hstack(features, dtype=np.float32)
        self._folds = np.arange(len(weights)) % _FOLDS
        in_training = self._folds[:, None] != np.arange(_FOLDS)
        self._weights = (in_training * weights[:, None]).astype(np.float32)
        hessian = (features_.T * (_CURVATURE * weights).astype(np.float32)) @ features_
        self._inverse = np.linalg.inv(hessian + _RIDGE * np.eye(len(hessian), dtype=np.float32))
        self._coefficients: Float32Array | None = None

    def fit(self, labels: Bools) -> Float32Array:
        """[terms, types]: each term's log odds, from the regression that did not see it."""
        features, (terms, types) = self._features, labels.shape
        weights = np.tile(self._weights, types)
        wanted = labels.repeat(_FOLDS, axis=1)
        step: Float32Array = np.zeros((features.shape[1], types * _FOLDS), np.float32)
        found = step if self._coefficients is None else self._coefficients
        for _ in range(_STEPS):
            errors = weights * (_sigmoid(features @ found) - wanted)
            step = step / 2 - self._inverse @ (features.T @ errors + _RIDGE * found)
            found = found + step
        self._coefficients = found
        return (features @ found).reshape(terms, types, _FOLDS)[np.arange(terms), :, self._folds]


def _hashed(rows: Iterable[Sequence[str]], buckets: int) -> Float32Array:
    """Each row's counts of its strings, which fall into buckets with a random sign."""
    counts = []
    for strings in rows:
        hashes = np.array([zlib.crc32(text.encode(errors="replace")) for text in strings])
        signs = 1 - 2 * (hashes >> 31)
        counts.append(np.bincount(hashes % buckets, signs, buckets).astype(np.float32))
    return np.array(counts)


def _principal(rows: Float32Array) -> Float32Array:
    """The rows along their main axes."""
    rows = rows.astype(np.float32)
    return np.asarray(rows @ np.linalg.eigh(rows.T @ rows).eigenvectors[:, -_COMPONENTS:])


def _unit(rows: Float32Array) -> Float32Array:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9), np.float32)


def _sigmoid(odds: Float32Array) -> Float32Array:
    return np.asarray(1 / (1 + np.exp(-odds.clip(-30, 30))))
