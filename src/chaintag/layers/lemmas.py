"""A layer of lemmas: a softmax over what the edit rules that fit a word make of it.

A candidate scores the token's query times the sum of the embeddings of the candidate's features.
The layer's lexicon has the `rules`, the `known` lemmas and the `features`, as `kernels.lemmas`
takes them, and the `hashing` of those features.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, starmap
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from chaintag.data.annotation import EMPTY, are_lemmas
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagArray
from chaintag.data.text.private import is_private
from chaintag.errors import ChaintagError
from chaintag.kernels import network as kernels
from chaintag.kernels.chain import Ints
from chaintag.kernels.columns import Column
from chaintag.kernels.lemmas import FEATURES, WIDTH, EditRule, Hashing, Lemmatiser, lemmatiser
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding.notation import penalties
from chaintag.layers.edit_rules import edit_rules, lowered
from chaintag.layers.kind import MOST_CHAIN_TAGS, Axis, Decoded, LayerKind, Learner, Request, Step
from chaintag.layers.ragged import Ragged, mask_of, pad
from chaintag.model import Layer

if TYPE_CHECKING:
    from torch import Tensor

# A feature has an embedding if it is right for so many tokens, or is proposed for so many words.
_LEAST_RIGHT, _LEAST_PROPOSED = 2, 5
# The share of tokens for which a kind of feature turns unknown, as it may be for a new word.
_FEATURE_DROPOUT = 0.2
# Added to every query, so that the features can rank candidates before the encoder has learnt to.
_QUERY_OFFSET = np.float32(0.5)


def queries_of(scores: Float32Array) -> Float32Array:
    return np.add(scores, _QUERY_OFFSET, order="C")


def lemmatiser_of(layer: Layer, embeddings: Float32Array | None = None) -> Lemmatiser:
    known, features = layer.lexicon["known"], layer.lexicon["features"]
    rules = public_rules(layer.lexicon["rules"])
    return lemmatiser(rules, known, features, hashing_of(layer), embeddings)


def hashing_of(layer: Layer) -> int:
    """The `Hashing` that a lexicon names. One with features and no name for it has XORED."""
    unnamed = Hashing.XORED if layer.lexicon.get("features") else Hashing.ORDERED
    return int(layer.lexicon.get("hashing", [unnamed])[0])


def public_rules(rules: Iterable[Sequence[Any]]) -> list[EditRule]:
    """The edit rules, without any that reads or writes a private string."""
    return [
        rule
        for rule in starmap(EditRule, rules)
        if not is_private(f"{rule.old_prefix}stem{rule.ending}")
        and not is_private(f"{rule.new_prefix}stem{rule.addition}")
    ]


class LemmaLearner(Learner):
    """A softmax over each token's candidates. A lemma that no rule gives teaches nothing."""

    tables = ("embeddings",)

    def __init__(self, layer: Layer, sentences: Sequence[Sentence]) -> None:
        numbers: dict[tuple[str, str], int] = {}
        pairs = [numbers.setdefault(pair, len(numbers)) for pair in _pairs(sentences)]
        lengths = [len(sentence.tokens) for sentence in sentences]
        self._pairs = Ragged(np.array(pairs, np.int64), np.array(lengths))
        counts, self._gold, _, self._features = lemmatiser_of(layer).candidates(list(numbers))
        self._gold[[not LemmaLayer.is_given(*pair) for pair in numbers]] = -1
        self._gold[counts == 1] = -1
        self._counts, self._firsts = counts, counts.cumsum() - counts

    def loss(self, scores: Float32Array, rows: Ints, step: Step) -> tuple[float, Float32Array]:
        tokens, counts, gold, features = self._candidates(rows, step.random)
        of_scores = np.zeros(scores.shape, np.float32)
        if not len(tokens):
            return 0.0, of_scores
        step.touch("embeddings", features.ravel())

        columns, no_dropout = [0] * FEATURES, kernels.dropout(0, 0)
        tables = [step.weights["embeddings"]] * FEATURES
        sums = kernels.embed(tables, columns, features, WIDTH, no_dropout, 1)
        queries = queries_of(scores[tokens]).repeat(counts, 0)
        loss, slopes = _softmax_loss(np.einsum("cw,cw->c", sums, queries), counts, gold)
        slopes = slopes[:, None] * np.float32(step.scale)
        of_tables = [step.gradients["embeddings"]] * FEATURES
        kernels.embed_back(of_tables, columns, features, slopes * queries, 0, no_dropout, 1)
        of_scores[tokens] = np.add.reduceat(slopes * sums, counts.cumsum() - counts)
        return loss, of_scores

    def tensor_loss(
        self,
        scores: "Tensor",
        rows: Ints,
        weights: Mapping[str, "Tensor"],
        random: "np.random.Generator",
    ) -> "Tensor":
        tokens, counts, gold, features = self._candidates(rows, random)
        if not len(tokens):
            return scores.new_zeros(())
        table = weights["embeddings"]
        found = table.index_select(0, table.new_zeros(0).long().new_tensor(features.ravel()))
        sums = found.view(*features.shape, WIDTH).sum(0)
        ranks = (sums * (scores[tokens.repeat(counts)] + float(_QUERY_OFFSET))).sum(1)
        padded = ranks[pad(np.arange(len(ranks)), counts)] + ranks.new_tensor(
            penalties(mask_of(counts))
        )
        return -padded.log_softmax(1)[np.arange(len(gold)), gold].sum()

    def _candidates(
        self, rows: Ints, random: "np.random.Generator"
    ) -> tuple[Ints, Ints, Ints, Ints]:
        """These sentences' tokens that teach something, and their candidates' counts and gold one.

        Last come the rows [FEATURES, candidates] of the features, of which some turn unknown.
        """
        pairs = self._pairs.values[self._pairs.places(rows)]
        pairs = pairs[tokens := np.flatnonzero(self._gold[pairs] >= 0)]
        counts = self._counts[pairs]
        firsts = counts.cumsum() - counts
        candidates = (self._firsts[pairs] - firsts).repeat(counts) + np.arange(counts.sum())
        is_kept = random.random((len(pairs), FEATURES), np.float32) >= _FEATURE_DROPOUT
        known = np.where(is_kept.repeat(counts, 0), self._features[candidates], np.arange(FEATURES))
        return tokens, counts, self._gold[pairs], np.ascontiguousarray(known.T, np.int64)


class LemmaLayer(LayerKind):
    """Gives each token its likeliest lemma."""

    learner = LemmaLearner
    has_tags = False

    def __init__(self, layer: Layer, weights: Mapping[str, Float32Array]) -> None:
        super().__init__(layer, weights)
        self._lemmatiser = lemmatiser_of(layer, weights["embeddings"])

    @staticmethod
    def outputs(layer: Layer) -> Axis:
        return range(WIDTH)

    @staticmethod
    def weight_axes(layer: Layer) -> dict[str, tuple[Axis, ...]]:
        # The rows for unknown features get negative names, which no hash has.
        return {"embeddings": ([*range(-FEATURES, 0), *layer.lexicon["features"]], range(WIDTH))}

    @staticmethod
    def suits(column: str, sentences: Sequence[Sentence], tags: TagArray) -> bool:
        # A few tags may well start as their words do, as those of punctuation.
        return are_lemmas(column, _pairs(sentences) if len(tags.names) > MOST_CHAIN_TAGS else ())

    @staticmethod
    def fitted(layer: Layer, sentences: Sequence[Sentence]) -> Layer:
        old, hashing = layer.lexicon, hashing_of(layer)
        counts = Counter(
            _pairs(sentences) if hashing == Hashing.LOOSE else _public_pairs(sentences)
        )
        counts = Counter(
            {pair: count for pair, count in counts.items() if LemmaLayer.is_given(*pair)}
        )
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

    @staticmethod
    def is_given(word: str, tag: str) -> bool:
        return tag != EMPTY or word == EMPTY

    def posteriors(self, scores: Float32Array, lengths: Ints) -> NoReturn:
        raise ChaintagError(
            f"decoding options are for a model's first layer, and {self.layer.name} holds lemmas, "
            "which have no fixed set of tags. Leave the options out."
        )

    def decode(self, scores: Float32Array, request: Request) -> Decoded:
        (decoding,) = request.decodings
        if request.forced or not decoding.is_plain_viterbi:
            self.posteriors(scores, request.lengths)  # which refuses
        lemmas, numbers, confidences = self._lemmatiser.lemmatise(
            tuple(chain.from_iterable(request.words)), queries_of(scores), 1 / decoding.temperature
        )
        return Decoded(Column(lemmas, numbers, confidences), {})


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
    # In a corpus so small that no word comes twice, once must do.
    least_right = min(_LEAST_RIGHT, max(counts.values(), default=1))
    for hashes, least in (right.repeat(times, 0), least_right), (features, _LEAST_PROPOSED):
        distinct, found = np.unique(hashes, return_counts=True)
        common += distinct[found >= least].tolist()
    return common


def _pairs(sentences: Sequence[Sentence]) -> Iterator[tuple[str, str]]:
    return (pair for s in sentences for pair in zip(s.tokens, s.tags or (), strict=True))
