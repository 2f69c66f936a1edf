"""The function that programs import from `sklearn_crfsuite.utils`."""

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def flatten(y: Iterable[Iterable[T]]) -> list[T]:
    """The tags of all the sequences, in one list."""
    return [tag for tags in y for tag in tags]
