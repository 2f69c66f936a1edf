"""L-BFGS, and with an L1 penalty OWL-QN (Andrew and Gao, 2007)."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from chaintag.errors import ChaintagError
from chaintag.kernels.network import Float32Array
from chaintag.kernels.optimiser import combine, penalise, step_in_orthant
from chaintag.layers.decoding.notation import Bools

# The value and the gradient at x. The gradient must be a new array.
Function = Callable[[Float32Array], tuple[float, Float32Array]]
LINE_SEARCHES = ("MoreThuente", "Backtracking", "StrongBacktracking")
# Wolfe's conditions: the constants of sufficient decrease and of curvature.
_DECREASE, _CURVATURE = 1e-4, 0.9


class Point(NamedTuple):
    """The objective at x."""

    x: Float32Array
    value: float  # with both penalties
    gradient: Float32Array  # without the L1 penalty
    steepest: Float32Array  # the direction of steepest descent
    norm: float  # of x
    steepest_norm: float
    nonzero: int  # how many of x are not 0
    # The line search that found it.
    step: float = 0.0
    trials: int = 0


class _Change(NamedTuple):
    """What one iteration shows of the curvature."""

    moved: Float32Array  # the change of x
    turned: Float32Array  # the change of the gradient
    curvature: float  # moved · turned
    turned_squares: float


@dataclass(frozen=True, kw_only=True)
class Lbfgs:
    """An optimiser of function(x) + c1 * sum |x| + c2 * sum x², with CRFsuite's defaults."""

    cell_bytes = 16  # about the peak for a cell of the weights' tables

    c1: float = 0.0
    c2: float = 1.0
    num_memories: int = 6
    epsilon: float = 1e-5
    period: int = 10
    delta: float = 1e-5
    linesearch: str = "MoreThuente"
    max_linesearch: int = 20

    def bytes_for(self, active: Iterable[Bools]) -> int:
        """About the peak that is taken by the steps, and their memory, for these weights."""
        return (8 * self.num_memories + 52) * sum(int(table.sum()) for table in active)

    def steps(self, function: Function, x: Float32Array, threads: int = 1) -> Iterator[Point]:
        """The point after each iteration, until it converges or no step does better."""
        at = partial(self._at, function, threads=threads)
        search = self._search_orthant if self.c1 else self._search
        point = at(x)
        memory: deque[_Change] = deque(maxlen=self.num_memories)
        values = deque([point.value], maxlen=self.period + 1)
        while not point.steepest_norm <= self.epsilon * max(1, point.norm):
            found = search(at, point, *_direction(point, memory, threads), threads)
            if found is None:
                # Near the optimum, rounding hides any gain. On a steep slope it is something else.
                if not memory and not point.steepest_norm <= max(point.value, 1):
                    raise ChaintagError(
                        "lbfgs can find no step that helps. Scale numeric features to about 1."
                    )
                if not memory:
                    return
                memory.clear()
                continue
            if (change := _change(point, found, threads)).curvature > 0 < change.turned_squares:
                memory.append(change)
            yield (point := found)
            values.append(point.value)
            if 0 < self.period < len(values) and values[0] - point.value < self.delta * point.value:
                return

    def _at(self, function: Function, x: Float32Array, threads: int) -> Point:
        value, gradient = function(x)
        sums = penalise(x, self.c1, self.c2, gradient, steepest := np.empty_like(x), threads)
        value += self.c1 * sums.absolute + self.c2 * sums.squares
        norms = sums.squares**0.5, sums.steepest_squares**0.5
        return Point(x, value, gradient, steepest, *norms, int(sums.nonzero))

    def _search_orthant(
        self,
        at: Callable[[Float32Array], Point],
        start: Point,
        direction: Float32Array,
        slope: float,
        threads: int,
    ) -> Point | None:
        """Backtracking, in which no weight may cross zero."""
        for trial in range(self.max_linesearch):
            x, step = np.empty_like(direction), 0.5**trial
            expected = step_in_orthant(start.x, step, direction, start.steepest, x, threads)
            if (point := at(x)).value < start.value - _DECREASE * expected:
                return point._replace(step=step, trials=trial + 1)
        return None

    def _search(
        self,
        at: Callable[[Float32Array], Point],
        start: Point,
        direction: Float32Array,
        slope: float,
        threads: int,
    ) -> Point | None:
        """Narrows a bracket round a step that meets Wolfe's conditions."""
        short, long = (0.0, slope), (np.inf, np.nan)  # steps, and the slopes there
        step, best = 1.0, None
        for trial in range(self.max_linesearch if slope < 0 else 0):
            x = np.empty_like(direction)
            combine(start.x, step, direction, out=x, dot=x, threads=threads)
            point = at(x)._replace(step=step, trials=trial + 1)
            here = _dot(point.gradient, direction, threads)
            gains = point.value < start.value + _DECREASE * step * slope
            best = point if gains and (best is None or point.value < best.value) else best
            if not gains or (self.linesearch != "Backtracking" and here > -_CURVATURE * slope):
                long = step, here
            elif here < _CURVATURE * slope:
                short = step, here
            else:
                return point
            share = 0.5
            if self.linesearch == "MoreThuente" and long[1] > short[1]:
                share = min(max(short[1] / (short[1] - long[1]), 0.1), 0.9)  # where the slope is 0
            step = 2.1 * step if long[0] == np.inf else short[0] + share * (long[0] - short[0])
        return best


def _dot(a: Float32Array, b: Float32Array, threads: int) -> float:
    """The dot product, but not by BLAS, whose sums depend on the number of cores."""
    return combine(a, 0, a, out=np.empty_like(a), dot=b, threads=threads)


def _change(old: Point, new: Point, threads: int) -> _Change:
    moved, turned = np.empty_like(new.x), np.empty_like(new.x)
    squares = combine(new.gradient, -1, old.gradient, out=turned, dot=turned, threads=threads)
    curvature = combine(new.x, -1, old.x, out=moved, dot=turned, threads=threads)
    return _Change(moved, turned, curvature, squares)


def _direction(point: Point, memory: deque[_Change], threads: int) -> tuple[Float32Array, float]:
    """The estimate of the inverse Hessian times the steepest descent, and the slope along that.

    This is the two-loop recursion. Each pass also takes the dot product that the next one needs.
    """
    steepest, direction = point.steepest, np.empty_like(point.steepest)
    update = partial(combine, out=direction, threads=threads)
    if not memory:
        return direction, -update(
            steepest, 0, steepest, scale=1 / point.steepest_norm, dot=steepest
        )
    product, shares = update(steepest, 0, steepest, dot=memory[-1].moved), [0.0] * len(memory)
    for i in reversed(range(len(memory))):
        shares[i] = product / memory[i].curvature
        scale = 1 if i else memory[-1].curvature / memory[-1].turned_squares
        following = memory[i - 1].moved if i else memory[0].turned
        product = update(direction, -shares[i], memory[i].turned, scale=scale, dot=following)
    for i, change in enumerate(memory):
        following = memory[i + 1].turned if i + 1 < len(memory) else steepest
        share = shares[i] - product / change.curvature
        product = update(direction, share, change.moved, dot=following)
    return direction, -product
