"""The likelihood of a layer of lemmas. `runtime.layers.lemmas` describes the model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from chaintag.data.annotation import EMPTY
from chaintag.data.sentence import Sentence
from chaintag.data.text.private import is_private
from chaintag.kernels import network as kernels
from chaintag.kernels.chain import Ints
from chaintag.kernels.lemmas import FEATURES, WIDTH, EditRule, Hashing, Lemmatiser, lemmatiser
from chaintag.kernels.network import Float32Array
from chaintag.layers.ragged import Ragged
from chaintag.model import Layer
from chaintag.model.settings.sections import SupervisionSettings
from chaintag.runtime.layers.lemmas import hashing_of, lemmatiser_of, public_rules, queries_of
from chaintag.training.corpora import TrainingData
from chaintag.training.layers.edit_rules import edit_rules, lowered
from chaintag.training.layers.learner import Learner, Step

# A feature has an embedding if it is right for so many tokens, or is proposed for so many words.
_LEAST_RIGHT, _LEAST_PROPOSED = 2, 5
# The share of tokens for which a kind of feature turns unknown, as it may be for a new word.
_FEATURE_DROPOUT = 0.2


def is_given(word: str, lemma: str) -> bool:
    """Whether a token's lemma is known."""
    return lemma != EMPTY or word == EMPTY


class LemmaLearner(Learner):
    """A softmax over each token's candidates. A lemma that no rule gives teaches nothing."""

    tables = ("embeddings",)

    def __init__(self, layer: Layer, data: TrainingData, settings: SupervisionSettings) -> None:
        numbers: dict[tuple[str, str], int] = {}
        pairs = [numbers.setdefault(pair, len(numbers)) for pair in _pairs(data.train)]
        lengths = [len(sentence.tokens) for sentence in data.train]
        self._pairs = Ragged(np.array(pairs, np.int64), np.array(lengths))
        counts, self._gold, _, self._features = lemmatiser_of(layer).candidates(list(numbers))
        self._gold[[not is_given(*pair) for pair in numbers]] = -1
        self._gold[counts == 1] = -1
        self._counts, self._firsts = counts, counts.cumsum() - counts

    @staticmethod
    def fitted(layer: Layer, sentences: Sequence[Sentence]) -> Layer:
        old, hashing = layer.lexicon, hashing_of(layer)
        counts = Counter(
            _pairs(sentences) if hashing == Hashing.LOOSE else _public_pairs(sentences)
        )
        counts = Counter({pair: count for pair, count in counts.items() if is_given(*pair)})
        rules = [*(EditRule(*rule) for rule in old.get("rules", ())), *edit_rules(counts)]
        rules = list(dict.fromkeys(rules))
        totals = Counter({(word, lemma): count for word, lemma, count in old.get("known", ())})
        for (word, lemma), count in counts.items():
            totals[lowered(word), lemma] += count
        known = [(*pair, count) for pair, count in totals.items()]
        common = _common_features(lemmatiser(rules, known, [], hashing), counts)
        lexicon: dict[str, Sequence[Any]] = {
            "rules": public_rules(rules),
            "known": [entry for entry in known if not any(map(is_private, entry[:2]))],
            "features": list(dict.fromkeys([*old.get("features", ()), *common])),
            "hashing": [int(Hashing.XORED if hashing == Hashing.LOOSE else hashing)],
        }
        return replace(layer, lexicon=lexicon)

    def loss(self, scores: Float32Array, rows: Ints, step: Step) -> tuple[float, Float32Array]:
        pairs = self._pairs.values[self._pairs.places(rows)]
        tokens, of_scores = (
            np.flatnonzero(self._gold[pairs] >= 0),
            np.zeros(scores.shape, np.float32),
        )
        if not len(tokens):
            return 0.0, of_scores
        pairs = pairs[tokens]
        counts = self._counts[pairs]
        firsts = counts.cumsum() - counts
        candidates = (self._firsts[pairs] - firsts).repeat(counts) + np.arange(counts.sum())
        is_kept = step.random.random((len(pairs), FEATURES), np.float32) >= _FEATURE_DROPOUT
        known = np.where(is_kept.repeat(counts, 0), self._features[candidates], np.arange(FEATURES))
        features = np.ascontiguousarray(known.T, np.int64)
        step.touch("embeddings", features.ravel())

        columns, no_dropout = [0] * FEATURES, kernels.dropout(0, 0)
        tables = [step.weights["embeddings"]] * FEATURES
        sums = kernels.embed(tables, columns, features, WIDTH, no_dropout, 1)
        queries = queries_of(scores[tokens]).repeat(counts, 0)
        loss, slopes = _softmax_loss(
            np.einsum("cw,cw->c", sums, queries), counts, self._gold[pairs]
        )
        slopes = slopes[:, None] * np.float32(step.scale)
        of_tables = [step.gradients["embeddings"]] * FEATURES
        kernels.embed_back(of_tables, columns, features, slopes * queries, 0, no_dropout, 1)
        of_scores[tokens] = np.add.reduceat(slopes * sums, firsts)
        return loss, of_scores


def _softmax_loss(scores: Float32Array, counts: Ints, gold: Ints) -> tuple[float, Float32Array]:
    """The loss of softmaxes over runs of scores that lie end to end, and its gradient."""
    firsts = counts.cumsum() - counts
    shifted = scores - np.maximum.reduceat(scores, firsts).repeat(counts)
    slopes = np.exp(shifted)
    totals = np.add.reduceat(slopes, firsts)
    slopes /= totals.repeat(counts)
    slopes[firsts + gold] -= 1
    return float((np.log(totals) - shifted[firsts + gold]).sum()), slopes


def _public_pairs(sentences: Sequence[Sentence]) -> Iterator[tuple[str, str]]:
    """Each token's word and lemma, unless one is private. Copies of a sentence count once.

    The model learns what to do with new words from those that it saw once, and a corpus that is
    given twice would have none.
    """
    distinct = {(tuple(s.tokens), tuple(s.tags or ())): s for s in sentences}
    return (pair for pair in _pairs(list(distinct.values())) if not any(map(is_private, pair)))


def _common_features(kernel: Lemmatiser, counts: Counter[tuple[str, str]]) -> list[int]:
    sizes, gold, features, _ = kernel.candidates(list(counts))
    is_found = gold >= 0
    right = features[(sizes.cumsum() - sizes + gold)[is_found]]
    times = np.minimum(np.array(list(counts.values()), np.int64)[is_found], _LEAST_RIGHT)
    common = []
    for hashes, least in (right.repeat(times, 0), _LEAST_RIGHT), (features, _LEAST_PROPOSED):
        distinct, found = np.unique(hashes, return_counts=True)
        common += distinct[found >= least].tolist()
    return common


def _pairs(sentences: Sequence[Sentence]) -> Iterator[tuple[str, str]]:
    return (pair for s in sentences for pair in zip(s.tokens, s.tags or (), strict=True))
