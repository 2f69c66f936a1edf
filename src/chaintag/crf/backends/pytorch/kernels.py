"""The kernels of a device that has no others. `devices.DeviceKernels` describes each function.

Only compiled graphs call these. A compiler that traced `inference` itself would unroll its loops,
and compile again for every new length.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from chaintag.crf.backends.pytorch import inference
from chaintag.crf.backends.pytorch.inference import best as best
from chaintag.crf.backends.pytorch.inference import top_k as top_k
from chaintag.crf.potentials import Potentials


def state_shape(emissions: Tensor) -> tuple[int, ...]:
    """Empty, since each kernel here runs the forward pass again."""
    return (0,)


def forward(chain: Potentials, tags: Tensor | None, strict: bool) -> tuple[Tensor, Tensor]:
    return _values(chain, tags, strict), chain.emissions.new_empty(state_shape(chain.emissions))


def backward(
    chain: Potentials, tags: Tensor | None, state: Tensor, weights: Tensor, pair_rank: int
) -> tuple[Tensor, ...]:
    if pair_rank == 4 and chain.transitions.dim() == 2:
        pairs = chain.transitions.expand(*chain.emissions[:, 1:].shape, -1)
        chain = chain._replace(transitions=pairs)
    _, emissions, pairs, start, end = _gradients(lambda c: _values(c, tags, False), chain, weights)
    return emissions, pairs if pair_rank else start.new_empty(0), start, end


def expectation(
    chain: Potentials, state: Tensor, tag_costs: Tensor, pair_costs: Tensor | None
) -> Tensor:
    return inference.expectation(chain, tag_costs, pair_costs)


def covariances(
    chain: Potentials, state: Tensor, tag_costs: Tensor, pair_costs: Tensor | None, weights: Tensor
) -> tuple[Tensor, ...]:
    return _gradients(lambda c: inference.expectation(c, tag_costs, pair_costs), chain, weights)


def sample(chain: Potentials, state: Tensor, uniforms: Tensor) -> Tensor:
    return inference.sample(chain, uniforms.shape[1], None)


def _values(chain: Potentials, tags: Tensor | None, strict: bool) -> Tensor:
    if tags is None:
        return inference.log_partition(chain)
    return inference.log_prob(chain, tags, strict)


def _gradients(
    function: Callable[[Potentials], Tensor], chain: Potentials, weights: Tensor
) -> tuple[Tensor, ...]:
    """The function's values, and then the gradients of their weighted sum."""

    def of_scores(emissions: Tensor, transitions: Tensor, start: Tensor, end: Tensor) -> Tensor:
        return function(Potentials(emissions, transitions, start, end, chain.mask))

    values, pull_back, *_ = torch.func.vjp(of_scores, *chain.scores())
    return values, *pull_back(weights)
