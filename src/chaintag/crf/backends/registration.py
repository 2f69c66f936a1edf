"""Registers a kernel as a PyTorch operator, on every device."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor

from chaintag.crf.backends.devices import backend_for
from chaintag.crf.potentials import Potentials
from chaintag.crf.torch_internals import in_forward_mode, is_traced, plain_apply

_library = torch.library.Library("chaintag", "DEF")
_CHAIN = "Tensor emissions, Tensor transitions, Tensor start, Tensor end, Tensor? mask"


class Operator:
    """A function of `DeviceKernels` that compilers and tracers see as one opaque call.

    It takes a chain and then named `arguments`, which are given with their types in PyTorch's
    schema language. These functions describe it:

        fake(chain, *arguments)              empty results of the right shapes
        save(ctx, result, chain, *arguments) keeps what `derivative` needs
        derivative(ctx, *result_gradients)   the gradients, by the name of an argument or a score

    Eager calls skip the dispatcher, whose Python layers cost more than a small chain.
    """

    def __init__(
        self,
        name: str,
        arguments: Mapping[str, str],
        *,
        returns: int,
        fake: Callable[..., Any],
        save: Callable[..., None] | None = None,
        derivative: Callable[..., Mapping[str, Tensor | None]] | None = None,
    ) -> None:
        self._name, self._arguments = name, tuple(arguments)
        self._inputs = (*Potentials._fields, *arguments)
        signature = ", ".join([_CHAIN, *(f"{kind} {key}" for key, kind in arguments.items())])
        _library.define(f"{name}({signature}) -> ({', '.join(['Tensor'] * returns)})")
        _library.impl(name, partial(_contiguous, name), "CompositeExplicitAutograd")
        torch.library.register_fake(f"chaintag::{name}", partial(_with_chain, fake), lib=_library)
        self._registered = getattr(torch.ops.chaintag, name).default
        self._recorded = None if derivative is None else self._differentiate(save, derivative)

    def __call__(self, chain: Potentials, **arguments: Any) -> Any:
        if is_traced():
            run = self._registered
        elif self._recorded and (torch.is_grad_enabled() or in_forward_mode()):
            run = self._recorded
        else:
            return getattr(backend_for(chain.emissions), self._name)(chain, **arguments)
        return run(*chain, *[arguments[name] for name in self._arguments])

    def needs_gradient(self, ctx: Any, name: str) -> bool:
        """Whether autograd wants the gradient of this argument or score."""
        needed: bool = ctx.needs_input_grad[self._inputs.index(name)]
        return needed

    def _differentiate(
        self,
        save: Callable[..., None] | None,
        derivative: Callable[..., Mapping[str, Tensor | None]],
    ) -> Callable[..., Any]:
        """Registers the derivative, and returns the same operator as a plain autograd function."""

        def setup(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
            if save:
                _with_chain(partial(save, ctx, output), *inputs)

        def forward(ctx: Any, *inputs: Any) -> Any:
            chain, arguments = split_chain(*inputs)
            output = getattr(backend_for(chain.emissions), self._name)(chain, *arguments)
            if save:
                save(ctx, output, chain, *arguments)
            return output

        def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
            return tuple(map(derivative(ctx, *gradients).get, self._inputs))

        torch.library.register_autograd(
            f"chaintag::{self._name}", backward, setup_context=setup, lib=_library
        )
        methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        return plain_apply(type(f"Chain{self._name.title()}", (torch.autograd.Function,), methods))


def split_chain(
    emissions: Tensor,
    transitions: Tensor,
    start: Tensor,
    end: Tensor,
    mask: Tensor | None,
    *others: Any,
) -> tuple[Potentials, tuple[Any, ...]]:
    """The chain and the other values, from the flat list in which PyTorch holds them."""
    return Potentials(emissions, transitions, start, end, mask), others


def _with_chain(function: Callable[..., Any], *inputs: Any) -> Any:
    chain, arguments = split_chain(*inputs)
    return function(chain, *arguments)


def _contiguous(name: str, *inputs: Any) -> Any:
    """The results of the device's kernel, laid out as the fakes promise, each in its own memory."""
    with torch.no_grad():
        result = _with_chain(getattr(backend_for(inputs[0]), name), *inputs)
    return tuple(map(_whole, result)) if isinstance(result, tuple) else _whole(result)


def _whole(tensor: Tensor) -> Tensor:
    is_part = tensor.untyped_storage().nbytes() != tensor.nbytes
    return tensor.clone(memory_format=torch.contiguous_format) if is_part else tensor.contiguous()
