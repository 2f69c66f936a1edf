"""The kernels of a device that has no others. `devices.DeviceKernels` describes each function.

They are the recurrences of `lattice`, run with no record for autograd. The state is the alphas
[B, T, K], less each position's maximum, and nothing else is kept for the backward pass.
"""

import torch
from torch import Tensor

from chaintag.crf.backends.pytorch import inference
from chaintag.crf.backends.pytorch.inference import best as best
from chaintag.crf.backends.pytorch.inference import top_k as top_k
from chaintag.crf.backends.pytorch.lattice import Lattice, pair_softmax
from chaintag.crf.potentials import FORBIDDEN, Potentials, peak, previous_tags

# The backward pass takes time in stretches that have at most this many pairs of tags.
WORKSPACE = 2**22


def state_shape(emissions: Tensor) -> tuple[int, ...]:
    return tuple(emissions.shape)


def forward(chain: Potentials, tags: Tensor | None, strict: bool) -> tuple[Tensor, Tensor]:
    dtype = chain.emissions.dtype
    if tags is not None:
        chain, _ = chain.widened().skipping(tags).centred()
    alphas, values = Lattice(chain).alphas(torch.logsumexp)
    if tags is not None:
        gold = inference.gold_scores(chain, tags, strict).sum(1)
        values = gold - values.masked_fill(values == FORBIDDEN, 0)
    return values.to(dtype), (alphas - peak(alphas))[1:].transpose(0, 1).to(dtype)


def backward(
    chain: Potentials, tags: Tensor | None, state: Tensor, weights: Tensor, pair_rank: int
) -> tuple[Tensor, ...]:
    """The gradients of log Z are the marginals. Those of log P are the gold less the marginals."""
    chain = chain if tags is None else chain.skipping(tags)
    batch, time, count = state.shape
    lattice = Lattice(chain)
    alphas = torch.cat([lattice.origin[None], state.transpose(0, 1)])
    betas = lattice.betas(torch.logsumexp)
    if tags is not None:
        numbers = torch.arange(count, device=state.device)
        gold = torch.where(chain.live(), tags, 0)[..., None]
        is_gold, was_gold = gold == numbers, previous_tags(gold, chain.live()) == numbers

    def stretch(now: slice) -> tuple[slice, Tensor]:
        pairs = pair_softmax(lattice.pair_scores(alphas, betas, now))
        if tags is not None:
            pairs = (was_gold[:, now, :, None] & is_gold[:, now, None]).to(pairs.dtype) - pairs
        return now, pairs

    size = max(WORKSPACE // max(batch * count**2, 1), 1)
    stretches = (stretch(slice(first, first + size)) for first in range(0, time, size))
    return inference.gradients(chain, stretches, weights, pair_rank)


def expectation(
    chain: Potentials, state: Tensor, tag_costs: Tensor | None, pair_costs: Tensor | None
) -> Tensor:
    return inference.expectation(chain, tag_costs, pair_costs)


def covariances(
    chain: Potentials,
    state: Tensor,
    tag_costs: Tensor | None,
    pair_costs: Tensor | None,
    weights: Tensor,
) -> tuple[Tensor, ...]:
    return inference.covariances(chain, tag_costs, pair_costs, weights)


def sample(chain: Potentials, state: Tensor, uniforms: Tensor) -> Tensor:
    return inference.paths_for(chain, uniforms)
