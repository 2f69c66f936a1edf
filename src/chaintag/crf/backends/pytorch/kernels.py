"""The kernels of a device that has no others. `devices.DeviceKernels` describes each function.

The state is the alphas [B, T, K], in the scores' own precision, and nothing else is kept for the
backward pass.
"""

import torch
from torch import Tensor

from chaintag.crf.backends.pytorch import inference
from chaintag.crf.backends.pytorch.alphas import forward_alphas
from chaintag.crf.backends.pytorch.inference import best as best
from chaintag.crf.backends.pytorch.inference import top_k as top_k
from chaintag.crf.backends.pytorch.reversed_chain import OfPairs, ReversedChain
from chaintag.crf.potentials import FORBIDDEN, Potentials, previous_tags


def state_shape(emissions: Tensor) -> tuple[int, ...]:
    return tuple(emissions.shape)


def forward(chain: Potentials, tags: Tensor | None, strict: bool) -> tuple[Tensor, Tensor]:
    batch, time, _ = chain.emissions.shape
    if time == 0:
        return chain.emissions.new_zeros(batch), torch.empty_like(chain.emissions)
    chain, lost = (chain if tags is None else chain.skipping(tags)).centred()
    alphas, maxima = forward_alphas(chain)
    closing = (alphas[:, -1] + chain.end).logsumexp(1, keepdim=True)
    shares = maxima + torch.where(chain.edges()[1], closing, 0.0)  # of log Z, at each position
    if tags is None:
        return shares.sum(1) + lost, alphas
    # Subtracting at each position avoids the difference of two large sums.
    scores = inference.gold_scores(chain, tags, strict)
    return (scores - shares.masked_fill(shares == FORBIDDEN, 0)).sum(1), alphas


def backward(
    chain: Potentials, tags: Tensor | None, state: Tensor, weights: Tensor, pair_rank: int
) -> tuple[Tensor, ...]:
    chain = chain if tags is None else chain.skipping(tags)
    posterior = ReversedChain(chain, state)
    if tags is None:
        marginals, of_pairs = posterior.marginals(), posterior.pair_marginals
        return _gradients(chain, posterior, marginals, of_pairs, weights, pair_rank)

    numbers = torch.arange(state.shape[2], device=state.device)
    gold = torch.where(chain.live(), tags, 0)[..., None]
    is_gold = chain.live()[..., None] & (gold == numbers)
    follows = (chain.joined()[..., None] & (previous_tags(gold, chain.live()) == numbers))[:, 1:]

    def pair_errors(stretch: slice) -> Tensor:
        is_gold_pair = follows[:, stretch, :, None] & is_gold[:, 1:][:, stretch, None]
        return is_gold_pair.to(state.dtype).sub_(posterior.pair_marginals(stretch))

    errors = is_gold.to(state.dtype) - posterior.marginals()
    return _gradients(chain, posterior, errors, pair_errors, weights, pair_rank)


def expectation(
    chain: Potentials, state: Tensor, tag_costs: Tensor, pair_costs: Tensor | None
) -> Tensor:
    return ReversedChain(chain, state).expectation(tag_costs, pair_costs)


def covariances(
    chain: Potentials, state: Tensor, tag_costs: Tensor, pair_costs: Tensor | None, weights: Tensor
) -> tuple[Tensor, ...]:
    posterior = ReversedChain(chain, state)
    of_tags, of_pairs = posterior.covariances(tag_costs, pair_costs)
    gradients = _gradients(chain, posterior, of_tags, of_pairs, weights, chain.transitions.dim())
    return posterior.expectation(tag_costs, pair_costs), *gradients


def sample(chain: Potentials, state: Tensor, uniforms: Tensor) -> Tensor:
    return inference.paths_for(chain, uniforms)


def _gradients(
    chain: Potentials,
    posterior: ReversedChain,
    of_tags: Tensor,
    of_pairs: OfPairs,
    weights: Tensor,
    pair_rank: int,
) -> tuple[Tensor, ...]:
    """The four gradients, from each sequence's derivatives for its tags and its pairs of tags."""
    batch, _, tags = of_tags.shape
    weights = weights[:, None, None]
    emissions = weights * of_tags
    start, end = (torch.where(x[..., None], emissions, 0.0).sum((0, 1)) for x in chain.edges())
    parts = map(of_pairs, posterior.stretches())
    if pair_rank == 0:
        transitions = start.new_empty(0)
    elif pair_rank == 2:
        totals = sum((part.sum(1) for part in parts), of_tags.new_zeros(batch, tags, tags))
        transitions = (weights * totals).sum(0)
    else:
        weighted = [weights[..., None] * part for part in parts]
        transitions = torch.cat([of_tags.new_zeros(batch, 0, tags, tags), *weighted], 1)
    return emissions, transitions, start, end
