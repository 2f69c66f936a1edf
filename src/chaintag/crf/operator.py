"""Makes a PyTorch operator of a Python function."""

from collections.abc import Callable
from typing import Any

import torch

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
        def registered(*args: Any) -> Any:
            with torch.no_grad():
                result = compute(*args)
            # The fake promises contiguous results.
            if isinstance(result, tuple):
                return tuple(tensor.contiguous() for tensor in result)
            return result

        name = _library.define(schema)
        _library.impl(name, registered, "CPU")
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
        return self._registered(*args) if is_traced() else self._eager(*args)


def is_traced() -> bool:
    return (
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack() > 0
        or torch._C._is_tracing()
    )
