"""CRFsuite's parameters: which algorithm takes which, their defaults, and their checks."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from chaintag.errors import ChaintagError
from chaintag.features.lbfgs import LINE_SEARCHES

_COMMON = {"min_freq": 0.0, "all_possible_states": False, "all_possible_transitions": False}
_MISTAKES = {"max_iterations": 100, "epsilon": 0.0}
DEFAULTS: dict[str, dict[str, Any]] = {
    "lbfgs": {
        "max_iterations": 2**31 - 1,
        "c1": 0.0,
        "c2": 1.0,
        "num_memories": 6,
        "epsilon": 1e-5,
        "period": 10,
        "delta": 1e-5,
        "linesearch": "MoreThuente",
        "max_linesearch": 20,
    },
    "l2sgd": {
        "max_iterations": 1000,
        "c2": 1.0,
        "period": 10,
        "delta": 1e-6,
        "calibration_eta": 0.1,
        "calibration_rate": 2.0,
        "calibration_samples": 1000,
        "calibration_candidates": 10,
        "calibration_max_trials": 20,
    },
    "ap": _MISTAKES,
    "pa": _MISTAKES | {"pa_type": 1, "c": 1.0, "error_sensitive": True, "averaging": True},
    "arow": _MISTAKES | {"variance": 1.0, "gamma": 1.0},
}
_ALIASES = {"averaged-perceptron": "ap", "passive-aggressive": "pa"}
_MAY_BE_ZERO = {"min_freq", "c1", "epsilon", "period", "delta", "pa_type", "max_iterations"}


def resolve(given: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The algorithm, and all of its parameters. None stands for a default."""
    name = str(given["algorithm"] or "lbfgs").lower()
    algorithm = _ALIASES.get(name, name)
    if algorithm not in DEFAULTS:
        raise ChaintagError(f"unknown algorithm {name!r}: use {', '.join(DEFAULTS)}")
    parameters = _COMMON | DEFAULTS[algorithm]
    for key, value in given.items():
        takers = [name for name, defaults in DEFAULTS.items() if key in defaults]
        if value is not None and key in parameters:
            parameters[key] = _checked(key, value, parameters[key], algorithm)
        elif value is not None and takers:
            raise ChaintagError(
                f"{key} is a parameter of {' and '.join(takers)}, not of {algorithm}"
            )
    return algorithm, parameters


def _checked(key: str, value: Any, default: Any, algorithm: str) -> Any:
    if key in ("linesearch", "pa_type"):
        choices = LINE_SEARCHES if key == "linesearch" else (0, 1, 2)
        if value not in choices:
            raise ChaintagError(f"{key} must be one of {choices}, not {value!r}")
    elif isinstance(default, bool):
        if value not in (False, True):
            raise ChaintagError(f"{key} must be True or False, not {value!r}")
    else:
        zero = key in _MAY_BE_ZERO or (key, algorithm) == ("c2", "lbfgs")
        least = -math.inf if key == "min_freq" else 1 if key == "calibration_rate" else 0
        number = float(value) if isinstance(value, Real) else math.nan
        if (
            not math.isfinite(number)
            or type(default)(number) < least
            or (type(default)(number) == least and not zero)
        ):
            raise ChaintagError(
                f"{key} must be a number {'from' if zero else 'above'} {least}, not {value!r}"
            )
    return type(default)(value)
