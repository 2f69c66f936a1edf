"""Makes a PyTorch operator of a Python function."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from chaintag.crf.backends.pytorch import kernels as opaque

_library = torch.library.Library("chaintag", "DEF")


class Operator:
    """Registered with the dispatcher, so that compilers and tracers see one opaque call.

    Plain eager calls go round the dispatcher, whose Python kernels cost more than a small chain.
    """

    def __init__(
        self,
        schema: str,
        compute: Callable[..., Any],
        fake: Callable[..., Any],
        *,
        save: Callable[..., None] | None = None,
        derivative: Callable[..., Any] | None = None,
    ) -> None:
        name = _library.define(schema)
        _library.impl(name, partial(as_promised, compute), "CPU")
        elsewhere = getattr(opaque, name)
        _library.impl(name, partial(as_promised, elsewhere), "CompositeExplicitAutograd")
        torch.library.register_fake(f"chaintag::{name}", fake, lib=_library)
        self._registered = getattr(torch.ops.chaintag, name).default
        self._eager = self.compute = compute
        if save is None or derivative is None:
            return
        torch.library.register_autograd(
            f"chaintag::{name}", derivative, setup_context=save, lib=_library
        )

        def forward(ctx: Any, *args: Any) -> Any:
            output = compute(*args)
            save(ctx, args, output)
            return output

        methods = {"forward": staticmethod(forward), "backward": staticmethod(derivative)}
        function: Any = type(f"Chain{name.title()}", (torch.autograd.Function,), methods)
        self._eager = function.apply

    def __call__(self, *args: Any) -> Any:
        return self._eager(*args) if args[0].is_cpu and not is_traced() else self._registered(*args)


def as_promised(compute: Callable[..., Any], *args: Any) -> Any:
    """The fakes promise contiguous results."""
    with torch.no_grad():
        result = compute(*args)
    if isinstance(result, tuple):
        return tuple(tensor.contiguous() for tensor in result)
    return result.contiguous()


def is_traced() -> bool:
    return (
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack() > 0
        or torch._C._is_tracing()
    )
