"""Templates such as "word[-1] shape[0]": each gives a token one attribute, the joint value."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.kernels.sparse import Sparse

MAX_OFFSET = 20
_PART = re.compile(r"(\S+)\[([-+]?\d{1,9})\]")
# A template's key packs the numbers of its values, so there is room for three of this many bits.
_BITS = 21
OUTSIDE = 0  # the value beyond a sentence's edge; -1 is an unknown one


@dataclass(frozen=True)
class Template:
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
        """For each token; negative if one of its values is unknown."""
        keys = np.zeros(window.size, np.int64)
        for name, offset in self.parts:
            keys = keys << _BITS | window.shifted(values[name], offset, OUTSIDE)
        return keys

    def name_of(self, key: int, vocabularies: Mapping[str, Sequence[str]]) -> str:
        shown = []
        for place, (name, offset) in enumerate(self.parts):
            number = key >> _BITS * (len(self.parts) - 1 - place) & (1 << _BITS) - 1
            value = "<edge>" if number == OUTSIDE else vocabularies[name][number - 1]
            shown.append(f"{name}[{offset}]={value}")
        return " ".join(shown)


def check_size(name: str, vocabulary: Sequence[str]) -> None:
    if len(vocabulary) >= 1 << _BITS:
        raise ChaintagError(f"{name} has over {(1 << _BITS) - 1:,} values, which is the limit")


class Window:
    """Looks at neighbours within sentences that lie end to end."""

    def __init__(self, lengths: Ints) -> None:
        self.size = int(lengths.sum())
        self._before = np.arange(self.size) - np.repeat(lengths.cumsum() - lengths, lengths)
        self._after = np.repeat(lengths, lengths) - 1 - self._before

    def shifted(self, values: Ints, offset: int, outside: int) -> Ints:
        if offset == 0:
            return values
        room = self._after if offset > 0 else self._before
        return np.where(room >= abs(offset), np.roll(values, -offset), outside)


def attributes(keys: Sequence[Ints], known: Sequence[Ints]) -> Sparse:
    """Each token's attributes. `known` has each template's keys in order; they are numbered on."""
    columns, first = np.full((len(keys[0]), len(keys)), -1, np.int32), 0
    for column, (own, table) in enumerate(zip(keys, known, strict=True)):
        if len(table):
            places = np.searchsorted(table, own).clip(max=len(table) - 1)
            columns[:, column] = np.where(table[places] == own, places + first, -1)
        first += len(table)
    return Sparse.of_rows(columns, first)
