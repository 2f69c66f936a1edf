"""Whether PyTorch is running, tracing or transforming a call, which only its private names tell.

All the private names that the layer uses are here, so a new PyTorch may need changes here alone.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._higher_order_ops.scan import scan
from torch.autograd import forward_ad

__all__ = [
    "has_values",
    "in_forward_mode",
    "is_exporting",
    "is_traced",
    "is_transformed",
    "plain_apply",
    "scan",
]


def is_exporting() -> bool:
    """Whether torch.export is at work. PyTorch 2.7's own function says so of torch.compile too."""
    return torch.compiler._is_exporting_flag


def is_transformed() -> bool:
    """Whether this call is under a transform of torch.func, such as vmap or grad."""
    return torch._C._are_functorch_transforms_active()


def in_forward_mode() -> bool:
    """Whether tensors may carry forward-mode derivatives."""
    return forward_ad._current_level >= 0


def is_traced() -> bool:
    """Whether a compiler, a tracer or a dispatch mode is recording the operators."""
    return (
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack() > 0
        or torch._C._is_tracing()
    )


def plain_apply(function: Any) -> Callable[..., Any]:
    """An autograd function's `apply`, without the slow Python layer that only torch.func needs."""
    apply: Callable[..., Any] = super(torch.autograd.Function, function).apply
    return apply


def has_values(tensor: Tensor) -> bool:
    """Whether a check can look at the tensor's data, which it cannot while a graph is made."""
    return not (
        torch.compiler.is_compiling()
        or tensor.is_meta
        or (tensor.is_cuda and torch.cuda.is_current_stream_capturing())
        or is_transformed()
        or torch._C._len_torch_dispatch_stack() > 0
    )
