"""The dynamic programs on a batch of linear chains. B is the batch, T the time and K the tags."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from chaintag.kernels import machine

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]
Gradients = tuple[Floats, Floats | None, Floats, Floats]  # emissions, transitions, start, end


class ChainKernel(Protocol):
    """A batch of chains in the native core.

    The methods that give paths raise `ChaintagError` if an unmasked score is NaN or +inf.
    """

    def forward(self, strict: bool, /) -> tuple[Floats, Floats]:
        """log Z [B], or log P(tags) if the kernel has tags; and the state for other methods.

        If `strict`, forbidden tags are an error.
        """

    def likelihood(self, strict: bool, /) -> tuple[Floats, tuple[Floats, Floats, Floats, Floats]]:
        """The sum [] of log P(tags), and the gradient of its negative, for shared transitions.

        It is faster than `forward` and `backward`, and may round differently.
        """

    def log_alphas(self, state: Floats, /) -> Floats:
        """[B, T, K]: log alpha less its maximum at each position, or -inf where masked."""

    def backward(self, state: Floats, weights: Floats, pair_rank: int, /) -> Gradients:
        """The gradient of `weights @ forward()`: for log Z and weights of 1, the marginals.

        That of the transitions has `pair_rank` dimensions, 2 or 4, or is None for 0.
        """

    def expectation(self, state: Floats, tag_costs: Floats, pair_costs: Floats | None, /) -> Floats:
        """The expected sum [B] of costs that are shaped like emissions and transitions."""

    def covariances(
        self, state: Floats, tag_costs: Floats, pair_costs: Floats | None, weights: Floats, /
    ) -> tuple[Floats, Gradients]:
        """`expectation()`, and the gradient of `weights @ expectation()`."""

    def confidences(
        self, state: Floats, marginals: Floats, paths: Ints, roles: Ints, mark_side: int, /
    ) -> tuple[Floats, Floats]:
        """As `Posterior.confidences`, for a chain whose only padding is at the end."""

    def best(self) -> tuple[Ints, Floats]:
        """The best paths [B, T] and their scores [B]."""

    def top_k(self, k: int, /) -> tuple[Ints, Floats]:
        """The k best paths [B, k, T] and their scores [B, k]."""

    def sample(self, state: Floats, uniforms: Floats, /) -> Ints:
        """A random path for each row of uniforms [B, n, T]."""


def chain_kernel(
    emissions: Floats,
    transitions: Floats,
    start: Floats | None,
    end: Floats | None,
    mask: NDArray[np.bool_] | None,
    tags: Ints | None,
    threads: int,
) -> ChainKernel:
    """The kernel for emissions [B, T, K], transitions [K, K] or [B, T-1, K, K], and the rest.

    start, end: [K]. mask, tags: [B, T].
    """
    if emissions.strides[-1] != emissions.itemsize:
        emissions = np.ascontiguousarray(emissions)
    build = machine.native.Chain64 if emissions.itemsize == 8 else machine.native.Chain32
    kernel: ChainKernel = build(emissions, transitions, start, end, mask, tags, threads)
    return kernel


def best_with_confidences(
    emissions: Floats,
    lengths: Sequence[int],
    edges: tuple[Floats, Floats, Floats],
    scale: float,
    roles: Ints,
    mark_side: int,
    threads: int,
) -> tuple[Ints, Floats, Floats] | None:
    """The best paths, confidences and factors [tokens] of sentences that lie end to end.

    emissions: [tokens, K]. edges: the transitions, start and end. All are multiplied by `scale`.
    It gives None if any sentence's best path is not legal.
    """
    answer: tuple[Ints, Floats, Floats] | None = machine.native.decode(
        emissions, lengths, *edges, scale, roles, mark_side, threads
    )
    return answer
