"""Work on many strings with no Python loop: finding them in a table, and cutting a text."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaintag.kernels import machine
from chaintag.kernels.chain import Ints

Pairs = list[tuple[int, int]]


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)


class Strings(NamedTuple):
    """Strings as slices of code points: string i is codes[starts[i]:ends[i]]."""

    codes: NDArray[np.uint32]
    starts: Ints
    ends: Ints

    @classmethod
    def of(cls, strings: Sequence[str]) -> "Strings":
        """These strings, laid end to end."""
        lengths = np.fromiter(map(len, strings), np.int64, len(strings))
        ends = lengths.cumsum()
        return cls(code_points("".join(strings)), ends - lengths, ends)

    def unpacked(self) -> list[str]:
        text = self.codes.tobytes().decode("utf-32-le", "surrogatepass")
        return [text[a:b] for a, b in zip(self.starts.tolist(), self.ends.tolist(), strict=True)]


class StringTable:
    """A hash table from strings to their positions in a list."""

    def __init__(self, strings: Sequence[str]) -> None:
        self._table = machine.baseline.StringTable(tuple(strings))
        self.capsule: object = self._table.capsule  # how other kernels find the table

    def find(self, strings: Strings) -> Ints:
        """Each string's first position in the list, or -1."""
        places: Ints = self._table.find(*strings)
        return places

    def cut(self, words: Strings) -> tuple[Ints, Ints]:
        """Cuts words into the list's strings, by taking the longest that fits at each place.

        Returns rows and bounds: word i has rows[bounds[i]:bounds[i + 1]], from 1 to 16 of them. A
        row is a position in the list plus 1, or 0 for a character that no string fits. Each word
        is cut with a space before it.
        """
        found: tuple[Ints, Ints] = self._table.cut(*words)
        return found


def rows_beyond(rows: Sequence[Sequence[str]], is_plain: NDArray[np.bool_]) -> list[int]:
    """The numbers of the rows of strings that have a code point which this table does not mark."""
    found: list[int] = machine.baseline.rows_beyond(rows, is_plain)
    return found


def chunk_cutter(
    *,
    joins: Iterable[str],
    clitics: Iterable[str],
    compounds: Iterable[list[str]],
    words: Iterable[str],
    rule_starts: Iterable[str],
    ordinals: bool,
    seams: bool,
) -> object:
    """The rules of a `data.text.chunks.ChunkCutter`, or with `seams` of a `SeamCutter`."""
    sets = map(list, (joins, clitics, compounds, words, rule_starts))
    return machine.baseline.chunk_cutter(*sets, ordinals, seams)


def token_offsets(
    cutter: object | None, text: str, sizes_of: Callable[[str], tuple[int, ...]]
) -> Pairs:
    """Each token's (start, end) in a text whose chunks are separated by U+0020 alone.

    `sizes_of` gives the sizes of a chunk's tokens, where there is no cutter or it cannot tell.
    """
    offsets: Pairs = machine.baseline.token_offsets(cutter, text, sizes_of)
    return offsets


def substrings(text: str, offsets: Sequence[tuple[int, int]]) -> tuple[str, ...]:
    """text[start:end] for each pair."""
    found: tuple[str, ...] = machine.baseline.substrings(text, offsets)
    return found
