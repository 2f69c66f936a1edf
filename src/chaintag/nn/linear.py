"""A linear layer whose products, on a CPU, run on the native core."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from chaintag.kernels.network import product
from chaintag.nn.threads import native_threads


def _product(left: Tensor, right: Tensor, bfloat16: bool) -> Tensor:
    threads = native_threads()
    return torch.from_numpy(
        product(left.numpy(), right.numpy(), bfloat16=bfloat16, threads=threads)
    )


class _NativeProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bfloat16: bool) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        ctx.bfloat16 = bfloat16
        return _product(inputs, weight.T, bfloat16)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        inputs, weight = ctx.saved_tensors
        return (
            _product(upstream, weight, ctx.bfloat16),
            _product(upstream.T, inputs, ctx.bfloat16),
            None,
        )


_multiply: Callable[..., Tensor] = _NativeProduct.apply


class Linear(nn.Linear):
    """`nn.Linear`. With `bfloat16`, its factors are of that type on a processor that has it."""

    def __init__(self, inputs: int, outputs: int, *, bfloat16: bool, bias: bool = True) -> None:
        super().__init__(inputs, outputs, bias)
        self.in_bfloat16 = bfloat16

    def forward(self, input: Tensor) -> Tensor:
        if not input.is_cpu:
            return super().forward(input)
        rows = _multiply(input.flatten(0, -2), self.weight, self.in_bfloat16)
        outputs: Tensor = rows.unflatten(0, input.shape[:-1])
        return outputs if self.bias is None else outputs + self.bias
