"""Templates such as "word[-1] shape[0]": each gives a token one attribute, the joint value."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints

MAX_OFFSET = 20
_PART = re.compile(r"(\S+)\[([-+]?\d{1,9})\]")
# A template's key packs the numbers of its values, so there is room for three of this many bits.
_BITS = 21
OUTSIDE = 0  # the value beyond a sentence's edge; -1 is an unknown one


@dataclass(frozen=True)
class Template:
    """Properties of nearby tokens. A key is one number that stands for their values together."""

    parts: tuple[tuple[str, int], ...]  # properties, and their offsets from the token

    @classmethod
    def parse(cls, text: str) -> "Template":
        matches = [_PART.fullmatch(part) for part in text.split()]
        parts = tuple((match[1], int(match[2])) for match in matches if match)
        if not 1 <= len(parts) == len(matches) <= 3 or any(abs(o) > MAX_OFFSET for _, o in parts):
            raise ChaintagError(
                f"the template {text!r} must be one to three parts such as word[-1], separated by "
                f"spaces, with offsets of at most {MAX_OFFSET}"
            )
        return cls(parts)

    def __str__(self) -> str:
        return " ".join(f"{name}[{offset}]" for name, offset in self.parts)

    def keys(self, values: Mapping[str, Ints], window: "Window") -> Ints:
        """Each token's key, which is negative if one of its values is unknown."""
        keys = np.zeros(window.size, np.int64)
        for name, offset in self.parts:
            keys = keys << _BITS | window.shifted(values[name], offset, OUTSIDE)
        return keys

    def name_of(self, key: Ints, vocabularies: Mapping[str, Sequence[str]]) -> str:
        """A key as `inspect` shows it."""
        return " ".join(
            f"{name}[{offset}]={'<edge>' if number == OUTSIDE else vocabularies[name][number - 1]}"
            for (name, offset), number in zip(self.parts, self._values(key), strict=True)
        )

    def could_have(self, keys: Ints, vocabularies: Mapping[str, Sequence[str]]) -> bool:
        """Whether stored keys are in order, and made of known values."""
        values = zip(self.parts, self._values(keys), strict=True)
        known = all((numbers <= len(vocabularies[name])).all() for (name, _), numbers in values)
        return known and bool((np.diff(keys, prepend=-1) > 0).all())

    def _values(self, keys: Ints) -> list[Any]:
        return [keys >> _BITS * n & (1 << _BITS) - 1 for n in reversed(range(len(self.parts)))]


def check_size(name: str, vocabulary: Sequence[str]) -> None:
    if len(vocabulary) >= 1 << _BITS:
        raise ChaintagError(f"{name} has over {(1 << _BITS) - 1:,} values, which is the limit")


class Window:
    """A view of each token's neighbours, in sentences that lie end to end."""

    def __init__(self, lengths: Ints) -> None:
        self.size = int(lengths.sum())
        self._before = np.arange(self.size) - np.repeat(lengths.cumsum() - lengths, lengths)
        self._after = np.repeat(lengths, lengths) - 1 - self._before

    def shifted(self, values: Ints, offset: int, outside: int) -> Ints:
        if offset == 0:
            return values
        room = self._after if offset > 0 else self._before
        return np.where(room >= abs(offset), np.roll(values, -offset), outside)
