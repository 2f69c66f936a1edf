"""The kernels as PyTorch operators, with their derivatives. `devices.DeviceKernels` describes each.

The derivative of `forward` is `backward`; those of `backward` and `expectation` are `covariances`;
and all higher ones are autograd's, through plain PyTorch.
"""

from typing import Any

import torch
from torch import Tensor

from chaintag.crf.backends.devices import backend_for
from chaintag.crf.backends.pytorch import inference as plain_inference
from chaintag.crf.backends.registration import Operator, split_chain
from chaintag.crf.potentials import Potentials

Gradients = dict[str, Tensor | None]

_SCORES = ("emissions", "transitions", "start", "end")
_COSTS = {"state": "Tensor", "tag_costs": "Tensor?", "pair_costs": "Tensor?"}


def _fake_values(chain: Potentials, *_: Any) -> Tensor:
    return chain.emissions.new_empty(chain.emissions.shape[0])


def _fake_state(chain: Potentials) -> Tensor:
    emissions = chain.emissions
    return emissions.new_empty(backend_for(emissions).state_shape(emissions))


def _fake_gradients(chain: Potentials, pair_rank: int) -> tuple[Tensor, ...]:
    batch, time, tags = chain.emissions.shape
    pairs = {0: (0,), 2: (tags, tags), 4: (batch, torch.sym_max(time - 1, 0), tags, tags)}
    shapes = (chain.emissions.shape, pairs[pair_rank], (tags,), (tags,))
    return tuple(chain.emissions.new_empty(shape) for shape in shapes)


def _fake_paths(chain: Potentials, *counts: int) -> tuple[Tensor, Tensor]:
    batch, time, _ = chain.emissions.shape
    paths = chain.emissions.new_empty(batch, *counts, time, dtype=torch.long)
    return paths, chain.emissions.new_empty(batch, *counts)


def _save_forward(
    ctx: Any, result: tuple[Tensor, Tensor], chain: Potentials, tags: Tensor | None, strict: bool
) -> None:
    _, state = result
    ctx.save_for_backward(*chain, tags, state)
    ctx.mark_non_differentiable(state)
    ctx.set_materialize_grads(False)


def _forward_derivative(ctx: Any, weights: Tensor | None, _: None) -> Gradients:
    if weights is None:
        return {}
    chain, (tags, state) = split_chain(*ctx.saved_tensors)
    pair_rank = chain.transitions.dim() if forward.needs_gradient(ctx, "transitions") else 0
    emissions, pairs, start, end = backward(
        chain, tags=tags, state=state, weights=weights, pair_rank=pair_rank
    )
    transitions = pairs if pair_rank else None
    return {"emissions": emissions, "transitions": transitions, "start": start, "end": end}


forward = Operator(
    "forward",
    {"tags": "Tensor?", "strict": "bool"},
    returns=2,
    fake=lambda chain, tags, strict: (_fake_values(chain), _fake_state(chain)),
    save=_save_forward,
    derivative=_forward_derivative,
)


def _save_backward(
    ctx: Any,
    result: tuple[Tensor, ...],
    chain: Potentials,
    tags: Tensor | None,
    state: Tensor,
    weights: Tensor,
    pair_rank: int,
) -> None:
    ctx.save_for_backward(*chain, tags, state, weights)
    ctx.pair_rank = pair_rank


def _backward_derivative(
    ctx: Any, emissions: Tensor, transitions: Tensor, start: Tensor, end: Tensor
) -> Gradients:
    """`backward` is weights * E[features], or weights * (the path's features - E[features]).

    The incoming gradients give each feature a cost. The gradient of the expected cost is its
    covariance with the features.
    """
    chain, (tags, state, weights) = split_chain(*ctx.saved_tensors)
    if tags is not None:
        chain, weights = chain.skipping(tags), -weights
    costs = Potentials(emissions, transitions, start, end, chain.mask)
    pair_costs = transitions if ctx.pair_rank else None
    mean, *gradients = covariances(
        chain, state=state, tag_costs=costs.tag_scores(), pair_costs=pair_costs, weights=weights
    )
    if tags is not None:
        if pair_costs is None:
            costs = costs._replace(transitions=torch.zeros_like(chain.transitions))
        mean = costs.step_scores(tags).sum(1) - mean
    return dict(zip(_SCORES, gradients, strict=True), weights=mean)


backward = Operator(
    "backward",
    {"tags": "Tensor?", "state": "Tensor", "weights": "Tensor", "pair_rank": "int"},
    returns=4,
    fake=lambda chain, tags, state, weights, pair_rank: _fake_gradients(chain, pair_rank),
    save=_save_backward,
    derivative=_backward_derivative,
)


def _save_inputs(ctx: Any, result: Any, chain: Potentials, *arguments: Tensor | None) -> None:
    ctx.save_for_backward(*chain, *arguments)


def _expectation_derivative(ctx: Any, weights: Tensor) -> Gradients:
    chain, (state, tag_costs, pair_costs) = split_chain(*ctx.saved_tensors)
    gradients: Gradients = {}
    if any(expectation.needs_gradient(ctx, name) for name in _SCORES):
        _, *of_scores = covariances(
            chain, state=state, tag_costs=tag_costs, pair_costs=pair_costs, weights=weights
        )
        gradients.update(zip(_SCORES, of_scores, strict=True))
    if any(expectation.needs_gradient(ctx, name) for name in ("tag_costs", "pair_costs")):
        pair_rank = 0 if pair_costs is None else pair_costs.dim()
        marginals, pairs, _, _ = backward(
            chain, tags=None, state=state, weights=weights, pair_rank=pair_rank
        )
        gradients.update(tag_costs=marginals, pair_costs=pairs if pair_rank else None)
    return gradients


expectation = Operator(
    "expectation",
    _COSTS,
    returns=1,
    fake=_fake_values,
    save=_save_inputs,
    derivative=_expectation_derivative,
)


def _covariances_derivative(ctx: Any, *result_gradients: Tensor) -> Gradients:
    chain, (_, tag_costs, pair_costs, weights) = split_chain(*ctx.saved_tensors)
    inputs = dict(zip(_SCORES, chain.scores(), strict=True), weights=weights)
    for name, costs in zip(("tag_costs", "pair_costs"), (tag_costs, pair_costs), strict=True):
        if costs is not None:
            inputs[name] = costs

    def plain(given: dict[str, Tensor]) -> tuple[Tensor, ...]:
        emissions, transitions, start, end = (given[name] for name in _SCORES)
        scored = Potentials(emissions, transitions, start, end, chain.mask)
        costs = given.get("tag_costs"), given.get("pair_costs")
        return plain_inference.covariances(scored, *costs, given["weights"])

    gradients: Gradients = torch.func.vjp(plain, inputs)[1](result_gradients)[0]
    return gradients


covariances = Operator(
    "covariances",
    _COSTS | {"weights": "Tensor"},
    returns=5,
    fake=lambda chain, *_: (_fake_values(chain), *_fake_gradients(chain, chain.transitions.dim())),
    save=_save_inputs,
    derivative=_covariances_derivative,
)

best = Operator("best", {}, returns=2, fake=_fake_paths)

top_k = Operator("top_k", {"k": "SymInt"}, returns=2, fake=_fake_paths)

sample = Operator(
    "sample",
    {"state": "Tensor", "uniforms": "Tensor"},
    returns=1,
    fake=lambda chain, state, uniforms: uniforms.new_empty(uniforms.shape, dtype=torch.long),
)
