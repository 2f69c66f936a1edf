"""The native kernels as operators, with their derivatives.

Each takes the five fields of `Potentials` first. The derivative of `forward` is `backward`; those
of `backward` and `expectation` are `covariances`; and that of `covariances` raises.
"""

from typing import Any

import torch
from torch import Tensor, from_numpy

from chaintag.crf.backends.pytorch.kernels import empty_state
from chaintag.crf.backends.registration import Operator, is_traced
from chaintag.crf.potentials import Potentials
from chaintag.kernels import ChainKernel, chain_kernel
from chaintag.kernels.chain import Gradients

_CHAIN = "Tensor emissions, Tensor transitions, Tensor start, Tensor end, Tensor? mask"
_COSTS = "Tensor state, Tensor tag_costs, Tensor? pair_costs"
_FOUR = "Tensor, Tensor, Tensor, Tensor"


def _array(tensor: Tensor | None) -> Any:
    return None if tensor is None else tensor.numpy(force=True)


def _kernel(
    emissions: Tensor,
    transitions: Tensor,
    start: Tensor,
    end: Tensor,
    mask: Tensor | None,
    tags: Tensor | None = None,
) -> ChainKernel:
    return chain_kernel(
        emissions.numpy(),
        transitions.numpy(),
        start.numpy(),
        end.numpy(),
        None if mask is None else mask.numpy(),
        None if tags is None else tags.numpy(),
        torch.get_num_threads(),
    )


def _tensors(gradients: Gradients) -> tuple[Tensor, ...]:
    emissions, transitions, start, end = gradients
    # An operator cannot return None.
    pairs = from_numpy(start[:0].copy() if transitions is None else transitions)
    return from_numpy(emissions), pairs, from_numpy(start), from_numpy(end)


def _fake_gradients(emissions: Tensor, pair_rank: int) -> tuple[Tensor, ...]:
    batch, time, tags = emissions.shape
    pairs = {0: (0,), 2: (tags, tags), 4: (batch, torch.sym_max(time - 1, 0), tags, tags)}
    shapes = (emissions.shape, pairs[pair_rank], (tags,), (tags,))
    return tuple(emissions.new_empty(shape) for shape in shapes)


def _fake_paths(emissions: Tensor, *counts: int) -> tuple[Tensor, Tensor]:
    batch, time, _ = emissions.shape
    paths = emissions.new_empty(batch, *counts, time, dtype=torch.long)
    return paths, emissions.new_empty(batch, *counts)


def _forward(*args: Any) -> tuple[Tensor, Tensor]:
    values, state = _kernel(*args[:6]).forward(args[6])
    return from_numpy(values), from_numpy(state)


def _fake_forward(emissions: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return emissions.new_empty(emissions.shape[0]), empty_state(emissions)


def _save_forward(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(*inputs[:6], output[1])
    ctx.mark_non_differentiable(output[1])
    ctx.set_materialize_grads(False)


def _forward_derivative(ctx: Any, weights: Tensor | None, _: None) -> tuple[Tensor | None, ...]:
    if weights is None:
        return (None,) * 7
    saved = ctx.saved_tensors
    pair_rank = saved[1].dim() if ctx.needs_input_grad[1] else 0
    plain = weights.is_cpu and not (torch.is_grad_enabled() or is_traced())
    run = backward.compute if plain else backward
    emissions, transitions, start, end = run(*saved, weights, pair_rank)
    return emissions, transitions if pair_rank else None, start, end, None, None, None


forward = Operator(
    f"forward({_CHAIN}, Tensor? tags, bool strict) -> (Tensor, Tensor)",
    _forward,
    _fake_forward,
    save=_save_forward,
    derivative=_forward_derivative,
)


def _backward(*args: Any) -> tuple[Tensor, ...]:
    state, weights, pair_rank = args[6:]
    kernel = _kernel(*args[:6])
    return _tensors(kernel.backward(state.numpy(), _array(weights.contiguous()), pair_rank))


def _save_backward(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    ctx.save_for_backward(*inputs[:8])
    ctx.pair_rank = inputs[8]


def _backward_derivative(ctx: Any, *directions: Tensor) -> tuple[Tensor | None, ...]:
    """`backward` is weights * E[features], or weights * (the path's features - E[features]).

    Taken in some direction, the features are a cost; its expectation's gradient is a covariance.
    """
    *fields, tags, state, weights = ctx.saved_tensors
    chain = Potentials(*fields) if tags is None else Potentials(*fields).skipping(tags)
    costs = Potentials(directions[0], directions[1], directions[2], directions[3], chain.mask)
    pair_costs = costs.transitions if ctx.pair_rank else None
    signed = weights if tags is None else -weights
    mean, *gradients = covariances(*chain, state, costs.tag_scores(), pair_costs, signed)
    if tags is not None:
        if pair_costs is None:
            costs = costs._replace(transitions=torch.zeros_like(chain.transitions))
        mean = costs.step_scores(tags).sum(1) - mean
    return (*gradients, None, None, None, mean, None)


backward = Operator(
    f"backward({_CHAIN}, Tensor? tags, Tensor state, Tensor weights, int pair_rank) -> ({_FOUR})",
    _backward,
    lambda emissions, *rest: _fake_gradients(emissions, rest[-1]),
    save=_save_backward,
    derivative=_backward_derivative,
)


def _expectation(*args: Any) -> Tensor:
    return from_numpy(_kernel(*args[:5]).expectation(*map(_array, args[5:])))


def _expectation_derivative(ctx: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
    *chain, state, tag_costs, pair_costs = ctx.saved_tensors
    potentials: list[Tensor | None] = [None] * 4
    by_tag = by_pair = None
    if any(ctx.needs_input_grad[:4]):
        _, *potentials = covariances(*chain, state, tag_costs, pair_costs, weights)
    if any(ctx.needs_input_grad[6:]):
        pair_rank = 0 if pair_costs is None else pair_costs.dim()
        by_tag, pairs, _, _ = backward(*chain, None, state, weights, pair_rank)
        by_pair = pairs if pair_rank else None
    return (*potentials, None, None, by_tag, by_pair)


expectation = Operator(
    f"expectation({_CHAIN}, {_COSTS}) -> Tensor",
    _expectation,
    lambda emissions, *_: emissions.new_empty(emissions.shape[0]),
    save=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
    derivative=_expectation_derivative,
)


def _covariances(*args: Any) -> tuple[Tensor, ...]:
    mean, gradients = _kernel(*args[:5]).covariances(*map(_array, args[5:]))
    return from_numpy(mean), *_tensors(gradients)


def _not_implemented(*_: Any) -> None:
    raise NotImplementedError(
        "the native core has two derivatives of log_partition and log_prob, and one of marginals, "
        "entropy and expectations. For higher ones use torch.func, which takes the PyTorch path."
    )


covariances = Operator(
    f"covariances({_CHAIN}, {_COSTS}, Tensor weights) -> (Tensor, {_FOUR})",
    _covariances,
    lambda emissions, transitions, *_: (
        emissions.new_empty(emissions.shape[0]),
        *_fake_gradients(emissions, transitions.dim()),
    ),
    save=lambda ctx, inputs, output: None,
    derivative=_not_implemented,
)

best = Operator(
    f"best({_CHAIN}) -> (Tensor, Tensor)",
    lambda *chain: tuple(map(from_numpy, _kernel(*chain).best())),
    lambda emissions, *_: _fake_paths(emissions),
)

top_k = Operator(
    f"top_k({_CHAIN}, SymInt k) -> (Tensor, Tensor)",
    lambda *args: tuple(map(from_numpy, _kernel(*args[:5]).top_k(args[5]))),
    lambda emissions, *rest: _fake_paths(emissions, rest[-1]),
)

sample = Operator(
    f"sample({_CHAIN}, Tensor state, Tensor uniforms) -> Tensor",
    lambda *args: from_numpy(_kernel(*args[:5]).sample(*map(_array, args[5:]))),
    lambda emissions, *rest: _fake_paths(emissions, rest[-1].shape[1])[0],
)
