"""CRFsuite's parameters: which algorithm takes which, their defaults, and their checks."""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict
from numbers import Real
from typing import Any, NamedTuple

from chaintag.errors import ChaintagError
from chaintag.features.lbfgs import LINE_SEARCHES, Lbfgs
from chaintag.features.online import Correction, Descent
from chaintag.kernels.sparse import Rule


class FitOptions(NamedTuple):
    """The checked parameters of a training."""

    name: str  # the algorithm's
    optimiser: Lbfgs | Descent | Correction
    max_iterations: int
    min_freq: float
    all_possible_states: bool
    all_possible_transitions: bool


_COMMON = {"min_freq": 0.0, "all_possible_states": False, "all_possible_transitions": False}
_MISTAKES = {"max_iterations": 100, "epsilon": 0.0}
# Each algorithm's optimiser, and the defaults of its parameters.
ALGORITHMS: dict[str, tuple[Callable[..., Any], dict[str, Any]]] = {
    "lbfgs": (Lbfgs, asdict(Lbfgs()) | {"max_iterations": 2**31 - 1}),
    "l2sgd": (Descent, asdict(Descent()) | {"max_iterations": 1000}),
    "ap": (lambda **rest: Correction(Rule.PERCEPTRON, **rest), _MISTAKES),
    "pa": (
        lambda pa_type, c, **rest: Correction(Rule(Rule.PASSIVE + pa_type), c, **rest),
        _MISTAKES | {"pa_type": 1, "c": 1.0, "error_sensitive": True, "averaging": True},
    ),
    "arow": (
        lambda gamma, **rest: Correction(Rule.AROW, gamma, **rest),
        _MISTAKES | {"variance": 1.0, "gamma": 1.0},
    ),
}
_ALIASES = {"averaged-perceptron": "ap", "passive-aggressive": "pa"}
_MAY_BE_ZERO = {"min_freq", "c1", "epsilon", "period", "delta", "pa_type", "max_iterations"}


def algorithm_named(algorithm: Any) -> str:
    """An algorithm's key in `ALGORITHMS`."""
    name = str(algorithm or "lbfgs").lower()
    if (name := _ALIASES.get(name, name)) not in ALGORITHMS:
        raise ChaintagError(f"unknown algorithm {name!r}: use {', '.join(ALGORITHMS)}")
    return name


def defaults_of(algorithm: str) -> dict[str, Any]:
    return _COMMON | ALGORITHMS[algorithm][1]


def resolve(given: Mapping[str, Any]) -> FitOptions:
    """Checks the parameters, by sklearn-crfsuite's names. None stands for a default."""
    parameters = defaults_of(name := algorithm_named(given["algorithm"]))
    for key, value in given.items():
        takers = [taker for taker, (_, defaults) in ALGORITHMS.items() if key in defaults]
        if value is not None and key in parameters:
            parameters[key] = checked(key, value, name)
        elif value is not None and takers:
            raise ChaintagError(f"{key} is a parameter of {' and '.join(takers)}, not of {name}")
    common = {key: parameters.pop(key) for key in (*_COMMON, "max_iterations")}
    return FitOptions(name, ALGORITHMS[name][0](**parameters), **common)


def checked(key: str, value: Any, algorithm: str, *, called: str | None = None) -> Any:
    """A parameter's value, in its default's type. Errors give it the name that it is `called`."""
    default, called = defaults_of(algorithm)[key], called or key
    if key in ("linesearch", "pa_type"):
        choices = LINE_SEARCHES if key == "linesearch" else (0, 1, 2)
        if value not in choices:
            raise ChaintagError(f"{called} must be one of {choices}, not {value!r}")
    elif isinstance(default, bool):
        if value not in (False, True):
            raise ChaintagError(f"{called} must be True or False, not {value!r}")
    else:
        zero = key in _MAY_BE_ZERO or (key, algorithm) == ("c2", "lbfgs")
        least = -math.inf if key == "min_freq" else 1 if key == "calibration_rate" else 0
        is_finite = isinstance(value, Real) and math.isfinite(value)
        number = type(default)(float(value)) if is_finite else math.nan
        if not (number > least or (zero and number == least)):
            bound = f"{'from' if zero else 'above'} {least}"
            raise ChaintagError(f"{called} must be a number {bound}, not {value!r}")
    return type(default)(value)
