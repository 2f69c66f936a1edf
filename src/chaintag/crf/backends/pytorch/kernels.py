"""The operators on other devices, in terms of the PyTorch backend.

Only a compiler calls these. Traced through, that backend's loops would fix the length, and every
new length would compile anew.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from chaintag.crf.backends.pytorch import inference as portable
from chaintag.crf.potentials import Potentials


def empty_state(emissions: Tensor) -> Tensor:
    """Shaped as the native core's. Nothing here reads it."""
    batch, time, tags = emissions.shape
    return emissions.new_empty(batch, time, 2, (tags + 15) // 16 * 16)


def _values(chain: Potentials, tags: Tensor | None, strict: bool) -> Tensor:
    return portable.log_partition(chain) if tags is None else portable.log_prob(chain, tags, strict)


def _gradients(
    function: Callable[[Potentials], Tensor], chain: Potentials, weights: Tensor
) -> tuple[Tensor, ...]:
    """The function's values, and the gradient of their weighted sum."""
    result = torch.func.vjp(
        lambda a, b, c, d: function(Potentials(a, b, c, d, chain.mask)), *chain[:4]
    )
    return result[0], *result[1](weights)


def forward(*args: Any) -> tuple[Tensor, Tensor]:
    return _values(Potentials(*args[:5]), *args[5:]), empty_state(args[0])


def backward(*args: Any) -> tuple[Tensor, ...]:
    chain, (tags, _, weights, pair_rank) = Potentials(*args[:5]), args[5:]
    if pair_rank == 4 and chain.transitions.dim() == 2:
        pairs = chain.transitions.expand(*chain.emissions[:, 1:].shape, -1)
        chain = chain._replace(transitions=pairs)
    _, emissions, pairs, start, end = _gradients(lambda c: _values(c, tags, False), chain, weights)
    return emissions, pairs if pair_rank else start.new_empty(0), start, end


def expectation(*args: Any) -> Tensor:
    return portable.expectation(Potentials(*args[:5]), *args[6:])


def covariances(*args: Any) -> tuple[Tensor, ...]:
    return _gradients(lambda c: portable.expectation(c, *args[6:8]), Potentials(*args[:5]), args[8])


def best(*args: Any) -> tuple[Tensor, Tensor]:
    return portable.best(Potentials(*args))


def top_k(*args: Any) -> tuple[Tensor, Tensor]:
    return portable.top_k(Potentials(*args[:5]), args[5])


def sample(*args: Any) -> Tensor:
    return portable.sample(Potentials(*args[:5]), args[6].shape[1], None)
