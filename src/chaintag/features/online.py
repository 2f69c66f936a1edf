"""The algorithms that learn from one sequence at a time, as CRFsuite defines them.

Each yields the loss and the weights after every pass, until its own rule stops it.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.kernels.sparse import Online, Rule

Passes = Iterator[tuple[float, Float32Array]]


def _orders(sequences: Ints) -> Iterator[Ints]:
    random = np.random.default_rng(0)
    return (random.permutation(sequences) for _ in count())


@dataclass(frozen=True, kw_only=True)
class Descent:
    """Stochastic gradient descent, with its first rate chosen by trials on a sample."""

    cell_bytes = 28  # about the peak for a cell of the weights' tables

    c2: float = 1.0
    period: int = 10
    delta: float = 1e-6
    calibration_eta: float = 0.1
    calibration_rate: float = 2.0
    calibration_samples: int = 1000
    calibration_candidates: int = 10
    calibration_max_trials: int = 20

    def passes(self, kernel: Online, weights: Float32Array, sequences: Ints) -> Passes:
        """Each pass's loss, with the weights of the best pass so far."""
        penalty, orders = 2 * self.c2 / len(sequences), _orders(sequences)
        sample = next(orders)[: self.calibration_samples]
        step = 1 / (penalty * self._first_rate(kernel, weights, sample, penalty))
        losses: deque[float] = deque(maxlen=self.period + 1)
        best = np.inf, weights
        for order in orders:
            loss = kernel.descend(weights, order, penalty, step) + self.c2 * _squares(weights)
            step += len(order)
            best = best if loss >= best[0] else (loss, weights.copy())
            yield loss, best[1]
            losses.append(loss)
            if 0 < self.period < len(losses) and losses[0] - loss < self.delta * loss:
                return

    def _first_rate(
        self, kernel: Online, start: Float32Array, sample: Ints, penalty: float
    ) -> float:
        """Tries rates upwards and then downwards, until enough of them have lowered the loss."""

        def loss(rate: float) -> float:
            weights = start.copy()
            total = kernel.descend(weights, sample, penalty, 1 / (penalty * rate))
            return total + penalty / 2 * len(sample) * _squares(weights)

        initial, results = loss(1e-30), {}
        rate, factor = self.calibration_eta, self.calibration_rate
        left = self.calibration_candidates
        for _ in range(self.calibration_max_trials):
            if helps := (found := loss(rate)) < initial:
                results[rate] = found
                left -= 1
            if factor > 1 and not (helps and left > 0):
                rate, factor, left = self.calibration_eta, 1 / factor, self.calibration_candidates
            elif left <= 0:
                break
            rate *= factor
        return min(results, key=results.__getitem__, default=rate)


@dataclass(frozen=True)
class Correction:
    """An algorithm that learns from its mistakes: the perceptron, passive-aggressive, or AROW."""

    cell_bytes = 44

    rule: Rule
    strength: float = 1.0
    epsilon: float = 0.0
    error_sensitive: bool = True
    averaging: bool = True
    variance: float = 1.0

    def passes(self, kernel: Online, weights: Float32Array, sequences: Ints) -> Passes:
        arow, step = self.rule == Rule.AROW, 1
        extra = np.full(weights.shape, self.variance if arow else 0.0)
        for order in _orders(sequences):
            loss = kernel.correct(
                weights, extra, order, self.rule, self.strength, self.error_sensitive, step
            )
            step += len(order)
            # A change at step s is in the weights of all later steps, which gives their average.
            averaged = self.averaging and not arow
            yield loss, (weights - extra / step).astype(np.float32) if averaged else weights
            if loss / len(order) < self.epsilon or (arow and loss == 0):
                return


def _squares(weights: Float32Array) -> float:
    return float(np.square(weights).sum(dtype=float))
