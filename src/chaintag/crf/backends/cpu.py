"""The CPU's backend: the native kernels, on tensors. `devices.DeviceKernels` describes each."""

from typing import Any

import torch
from torch import Tensor, from_numpy

from chaintag.crf.potentials import Potentials
from chaintag.kernels import ChainKernel, chain_kernel
from chaintag.kernels.chain import Floats, Gradients


def state_shape(emissions: Tensor) -> tuple[int, ...]:
    batch, time, tags = emissions.shape
    return batch, time, 2, (tags + 15) // 16 * 16


def forward(chain: Potentials, tags: Tensor | None, strict: bool) -> tuple[Tensor, Tensor]:
    values, state = kernel_for(chain, tags).forward(strict)
    return from_numpy(values), from_numpy(state)


def backward(
    chain: Potentials, tags: Tensor | None, state: Tensor, weights: Tensor, pair_rank: int
) -> tuple[Tensor, ...]:
    # The gradient of a sum is an expanded tensor, which NumPy copies faster than PyTorch does.
    contiguous = _array(weights).copy()
    return _tensors(kernel_for(chain, tags).backward(state.numpy(), contiguous, pair_rank))


def expectation(
    chain: Potentials, state: Tensor, tag_costs: Tensor | None, pair_costs: Tensor | None
) -> Tensor:
    assert tag_costs is not None
    pairs = None if pair_costs is None else _array(pair_costs)
    return from_numpy(kernel_for(chain).expectation(state.numpy(), _array(tag_costs), pairs))


def covariances(
    chain: Potentials,
    state: Tensor,
    tag_costs: Tensor | None,
    pair_costs: Tensor | None,
    weights: Tensor,
) -> tuple[Tensor, ...]:
    assert tag_costs is not None
    pairs = None if pair_costs is None else _array(pair_costs)
    kernel = kernel_for(chain)
    mean, gradients = kernel.covariances(state.numpy(), _array(tag_costs), pairs, _array(weights))
    return from_numpy(mean), *_tensors(gradients)


def best(chain: Potentials) -> tuple[Tensor, Tensor]:
    paths, scores = kernel_for(chain).best()
    return from_numpy(paths), from_numpy(scores)


def top_k(chain: Potentials, k: int) -> tuple[Tensor, Tensor]:
    paths, scores = kernel_for(chain).top_k(k)
    return from_numpy(paths), from_numpy(scores)


def sample(chain: Potentials, state: Tensor, uniforms: Tensor) -> Tensor:
    return from_numpy(kernel_for(chain).sample(state.numpy(), uniforms.numpy()))


def kernel_for(chain: tuple[Any, ...], tags: Tensor | None = None) -> ChainKernel:
    """The native kernel for the fields of `Potentials`."""
    emissions, transitions, start, end, mask = chain
    return chain_kernel(
        emissions.numpy(),
        transitions.numpy(),
        start.numpy(),
        end.numpy(),
        None if mask is None else mask.numpy(),
        None if tags is None else tags.numpy(),
        torch.get_num_threads(),
    )


def _array(tensor: Tensor) -> Floats:
    """The values of a cost or a gradient, which may be a lazy negation or on another device."""
    return tensor.numpy(force=True)


def _tensors(gradients: Gradients) -> tuple[Tensor, ...]:
    emissions, transitions, start, end = gradients
    # An operator cannot return None.
    pairs = from_numpy(start[:0].copy() if transitions is None else transitions)
    return from_numpy(emissions), pairs, from_numpy(start), from_numpy(end)
