"""Launches the Triton programs. `devices.DeviceKernels` describes each function.

Each of `forward`, `backward` and `best` is one program, and the rarer kernels are the plain ones,
which share their state. A program never raises: it gives a fault a value that is not finite.
"""

from typing import Any

import torch
import triton
from torch import Tensor

from chaintag.crf.backends.pytorch.inference import gold_scores, refuse_invalid_scores
from chaintag.crf.backends.pytorch.kernels import covariances as covariances
from chaintag.crf.backends.pytorch.kernels import expectation as expectation
from chaintag.crf.backends.pytorch.kernels import sample as sample
from chaintag.crf.backends.pytorch.kernels import state_shape as state_shape
from chaintag.crf.backends.pytorch.kernels import top_k as top_k
from chaintag.crf.backends.triton import programs
from chaintag.crf.potentials import Potentials
from chaintag.crf.torch_internals import has_values

# The most transitions that an instance holds in registers at once.
TILE = 4096


def forward(chain: Potentials, tags: Tensor | None, strict: bool) -> tuple[Tensor, Tensor]:
    emissions = chain.emissions
    values, state = emissions.new_empty(len(emissions)), emissions.new_empty(emissions.shape)
    inputs = _contiguous(chain.transitions, chain.start, chain.end, chain.mask, tags)
    tensors = emissions, *inputs, values, state
    _launch(programs.forward, chain, *tensors, emissions.shape[1], *emissions.stride())
    if tags is not None and has_values(values) and not values.cpu().isfinite().all():
        gold_scores(chain.skipping(tags), tags, strict)  # raises if a tag is the cause
    return values, state


def backward(
    chain: Potentials, tags: Tensor | None, state: Tensor, weights: Tensor, pair_rank: int
) -> tuple[Tensor, ...]:
    batch, time, count = state.shape
    matrices = {0: (0,), 2: (batch,), 4: (batch, max(time - 1, 0))}[pair_rank]
    emissions, edges = state.new_empty(state.shape), state.new_empty(2, batch, count)
    pairs = state.new_zeros(*matrices, count, count)
    inputs = _contiguous(chain.transitions, chain.end, chain.mask, tags, state)
    tensors = *inputs, weights, emissions, pairs, edges
    _launch(programs.backward, chain, *tensors, time, weights.stride(0), PAIR_RANK=pair_rank)
    # Adding over the batch here, and not by atomics, gives the same bits in every run.
    if pair_rank != 4:
        pairs = pairs.sum(0) if pair_rank else pairs.flatten()
    return emissions, pairs, edges[0].sum(0), edges[1].sum(0)


def best(chain: Potentials) -> tuple[Tensor, Tensor]:
    emissions = chain.emissions
    paths = emissions.new_empty(emissions.shape[:2], dtype=torch.long)
    scores = emissions.new_empty(len(emissions))
    pointers = emissions.new_empty(emissions.shape, dtype=torch.int32)
    inputs = _contiguous(chain.transitions, chain.start, chain.end, chain.mask)
    tensors = emissions, *inputs, paths, scores, pointers
    _launch(programs.viterbi, chain, *tensors, emissions.shape[1], *emissions.stride())
    refuse_invalid_scores(scores)
    return paths, scores


def _launch(program: Any, chain: Potentials, *arguments: Any, **constants: int) -> None:
    """Runs an instance of the program for each sequence, on the chain's own GPU."""
    batch, _, tags = chain.emissions.shape
    width = max(triton.next_power_of_2(tags), 16)
    columns = max(min(width, TILE // width), 1)
    sizes = {"TAGS": tags, "WIDTH": width, "COLUMNS": columns, "RANK": chain.transitions.dim()}
    warps = min(max(width * columns // 512, 1), 8)  # of 32 threads, each with 16 cells of a tile
    with torch.cuda.device_of(chain.emissions):
        program[(batch,)](*arguments, **sizes, **constants, num_warps=warps, enable_fp_fusion=False)


def _contiguous(*tensors: Tensor | None) -> list[Tensor | None]:
    return [None if tensor is None else tensor.contiguous() for tensor in tensors]
