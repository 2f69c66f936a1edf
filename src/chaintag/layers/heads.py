"""The heads of a chain: the ways in which its tags can depend on one another.

A head turns each token's scores into a distribution over tag sequences. The scores are the tags'
emissions, and then any further ones that the head asks for. These classes run a stored head in
NumPy, and each names the PyTorch module that it is trained as.
"""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import ClassVar

import numpy as np

from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding.chains import Chains
from chaintag.layers.decoding.history import HistoryDecoder
from chaintag.layers.decoding.notation import Notation, Rules
from chaintag.layers.decoding.posterior import Groups
from chaintag.layers.kind import Axis
from chaintag.model.settings.sections import HeadSettings


class Head:
    """A head's entry in `HEADS`. An instance runs one level of a stored chain."""

    module: ClassVar[str]  # as `pkgutil.resolve_name` takes it
    is_exact: ClassVar[bool] = True  # whether it has exact marginals and an exact best path
    scores_pairs: ClassVar[bool] = False  # whether each token has a score for every pair of tags
    can_decode_freely: ClassVar[bool] = False  # whether it takes `constrain=false`

    def __init__(
        self, settings: HeadSettings, notation: Notation, weights: Mapping[str, Float32Array]
    ) -> None:
        """`weights` are those that `weight_axes` names."""
        self.edges = notation.rules

    @staticmethod
    def further_outputs(
        settings: HeadSettings, tags: Sequence[str]
    ) -> Sequence[tuple[str | int, ...]]:
        """The names of the scores that it needs for each token, after the emissions."""
        return ()

    @staticmethod
    def weight_axes(settings: HeadSettings, tags: Sequence[str]) -> dict[str, tuple[Axis, ...]]:
        """Its own weights, by the names and in the order that its module has them."""
        return {}

    def posteriors(self, scores: Float32Array, lengths: Ints) -> Groups:
        return Chains(scores, lengths, self.edges)


class IndependentHead(Head):
    """A softmax for each token. Decoding keeps to the scheme's rules, unless it is set free."""

    module = "chaintag.nn.heads:IndependentModule"
    can_decode_freely = True

    def __init__(
        self, settings: HeadSettings, notation: Notation, weights: Mapping[str, Float32Array]
    ) -> None:
        rules = notation.rules
        self.edges = rules if settings.constrain else Rules(*map(np.zeros_like, rules))


class CRFHead(Head):
    """A linear-chain CRF with one table of transitions."""

    module = "chaintag.nn.heads:CRFModule"

    def __init__(
        self, settings: HeadSettings, notation: Notation, weights: Mapping[str, Float32Array]
    ) -> None:
        rules = notation.rules._asdict()
        self.edges = Rules(*(rule + weights[name] for name, rule in rules.items()))

    @staticmethod
    def weight_axes(settings: HeadSettings, tags: Sequence[str]) -> dict[str, tuple[Axis, ...]]:
        return {"transitions": (tags, tags), "start": (tags,), "end": (tags,)}


class PairCRFHead(CRFHead):
    """A CRF in which each token adds scores of its own to the transitions into it."""

    module = "chaintag.nn.heads:PairCRFModule"
    scores_pairs = True

    @staticmethod
    def further_outputs(settings: HeadSettings, tags: Sequence[str]) -> list[tuple[str, str]]:
        return list(product(tags, tags))


class HistoryHead(Head):
    """A softmax for each token, given all the earlier tags, which a small LSTM reads."""

    module = "chaintag.nn.history:HistoryModule"
    is_exact = False

    def __init__(
        self, settings: HeadSettings, notation: Notation, weights: Mapping[str, Float32Array]
    ) -> None:
        self._decoder = HistoryDecoder(weights, Rules.of(notation.training))

    @staticmethod
    def further_outputs(settings: HeadSettings, tags: Sequence[str]) -> list[tuple[int]]:
        return [(place,) for place in range(settings.history_size)]

    @staticmethod
    def weight_axes(settings: HeadSettings, tags: Sequence[str]) -> dict[str, tuple[Axis, ...]]:
        size = settings.history_size
        state, inputs, gates = range(size), range(2 * size), range(4 * size)
        return {
            "previous.weight": ([*tags, None], state),  # the last row is for the start
            "decoder.weight_ih_l0": (gates, inputs),
            "decoder.weight_hh_l0": (gates, state),
            "decoder.bias_ih_l0": (gates,),
            "decoder.bias_hh_l0": (gates,),
            "correction.weight": (tags, state),
            "correction.bias": (tags,),
        }

    def posteriors(self, scores: Float32Array, lengths: Ints) -> Groups:
        return self._decoder.posteriors(scores, lengths)


HEADS: dict[str, type[Head]] = {
    "crf": CRFHead,
    "pair-crf": PairCRFHead,
    "independent": IndependentHead,
    "history": HistoryHead,
}
