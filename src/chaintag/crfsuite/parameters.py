"""A trainer's parameters, by python-crfsuite's names."""

from contextlib import suppress
from typing import Any

from chaintag.errors import ChaintagError
from chaintag.features.dicts.parameters import (
    FitOptions,
    algorithm_named,
    checked,
    defaults_of,
    resolve,
)

# python-crfsuite's names, where they are not sklearn-crfsuite's.
_NAMES = {
    "min_freq": "feature.minfreq",
    "all_possible_states": "feature.possible_states",
    "all_possible_transitions": "feature.possible_transitions",
    "calibration_eta": "calibration.eta",
    "calibration_rate": "calibration.rate",
    "calibration_samples": "calibration.samples",
    "calibration_candidates": "calibration.candidates",
    "calibration_max_trials": "calibration.max_trials",
    "pa_type": "type",
}
_HELP = {
    "feature.minfreq": "Leaves out a feature whose absolute values add up to less than this.",
    "feature.possible_states": "Gives each attribute a weight for every label, seen or not.",
    "feature.possible_transitions": "Gives every pair of labels a weight, seen or not.",
    "c1": "The L1 penalty: the loss gains this times the sum of the absolute weights.",
    "c2": "The L2 penalty: the loss gains this times the sum of the squared weights.",
    "max_iterations": "The most iterations, or passes over the data, that a training takes.",
    "num_memories": "How many past steps L-BFGS estimates the curvature from.",
    "epsilon": "Stops once the gradient's relative norm, or a pass's mean loss, is under this.",
    "period": "The number of iterations over which delta is measured.",
    "delta": "Stops once the loss has fallen by less than this share in a period.",
    "linesearch": "MoreThuente, Backtracking or StrongBacktracking. With c1, it always backtracks.",
    "max_linesearch": "The most steps that one line search tries.",
    "calibration.eta": "The first learning rate that is tried.",
    "calibration.rate": "The factor between the learning rates that are tried.",
    "calibration.samples": "How many sequences each learning rate is tried on.",
    "calibration.candidates": "How many helpful learning rates to find in each direction.",
    "calibration.max_trials": "The most learning rates that are tried.",
    "type": "The passive-aggressive rule: 0 has no slack, 1 is PA-I and 2 is PA-II.",
    "c": "How large an update PA-I and PA-II may make.",
    "error_sensitive": "Asks for a margin that grows with the number of wrong labels.",
    "averaging": "Keeps the mean of the weights over all updates, and not the last ones.",
    "variance": "The variance that each weight starts with.",
    "gamma": "How strongly an update is held back. A larger value makes smaller ones.",
}


class Parameters:
    """An algorithm, and a checked value for each of its parameters."""

    def __init__(self, algorithm: str | None) -> None:
        self.algorithm = algorithm_named(algorithm)
        defaults = defaults_of(self.algorithm)
        self._keys = {_NAMES.get(key, key): key for key in defaults}
        self.values = {name: defaults[key] for name, key in self._keys.items()}

    def set(self, name: str, value: Any) -> None:
        key = self._keys[self._known(name)]
        if isinstance(value, str):  # CRFsuite's own parameters are all strings
            with suppress(ValueError):
                value = float(value)
        self.values[name] = checked(key, value, self.algorithm, called=name)

    def get(self, name: str) -> Any:
        return self.values[self._known(name)]

    def help(self, name: str) -> str:
        return _HELP[self._known(name)]

    def options(self) -> FitOptions:
        given = {key: self.values[name] for name, key in self._keys.items()}
        return resolve(given | {"algorithm": self.algorithm})

    def _known(self, name: str) -> str:
        if name not in self._keys:
            known = ", ".join(self._keys)
            raise ChaintagError(f"{self.algorithm} has no parameter {name!r}. It has {known}")
        return name
