"""The CRF's negative log likelihood and its gradient, on the chain's kernels."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from chaintag.kernels.chain import Floats, Ints, chain_kernel
from chaintag.layers.decoding.posterior import ChainPosterior
from chaintag.training.targets.chain import Target


class Loss(NamedTuple):
    """A batch's loss, and the gradient of a multiple of it."""

    total: float
    gradients: list[Floats]  # of the emissions, the transitions, the start and the end


def negative_log_likelihood(chain: ChainPosterior, target: Target, weight: float) -> Loss:
    """The loss of a gold path, of a set of paths, or of a teacher's distribution over such a set.

    Each gradient is the model's expected counts less the target's, times `weight`.
    """
    if target.fits is None:
        return _of_chain(chain, -1, weight, target.gold)
    whole = _of_chain(chain, 1, weight)
    taught = target.teacher or chain
    allowed = _of_chain(replace(taught, emissions=taught.emissions + target.fits), 1, weight)
    wanted = allowed.total
    if target.teacher:  # the model's score that the teacher expects
        scores = (chain.emissions, chain.transitions, chain.start, chain.end)
        wanted = sum(
            float(np.sum(counts * np.where(counts > 0, score, 0), dtype=float)) / weight
            for counts, score in zip(allowed.gradients, scores, strict=True)
        )
    return Loss(whole.total - wanted, list(map(np.subtract, whole.gradients, allowed.gradients)))


def _of_chain(chain: ChainPosterior, sign: int, weight: float, gold: Ints | None = None) -> Loss:
    """The sum of log Z, or of log P(gold), times `sign`."""
    scores = (chain.emissions, chain.transitions, chain.start, chain.end)
    kernel = chain_kernel(*scores, chain.mask, gold, 1)
    values, state = kernel.forward(True)
    gradients = kernel.backward(state, np.full(len(values), sign * weight, np.float32), 2)
    return Loss(sign * float(values.sum(dtype=float)), [g for g in gradients if g is not None])
