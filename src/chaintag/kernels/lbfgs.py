"""The passes of L-BFGS over its vectors. Their sums do not depend on the threads."""

from typing import NamedTuple

from chaintag.kernels import machine
from chaintag.kernels.network import Float32Array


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
