"""Each device's backend: a module with the functions of `DeviceKernels`, and a line in a table."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Protocol

from torch import Tensor

from chaintag.caching import cached_property
from chaintag.crf.backends import cpu
from chaintag.crf.backends.pytorch import kernels as plain_pytorch
from chaintag.crf.backends.triton import LaunchError
from chaintag.crf.potentials import Potentials
from chaintag.errors import warn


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
        self, chain: Potentials, state: Tensor, tag_costs: Tensor | None, pair_costs: Tensor | None
    ) -> Tensor:
        """The expected sum [B] of costs that are shaped like emissions and transitions.

        With neither, a path costs -log P(path), which gives the entropy. The CPU's kernels always
        need `tag_costs`.
        """

    def covariances(
        self,
        chain: Potentials,
        state: Tensor,
        tag_costs: Tensor | None,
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


class TritonOrPlain:
    """CUDA's backend: the Triton programs, or plain PyTorch where they cannot be built.

    Triton builds a program at its first launch. The two backends can read each other's state, so
    the change may come at any call.
    """

    @cached_property
    def _kernels(self) -> DeviceKernels:
        if find_spec("triton") is None:
            return plain_pytorch
        try:
            return import_module("chaintag.crf.backends.triton.kernels")
        except Exception as error:  # An old or broken Triton may raise anything.
            _warn_of_plain_pytorch(error)
            return plain_pytorch

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if not hasattr(plain_pytorch, name):
            raise AttributeError(name)
        kernel = self.__dict__[name] = partial(self._run, name)
        return kernel

    def _run(self, name: str, *arguments: Any, **named: Any) -> Any:
        try:
            return getattr(self._kernels, name)(*arguments, **named)
        except LaunchError as error:
            # If the arguments are at fault, as a mask on the CPU is, this raises and Triton stays.
            result = getattr(plain_pytorch, name)(*arguments, **named)
            self._kernels = plain_pytorch
            _warn_of_plain_pytorch(error)
            return result


def _warn_of_plain_pytorch(error: Exception) -> None:
    warn(f"Triton does not work here, so the CRF runs in plain PyTorch, more slowly: {error}")


# By `torch.device.type`. All other devices use DEFAULT.
BACKENDS: dict[str, DeviceKernels] = {
    "cpu": cpu,
    "cuda": TritonOrPlain(),
}
DEFAULT: DeviceKernels = plain_pytorch


def backend_for(tensor: Tensor) -> DeviceKernels:
    """The backend of the tensor's device."""
    # Asking a device for its type costs a noticeable share of a small chain's time.
    return BACKENDS.get("cpu" if tensor.is_cpu else tensor.device.type, DEFAULT)
