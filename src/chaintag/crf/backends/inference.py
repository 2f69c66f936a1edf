"""`Chain`'s computations through the operators, for devices with kernels and for compilers."""

from typing import Any

import torch
from torch import Tensor, from_numpy

from chaintag.crf.backends import cpu, operators
from chaintag.crf.backends.devices import backend_for
from chaintag.crf.potentials import Potentials
from chaintag.crf.torch_internals import has_values, is_traced, plain_apply


def is_native(emissions: Tensor) -> bool:
    """Whether the C++ kernels are the backend of these emissions."""
    return backend_for(emissions) is cpu


def _state(chain: Potentials) -> Tensor:
    """What the forward kernel leaves for the others: the alphas, in the backend's own form."""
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


def summed_log_prob(chain: Potentials, tags: Tensor) -> Tensor:
    emissions, transitions, _, _, _ = chain
    if (
        not is_traced()
        and is_native(emissions)
        and torch.is_grad_enabled()
        and (emissions.requires_grad or transitions.requires_grad)
        and transitions.dim() == 2
    ):
        total: Tensor = _summed_on_cpu(*chain, tags)
        return total
    return log_prob(chain, tags, strict=True).sum()


def marginals(chain: Potentials) -> Tensor:
    return _marginals(chain, pair_rank=0)[0]


def pair_marginals(chain: Potentials) -> Tensor:
    return _marginals(chain, pair_rank=4)[1]


def expectation(chain: Potentials, tag_costs: Tensor | None, pair_costs: Tensor | None) -> Tensor:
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


class _SummedOnCpu(torch.autograd.Function):
    """The sum of log P(tags), whose gradient comes from the same native call.

    It takes the fields of `Potentials`, and then the tags. Most training asks nothing else of a
    chain, and at small shapes each further call or node of the graph costs as much as the sums.
    """

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        total, ctx.of_loss = cpu.kernel_for(inputs[:-1], inputs[-1]).likelihood(True)
        ctx.save_for_backward(*inputs)
        return from_numpy(total)

    @staticmethod
    def backward(ctx: Any, weight: Tensor) -> tuple[Tensor | None, ...]:
        *scores, tags = ctx.saved_tensors
        if torch.is_grad_enabled() or not has_values(weight):
            return *_recomputed(Potentials(*scores), tags, weight), None, None
        # Autograd takes the arrays over, so a second backward pass computes them again.
        of_loss = ctx.of_loss or cpu.kernel_for(tuple(scores), tags).likelihood(False)[1]
        ctx.of_loss = None
        gradients = tuple(map(from_numpy, of_loss))
        if (factor := -weight.item()) != 1:
            for gradient in gradients:
                gradient.mul_(factor)
        return *gradients, None, None


def _recomputed(chain: Potentials, tags: Tensor, weight: Tensor) -> tuple[Tensor, ...]:
    """The same gradients from the operators, which have derivatives of their own."""
    with torch.no_grad():
        state = operators.forward(chain, tags=tags, strict=False)[1]
    weights = weight.expand(len(tags))
    return tuple(operators.backward(chain, tags=tags, state=state, weights=weights, pair_rank=2))


_summed_on_cpu = plain_apply(_SummedOnCpu)
