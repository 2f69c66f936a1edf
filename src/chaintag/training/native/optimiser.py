"""The weights while they train on the native core, and what a checkpoint holds of them."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.kernels.optimiser import Pace, Parameter, adamw
from chaintag.training.loop.schedule import Schedule
from chaintag.training.loop.trainer import Arrays


class NativeOptimiser:
    """AdamW over named arrays. Its state has the keys of PyTorch's, so either resumes the other."""

    def __init__(
        self,
        weights: Arrays,
        learnt: Sequence[str],
        tables: Collection[str],
        schedule: Schedule,
        threads: int,
        paces: Mapping[str, Pace] | None = None,
    ) -> None:
        """Of the weights that are `learnt`, a step changes only the touched rows of `tables`."""
        self.weights, self._schedule, self._threads = weights, schedule, threads
        self._averages = {name: array.copy() for name, array in weights.items()}
        self._parameters = [_parameter(weights[name], self._averages[name]) for name in learnt]
        self._numbers = {name: number for number, name in enumerate(learnt)}
        self.gradients = {name: self._parameters[n].gradient for name, n in self._numbers.items()}
        own_paces = [(paces or {}).get(name, Pace()) for name in learnt]
        self._kernel = adamw(self._parameters, [name in tables for name in learnt], own_paces)
        self._steps = 0

    def touch(self, table: str, rows: Ints) -> None:
        """Makes a table's rows ready to be read, and to get a gradient."""
        self._kernel.touch(self._numbers[table], rows)

    def step(self, progress: float) -> None:
        """Takes a step along the gradients, and clears them."""
        self._steps += 1
        settings = self._schedule.settings
        self._kernel.step(
            self._steps,
            settings.learning_rate * self._schedule.rate(progress),
            settings.weight_decay,
            settings.clip,
            self._schedule.averaging(progress),
            self._threads,
        )

    def averaged(self) -> Arrays:
        """A copy of the running average of the weights."""
        self.settle()
        return {name: array.copy() for name, array in self._averages.items()}

    def settle(self) -> None:
        """Brings the tables' idle rows up to date."""
        self._kernel.settle(self._threads)

    def state(self) -> Arrays:
        self.settle()
        steps = {f"optimizer/{n}/step": np.float32(self._steps) for n in self._numbers.values()}
        return {name: np.array(array) for name, array in (self._arrays() | steps).items()}

    def restore(self, state: Arrays) -> None:
        self.settle()
        self._steps = int(state.get("optimizer/0/step", 0))
        for name, array in self._arrays().items():
            # Before its first step, PyTorch has no moments.
            if self._steps or not name.startswith("optimizer/"):
                array[...] = state[name].reshape(array.shape)
        if not self._schedule.settings.average:
            for name, array in self._averages.items():
                array[...] = self.weights[name]

    def _arrays(self) -> Arrays:
        arrays = {f"model/{name}": array for name, array in self.weights.items()}
        if self._schedule.settings.average:
            arrays |= {f"averaged/{name}": array for name, array in self._averages.items()}
        for number, parameter in enumerate(self._parameters):
            arrays[f"optimizer/{number}/exp_avg"] = parameter.first_moment
            arrays[f"optimizer/{number}/exp_avg_sq"] = parameter.second_moment
        return arrays


def _parameter(weights: Float32Array, average: Float32Array) -> Parameter:
    gradient, first_moment, second_moment = np.zeros((3, *weights.shape), np.float32)
    return Parameter(weights, gradient, first_moment, second_moment, average)
