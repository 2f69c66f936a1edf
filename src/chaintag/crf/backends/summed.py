"""A batch's summed log-likelihood on the CPU, whose gradient comes from the same native call.

Most training asks nothing else of a chain, and at small shapes every further call and every node of
the graph costs as much as the arithmetic.
"""

from typing import Any

import torch
from torch import Tensor, from_numpy

from chaintag.crf.backends import cpu, operators
from chaintag.crf.backends.devices import backend_for
from chaintag.crf.backends.private import has_values, is_traced, plain_apply
from chaintag.crf.potentials import Potentials


def applies(chain: Potentials) -> bool:
    """Whether this is an eager call on the CPU, with shared transitions, that wants a gradient."""
    emissions, transitions, _, _, _ = chain
    return (
        backend_for(emissions) is cpu
        and not is_traced()
        and torch.is_grad_enabled()
        and (emissions.requires_grad or transitions.requires_grad)
        and transitions.dim() == 2
    )


class SummedLogProb(torch.autograd.Function):
    """The sum of log P(tags). It takes the fields of `Potentials`, and then the tags."""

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


summed_log_prob = plain_apply(SummedLogProb)
