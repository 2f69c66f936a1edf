"""Each device's backend: a module with the functions of `DeviceKernels`, and a line in a table."""

import os
from typing import Protocol

from torch import Tensor

from chaintag.crf.backends import cpu
from chaintag.crf.backends.pytorch import kernels as plain_pytorch
from chaintag.crf.potentials import Potentials


class DeviceKernels(Protocol):
    """The kernels of `chaintag.kernels.ChainKernel`, on tensors. They record no gradients.

    Gradients are four tensors: of the emissions, transitions, start and end. The kernels that give
    paths raise `ChaintagError` if an unmasked score is NaN or +inf.
    """

    def state_shape(self, emissions: Tensor) -> tuple[int, ...]:
        """The shape of the state that `forward` keeps for the other kernels."""

    def forward(
        self, chain: Potentials, tags: Tensor | None, strict: bool
    ) -> tuple[Tensor, Tensor]:
        """log Z [B], or log P(tags), and the state. If `strict`, forbidden tags are an error."""

    def backward(
        self, chain: Potentials, tags: Tensor | None, state: Tensor, weights: Tensor, pair_rank: int
    ) -> tuple[Tensor, ...]:
        """The gradients of `weights @ forward()`.

        That of the transitions has `pair_rank` dimensions, 2 or 4, or is empty for 0.
        """

    def expectation(
        self, chain: Potentials, state: Tensor, tag_costs: Tensor, pair_costs: Tensor | None
    ) -> Tensor:
        """The expected sum [B] of costs that are shaped like emissions and transitions."""

    def covariances(
        self,
        chain: Potentials,
        state: Tensor,
        tag_costs: Tensor,
        pair_costs: Tensor | None,
        weights: Tensor,
    ) -> tuple[Tensor, ...]:
        """`expectation()`, and then the gradients of `weights @ expectation()`."""

    def best(self, chain: Potentials) -> tuple[Tensor, Tensor]:
        """The best paths [B, T] and their scores [B]."""

    def top_k(self, chain: Potentials, k: int) -> tuple[Tensor, Tensor]:
        """The k best paths [B, k, T] and their scores [B, k]."""

    def sample(self, chain: Potentials, state: Tensor, uniforms: Tensor) -> Tensor:
        """Random paths [B, n, T], for uniform random numbers of that shape."""


# By `torch.device.type`. All other devices use DEFAULT.
BACKENDS: dict[str, DeviceKernels] = {
    "cpu": cpu,
}
DEFAULT: DeviceKernels = plain_pytorch

# These are not the default for CUDA until they have passed `make gpu` on a GPU.
if os.environ.get("CHAINTAG_TRITON") == "1":
    from chaintag.crf.backends.triton import kernels as fused

    BACKENDS["cuda"] = fused


def backend_for(tensor: Tensor) -> DeviceKernels:
    """The backend of the tensor's device."""
    # Asking a device for its type costs a noticeable share of a small chain's time.
    return BACKENDS.get("cpu" if tensor.is_cpu else tensor.device.type, DEFAULT)
