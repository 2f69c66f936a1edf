"""L-BFGS, and with an L1 penalty OWL-QN (Andrew and Gao, 2007)."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from chaintag.decoding.notation import Bools
from chaintag.errors import ChaintagError
from chaintag.kernels.network import Float32Array

Function = Callable[[Float32Array], tuple[float, Float32Array]]
Memory = deque[tuple[Float32Array, Float32Array, float]]  # changes of x and gradient, and their dot
LINE_SEARCHES = ("MoreThuente", "Backtracking", "StrongBacktracking")
# Wolfe's conditions: the constants of sufficient decrease and of curvature.
_DECREASE, _CURVATURE = 1e-4, 0.9


class Point(NamedTuple):
    x: Float32Array
    value: float  # with both penalties
    gradient: Float32Array  # without the L1 penalty


def dot(a: Float32Array, b: Float32Array) -> float:
    """The dot product, but not by BLAS, whose sums depend on the number of cores."""
    return float(np.einsum("i,i", a, b))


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
        return (8 * self.num_memories + 48) * sum(int(table.sum()) for table in active)

    def steps(self, function: Function, x: Float32Array) -> Iterator[Point]:
        """The point after each iteration, until it converges or no step does better."""
        point = self._at(function, x)
        memory: Memory = deque(maxlen=self.num_memories)
        values = deque([point.value], maxlen=self.period + 1)
        while True:
            steepest = self._steepest(point)
            norm = dot(steepest, steepest) ** 0.5
            if norm <= self.epsilon * max(1, dot(point.x, point.x) ** 0.5):
                return
            direction = _curved(steepest, memory) if memory else steepest / np.float32(norm)
            search = self._search_orthant if self.c1 else self._search
            found = search(function, point, direction, steepest)
            if found is None:
                # Near the optimum, rounding hides any gain. On a steep slope it is something else.
                if not memory and norm > max(point.value, 1):
                    raise ChaintagError(
                        "lbfgs can find no step that helps. Scale numeric features to about 1."
                    )
                if not memory:
                    return
                memory.clear()
                continue
            moved, turned = found.x - point.x, found.gradient - point.gradient
            if (curvature := dot(moved, turned)) > 0:
                memory.append((moved, turned, curvature))
            yield (point := found)
            values.append(point.value)
            if 0 < self.period < len(values) and values[0] - point.value < self.delta * point.value:
                return

    def _at(self, function: Function, x: Float32Array) -> Point:
        value, gradient = function(x)
        value += self.c2 * float(np.square(x).sum(dtype=float))
        if self.c1:
            value += self.c1 * float(np.abs(x).sum(dtype=float))
        return Point(x, value, gradient + np.float32(2 * self.c2) * x)

    def _steepest(self, point: Point) -> Float32Array:
        """The direction of steepest descent. At 0, the L1 penalty cancels a slope of up to c1."""
        if not self.c1:
            return -point.gradient
        c1 = np.float32(self.c1)
        pull = c1 * np.sign(point.x) - (point.x == 0) * point.gradient.clip(-c1, c1)
        return np.asarray(-point.gradient - pull)

    def _search_orthant(
        self, function: Function, start: Point, direction: Float32Array, steepest: Float32Array
    ) -> Point | None:
        """Backtracking, in which no weight may cross zero."""
        direction *= direction * steepest > 0
        orthant = start.x + (start.x == 0) * steepest
        for trial in range(self.max_linesearch):
            x = start.x + np.float32(0.5**trial) * direction
            x *= x * orthant > 0
            point = self._at(function, x)
            if point.value < start.value - _DECREASE * dot(steepest, x - start.x):
                return point
        return None

    def _search(
        self, function: Function, start: Point, direction: Float32Array, steepest: Float32Array
    ) -> Point | None:
        """Narrows a bracket round a step that meets Wolfe's conditions."""
        slope = -dot(steepest, direction)
        short, long = (0.0, slope), (np.inf, np.nan)  # steps, and the slopes there
        step, best = 1.0, None
        for _ in range(self.max_linesearch if slope < 0 else 0):
            point = self._at(function, start.x + np.float32(step) * direction)
            here = dot(point.gradient, direction)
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


def _curved(steepest: Float32Array, memory: Memory) -> Float32Array:
    """The two-loop recursion: the estimate of the inverse Hessian, times the steepest descent."""
    direction, shares = steepest.copy(), []
    for moved, turned, curvature in reversed(memory):
        shares.append(dot(moved, direction) / curvature)
        direction -= np.float32(shares[-1]) * turned
    _, turned, curvature = memory[-1]
    direction *= np.float32(curvature / dot(turned, turned))
    for (moved, turned, curvature), share in zip(memory, reversed(shares), strict=True):
        direction += np.float32(share - dot(turned, direction) / curvature) * moved
    return direction
