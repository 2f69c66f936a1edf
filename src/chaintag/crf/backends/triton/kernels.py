"""Launches the Triton programs. `devices.DeviceKernels` describes each function.

At usual sizes the host takes longer than the programs do, so each function launches and allocates
as little as it can. A program never raises: it gives a fault a value that is not finite.
"""

from functools import cache
from typing import Any

import torch
from torch import Tensor

from chaintag.crf.backends.pytorch.inference import gold_scores, refuse_invalid_scores
from chaintag.crf.backends.pytorch.kernels import state_shape as state_shape
from chaintag.crf.backends.triton import LaunchError, likelihood, moments, paths
from chaintag.crf.potentials import FORBIDDEN, Potentials
from chaintag.crf.torch_internals import has_values

# Up to this many tags, an instance holds all the transitions in registers, as one tile.
TILE_TAGS = 64


def forward(chain: Potentials, tags: Tensor | None, strict: bool) -> tuple[Tensor, Tensor]:
    emissions = chain.emissions
    batch, time, _ = emissions.shape
    inputs = emissions, *_contiguous(*chain[1:], tags)
    sizes = time, *emissions.stride()
    values, state = emissions.new_empty(batch), emissions.new_empty(emissions.shape)
    if tags is not None and has_values(tags):
        # The tags are checked first, so the host does not wait for the recurrence.
        _launch(likelihood.find_bad_tags, chain, *inputs, values, *sizes)
        if any(values.tolist()):
            gold_scores(chain.skipping(tags), tags, strict)  # raises, and names the place
    _launch(likelihood.forward, chain, *inputs, *_factors(chain), values, state, *sizes)
    return values, state


def backward(
    chain: Potentials, tags: Tensor | None, state: Tensor, weights: Tensor, pair_rank: int
) -> tuple[Tensor, ...]:
    inputs = _contiguous(chain.transitions, chain.end, chain.mask, tags, state)
    factors = None if pair_rank == 4 else _factors(chain)[0]
    ratios = None if factors is None else state.new_zeros(state.shape)
    products = factors, None if factors is None else factors.T.contiguous(), ratios
    room = _room_for_gradients(state, pair_rank)
    arguments = *inputs, weights, *products, *room, state.shape[1], weights.stride(0)
    _launch(likelihood.backward, chain, *arguments, PAIR_RANK=pair_rank)
    emissions, transitions, start, end = _summed(*room)
    if factors is not None and ratios is not None and pair_rank:
        # PyTorch may be set to round a product of float32 to ten bits, but not one of float64.
        before = state.double().exp() * weights[:, None, None]
        pairs = factors * (before.flatten(0, 1).T @ ratios.double().flatten(0, 1))
        transitions.add_(pairs, alpha=1 if tags is None else -1)
    return emissions, transitions, start, end


def expectation(
    chain: Potentials, state: Tensor, tag_costs: Tensor | None, pair_costs: Tensor | None
) -> Tensor:
    inputs = _contiguous(chain.transitions, chain.end, chain.mask, state, tag_costs, pair_costs)
    values = state.new_empty(state.shape[0])
    rank = 0 if pair_costs is None else pair_costs.dim()
    _launch(moments.expectation, chain, *inputs, values, None, state.shape[1], COST_RANK=rank)
    return values


def covariances(
    chain: Potentials,
    state: Tensor,
    tag_costs: Tensor | None,
    pair_costs: Tensor | None,
    weights: Tensor,
) -> tuple[Tensor, ...]:
    inputs = _contiguous(chain.transitions, chain.end, chain.mask, state, tag_costs, pair_costs)
    values = state.new_empty(state.shape[0])
    pasts = state.new_empty(state.shape, dtype=torch.float64)
    room = _room_for_gradients(state, chain.transitions.dim())
    arguments = *inputs, values, pasts, weights, *room, state.shape[1], weights.stride(0)
    rank = 0 if pair_costs is None else pair_costs.dim()
    _launch(moments.covariances, chain, *arguments, COST_RANK=rank)
    return values, *_summed(*room)


def best(chain: Potentials) -> tuple[Tensor, Tensor]:
    emissions = chain.emissions
    batch, time, _ = emissions.shape
    tags, scores = emissions.new_empty(batch, time, dtype=torch.long), emissions.new_empty(batch)
    pointers = emissions.new_empty(emissions.shape, dtype=torch.int32)
    tensors = emissions, *_contiguous(*chain[1:]), tags, scores, pointers
    _launch(paths.viterbi, chain, *tensors, time, *emissions.stride())
    refuse_invalid_scores(scores)
    return tags, scores


def top_k(chain: Potentials, k: int) -> tuple[Tensor, Tensor]:
    emissions = chain.emissions
    batch, time, count = emissions.shape
    tags = emissions.new_empty(batch, k, time, dtype=torch.long)
    scores = emissions.new_empty(batch, k)
    lists = emissions.new_empty(batch, 2, count, k, dtype=torch.float64)
    pointers = emissions.new_empty(batch, time + 1, count, k, dtype=torch.int32)
    tensors = emissions, *_contiguous(*chain[1:]), tags, scores, lists, pointers
    _launch(paths.top_k, chain, *tensors, k, time, *emissions.stride())
    refuse_invalid_scores(scores[:, 0])
    return tags, scores


def sample(chain: Potentials, state: Tensor, uniforms: Tensor) -> Tensor:
    batch, count, time = uniforms.shape
    tags, scores = state.new_empty(uniforms.shape, dtype=torch.long), state.new_empty(batch)
    inputs = _contiguous(chain.transitions, chain.end, chain.mask, state, uniforms)
    _launch(paths.sample, chain, *inputs, tags, scores, count, time)
    refuse_invalid_scores(scores)
    return tags


def _factors(chain: Potentials) -> tuple[Tensor, Tensor] | tuple[None, None]:
    """exp(transitions - peaks), and each column's peak, where steps are to be matrix products."""
    transitions = chain.transitions
    if transitions.dim() == 4 or transitions.shape[0] <= TILE_TAGS:
        return None, None
    peaks = transitions.amax(0)
    return (transitions - peaks.masked_fill(peaks == FORBIDDEN, 0)).exp_().contiguous(), peaks


def _room_for_gradients(state: Tensor, pair_rank: int) -> tuple[Tensor, Tensor | None, Tensor]:
    """A program's `of_emissions`, `of_pairs` and `sums`."""
    batch, time, tags = state.shape
    pairs = state.new_zeros(batch, max(time - 1, 0), tags, tags) if pair_rank == 4 else None
    new = state.new_zeros if pair_rank == 2 and tags > TILE_TAGS else state.new_empty
    return state.new_empty(state.shape), pairs, new(batch, 2 + tags if pair_rank == 2 else 2, tags)


def _summed(emissions: Tensor, pairs: Tensor | None, sums: Tensor) -> tuple[Tensor, ...]:
    """The gradients of the emissions, transitions, start and end, from what a program wrote."""
    # Adding over the batch here, and not by atomics, gives the same bits in every run.
    rows = sums.sum(0)
    if pairs is None:
        pairs = rows[2:] if rows.shape[0] > 2 else rows.new_empty(0)
    return emissions, pairs, rows[0], rows[1]


def _launch(program: Any, chain: Potentials, *arguments: Any, **constants: int) -> None:
    """Runs an instance of the program for each sequence, on the chain's own GPU."""
    batch, _, tags = chain.emissions.shape
    try:
        with torch.cuda.device_of(chain.emissions):
            program[(batch,)](*arguments, **_options(tags, chain.transitions.dim()), **constants)
    except Exception as error:  # Triton's compilers and its driver share no class of error.
        raise LaunchError(error) from error


@cache
def _options(tags: int, rank: int) -> dict[str, int]:
    width = max(1 << (tags - 1).bit_length(), 16)
    columns = max(min(width, TILE_TAGS**2 // width), 1)
    warps = min(max(width * columns // 512, 1), 8)  # of 32 threads, each with 16 cells of a tile
    sizes = {"TAGS": tags, "WIDTH": width, "COLUMNS": columns, "RANK": rank}
    return sizes | {"num_warps": warps, "enable_fp_fusion": False}


def _contiguous(*tensors: Tensor | None) -> list[Tensor | None]:
    return [None if tensor is None else tensor.contiguous() for tensor in tensors]
