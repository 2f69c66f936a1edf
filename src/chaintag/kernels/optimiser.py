"""The optimisers' passes over the weights: AdamW, and then L-BFGS.

AdamW has clipping and a running average of the weights, and updates tables' rows lazily. The sums
of L-BFGS do not depend on the threads.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from chaintag.kernels import machine
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array


class Parameter(NamedTuple):
    """The arrays of one parameter, which the optimiser changes in place."""

    weights: Float32Array
    gradient: Float32Array
    first_moment: Float32Array
    second_moment: Float32Array
    average: Float32Array


class AdamW(Protocol):
    """The optimiser of some parameters. A table's row is up to date only once it is asked for."""

    def touch(self, parameter: int, rows: Ints, /) -> None:
        """Brings a table's rows up to date. Only these may have a gradient at the next step."""

    def step(
        self,
        number: int,
        rate: float,
        weight_decay: float,
        clip: float,
        averaging: float,
        threads: int,
        /,
    ) -> None:
        """Takes a step, counted from 1, and clears the gradients.

        `averaging` is the new weights' share of the average. A `clip` of 0 is none.
        """

    def settle(self, threads: int, /) -> None:
        """Brings every row up to date."""


class Pace(NamedTuple):
    """A parameter's multiples of the learning rate and of the weight decay."""

    rate: float = 1
    decay: float = 1


def adamw(
    parameters: Sequence[Parameter], are_tables: Sequence[bool], paces: Sequence[Pace]
) -> AdamW:
    """The optimiser for these parameters, with PyTorch's default betas and epsilon."""
    kernel: AdamW = machine.native.AdamW(parameters, are_tables, paces)
    return kernel


class Sums(NamedTuple):
    """What `penalise` adds up."""

    absolute: float  # of |x|
    squares: float  # of x²
    nonzero: float  # how many of x are not 0
    steepest_squares: float


def penalise(
    x: Float32Array,
    c1: float,
    c2: float,
    gradient: Float32Array,
    steepest: Float32Array,
    threads: int,
) -> Sums:
    """Adds the L2 penalty's share to `gradient`, and writes the direction of `steepest` descent.

    At 0, the L1 penalty cancels a slope of up to c1.
    """
    return Sums(*machine.native.penalise(x, c1, c2, gradient, steepest, threads))


def combine(
    a: Float32Array,
    share: float,
    b: Float32Array,
    *,
    scale: float = 1,
    out: Float32Array,
    dot: Float32Array,
    threads: int,
) -> float:
    """Writes scale * (a + share * b) to `out`, and returns its dot product with `dot`.

    `out` may be `a`, and `dot` may be `out`.
    """
    return float(machine.native.combine(scale, a, share, b, dot, out, threads))


def step_in_orthant(
    x: Float32Array,
    step: float,
    direction: Float32Array,
    steepest: Float32Array,
    out: Float32Array,
    threads: int,
) -> float:
    """Writes x + step * direction to `out`, and returns steepest · (out - x).

    No weight moves against the steepest descent, or across 0.
    """
    return float(machine.native.step_in_orthant(x, step, direction, steepest, out, threads))
