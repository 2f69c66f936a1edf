"""A softmax over tags that are sets of parts: a tag scores its bias plus its parts' scores."""

from typing import NamedTuple

from chaintag.kernels import machine
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array


class TagSets(NamedTuple):
    """Tag k has the parts members[bounds[k]:bounds[k + 1]]."""

    bounds: Ints
    members: Ints


def best_sets(
    scores: Float32Array, sets: TagSets, bias: Float32Array, scale: float
) -> tuple[Ints, Float32Array]:
    """Each token's best tag and its probability. scores: [tokens, parts], used times `scale`."""
    best: tuple[Ints, Float32Array] = machine.native.best_sets(scores, *sets, bias, scale)
    return best


def set_loss(
    scores: Float32Array,
    sets: TagSets,
    bias: Float32Array,
    gold: Ints,
    weight: float,
    of_bias: Float32Array,
) -> tuple[float, Float32Array]:
    """The gold tags' negative log likelihood, and its gradient for the scores, times `weight`.

    The gradient for the bias is added to `of_bias`.
    """
    loss: tuple[float, Float32Array] = machine.native.set_loss(
        scores, *sets, bias, gold, weight, of_bias
    )
    return loss
