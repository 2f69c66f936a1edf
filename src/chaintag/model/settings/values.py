"""The types of the settings' values, and the check of a value against its type."""

import math
import os
import types
import typing
from collections.abc import Collection
from enum import Enum, auto
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from chaintag.errors import ChaintagError


class Range(NamedTuple):
    """The bounds of a number, both inclusive."""

    least: float
    most: float


class Role(Enum):
    """What fine-tuning does with a setting. One with no role is inherited, and may be changed."""

    ARCHITECTURE = auto()  # it decides which weights there are, so it cannot change
    PER_RUN = auto()  # it was about the first training's data or machine, so it is not inherited


T = TypeVar("T")
Architecture = Annotated[T, Role.ARCHITECTURE]
PerRun = Annotated[T, Role.PER_RUN]

Share = Annotated[float, Range(0, 0.99)]
Weight = Annotated[float, Range(0, 1000)]
Positive = Annotated[float, Range(1e-9, 1000)]
Size = Annotated[int, Range(1, 4096)]
OptionalSize = Annotated[int, Range(0, 4096)]
Count = Annotated[int, Range(0, 1_000_000)]


def checked(key: str, value: Any, hint: Any) -> Any:
    """The value as the type `hint`, or an error that says what the setting takes."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        kind, note, *_ = arguments
        if not isinstance(note, Range):
            return checked(key, value, kind)
        wanted = f"a {'whole ' if kind is int else ''}number from {note.least:,} to {note.most:,}"
        if type(value) in (int, kind) and note.least <= value <= note.most and math.isfinite(value):
            return kind(value)
    elif origin is Literal:
        wanted = f"one of {', '.join(arguments)}"
        if value in arguments:
            return value
    elif origin is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(dict.fromkeys(checked(key, item, arguments[0]) for item in items))
    elif origin is dict:
        wanted = "a table, such as {PER = 2.0}"
        if isinstance(value, dict | types.MappingProxyType):
            return {name: checked(key, item, arguments[1]) for name, item in value.items()}
    else:
        wanted = "true or false" if hint is bool else "text"
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        if isinstance(value, hint):
            return value
    raise ChaintagError(f"the setting {key!r} must be {wanted}, but is {_shown(value)}")


def check_choice(setting: str, name: str, choices: Collection[str]) -> None:
    if name not in choices:
        raise ChaintagError(
            f"the setting {setting!r} must be one of {', '.join(choices)}, but is {name!r}"
        )


def _shown(value: object) -> str:
    try:
        return f"{value!r:.200}"
    except (ValueError, RecursionError):  # thousands of digits, or of nested lists
        return "too large to show"
