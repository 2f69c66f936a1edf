"""`Chain`'s computations through the operators, for devices with kernels and for compilers."""

import torch
from torch import Tensor

from chaintag.crf.backends import operators
from chaintag.crf.potentials import Potentials


def _state(chain: Potentials) -> Tensor:
    with torch.no_grad():
        state: Tensor = operators.forward(chain, tags=None, strict=False)[1]
    return state


def _marginals(chain: Potentials, pair_rank: int) -> tuple[Tensor, ...]:
    """The gradients of log Z, which are the marginals of tags, pairs, first tags and last tags."""
    ones = chain.emissions.new_ones(chain.emissions.shape[0])
    return tuple(
        operators.backward(chain, tags=None, state=_state(chain), weights=ones, pair_rank=pair_rank)
    )


def log_partition(chain: Potentials) -> Tensor:
    values: Tensor = operators.forward(chain, tags=None, strict=False)[0]
    return values


def log_prob(chain: Potentials, tags: Tensor, strict: bool) -> Tensor:
    values: Tensor = operators.forward(chain, tags=tags, strict=strict)[0]
    return values


def marginals(chain: Potentials) -> Tensor:
    return _marginals(chain, pair_rank=0)[0]


def pair_marginals(chain: Potentials) -> Tensor:
    return _marginals(chain, pair_rank=4)[1]


def expectation(chain: Potentials, tag_costs: Tensor, pair_costs: Tensor | None) -> Tensor:
    values: Tensor = operators.expectation(
        chain, state=_state(chain), tag_costs=tag_costs, pair_costs=pair_costs
    )
    return values


def best(chain: Potentials) -> tuple[Tensor, Tensor]:
    # Entering no_grad() a second time would slow `CRF.decode` by several per cent.
    paths, scores = operators.best(chain.detached() if torch.is_grad_enabled() else chain)
    return paths, scores


def top_k(chain: Potentials, k: int) -> tuple[Tensor, Tensor]:
    with torch.no_grad():
        paths, scores = operators.top_k(chain, k=k)
    return paths, scores


def sample(chain: Potentials, n: int, generator: torch.Generator | None) -> Tensor:
    batch, time, _ = chain.emissions.shape
    uniforms = chain.emissions.new_empty(batch, n, time).uniform_(generator=generator)
    with torch.no_grad():
        paths: Tensor = operators.sample(chain, state=_state(chain), uniforms=uniforms)
    return paths
