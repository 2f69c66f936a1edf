"""A layer of lemmas: a softmax over what the edit rules that fit a word make of it.

A candidate scores the token's query times the sum of the embeddings of the candidate's features.
The layer's lexicon has the `rules`, the `known` lemmas and the `features`, as `kernels.lemmas`
takes them, and the `hashing` of those features.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, starmap
from typing import Any

import numpy as np

from chaintag.data.text.private import is_private
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.kernels.lemmas import FEATURES, WIDTH, EditRule, Hashing, Lemmatiser, lemmatiser
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding.chains import Chains
from chaintag.model import Layer
from chaintag.runtime.layers.decoder import Axis, LayerDecoder, PendingAnswers, Request, plain_tags

# Added to every query, so that the features can rank candidates before the encoder has learnt to.
_QUERY_OFFSET = np.float32(0.5)


def queries_of(scores: Float32Array) -> Float32Array:
    return np.add(scores, _QUERY_OFFSET, order="C")


def lemmatiser_of(layer: Layer) -> Lemmatiser:
    known, features = layer.lexicon["known"], layer.lexicon["features"]
    return lemmatiser(public_rules(layer.lexicon["rules"]), known, features, hashing_of(layer))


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


class LemmaDecoder(LayerDecoder):
    """Each token's likeliest lemma."""

    def __init__(self, layer: Layer, weights: Mapping[str, Float32Array]) -> None:
        super().__init__(layer, weights)
        self._lemmatiser = lemmatiser_of(layer)

    @staticmethod
    def outputs(layer: Layer) -> Axis:
        return range(WIDTH)

    @staticmethod
    def weight_axes(layer: Layer) -> dict[str, tuple[Axis, ...]]:
        # The rows for unknown features get negative names, which no hash has.
        return {"embeddings": ([*range(-FEATURES, 0), *layer.lexicon["features"]], range(WIDTH))}

    def chains(self, scores: Float32Array, lengths: Ints) -> Chains:
        raise ChaintagError(
            f"decoding options are for a model's first layer, and {self.layer.name} holds lemmas, "
            "which have no fixed set of tags. Leave the options out."
        )

    def decode(self, scores: Float32Array, request: Request) -> PendingAnswers:
        answer = self._lemmatiser.lemmatise(
            tuple(chain.from_iterable(request.words)),
            queries_of(scores),
            self.weights["embeddings"],
            1 / request.calibrations[0].temperature,
        )
        return plain_tags(request, *answer)
