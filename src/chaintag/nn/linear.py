"""A linear layer whose products, on a CPU, run on the native core."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from chaintag.kernels.network import product


def _product(left: Tensor, right: Tensor, narrow: bool) -> Tensor:
    threads = torch.get_num_threads()
    return torch.from_numpy(product(left.numpy(), right.numpy(), narrow=narrow, threads=threads))


class _NativeProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, narrow: bool) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        ctx.narrow = narrow
        return _product(inputs, weight.T, narrow)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        inputs, weight = ctx.saved_tensors
        return (
            _product(upstream, weight, ctx.narrow),
            _product(upstream.T, inputs, ctx.narrow),
            None,
        )


_multiply: Callable[..., Tensor] = _NativeProduct.apply


class Linear(nn.Linear):
    """With `narrow`, the factors are bfloat16 on a processor that has it."""

    def __init__(self, inputs: int, outputs: int, *, narrow: bool, bias: bool = True) -> None:
        super().__init__(inputs, outputs, bias)
        self.narrow = narrow

    def forward(self, input: Tensor) -> Tensor:
        if not input.is_cpu:
            return super().forward(input)
        rows = _multiply(input.flatten(0, -2), self.weight, self.narrow)
        outputs: Tensor = rows.unflatten(0, input.shape[:-1])
        return outputs if self.bias is None else outputs + self.bias
