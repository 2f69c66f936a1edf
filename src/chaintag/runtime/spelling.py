"""What can be read off words: their features' values, and their rows among the vectors."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from chaintag.data.text.vectors import Vectors
from chaintag.kernels.chain import Ints
from chaintag.kernels.strings import Strings, StringTable, code_points
from chaintag.runtime.subwords import Subwords

_LONGEST_RUN = 4


class _Classes(dict[int, str]):
    """A table for `str.translate` that turns letters into X or x, and digits into d."""

    def __missing__(self, code: int) -> str:
        c = chr(code)
        kind = "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c
        return self.setdefault(code, kind)


_CLASSES = _Classes()


class Spellings:
    """Distinct words as written and in lower case, ready for look-ups in bulk."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = words
        self.written = Strings.of(words)
        self.lowered = Strings.of(list(map(str.lower, words)))
        codes = self.lowered.codes
        self._zeroed = np.where(
            (codes > ord("0")) & (codes <= ord("9")), np.uint32(ord("0")), codes
        )

    def values(self, feature: str) -> Strings:
        """Each word's value of a feature. The word and its affixes are in lower case, digits 0."""
        _, starts, ends = self.lowered
        if feature == "shape":
            return self._shapes()
        if feature.startswith("prefix"):
            ends = np.minimum(starts + int(feature.removeprefix("prefix")), ends)
        if feature.startswith("suffix"):
            starts = np.maximum(ends - int(feature.removeprefix("suffix")), starts)
        return Strings(self._zeroed, starts, ends)

    def _shapes(self) -> Strings:
        """Letters and digits by class, with long runs cut short: McDonald's is XxXxxxx'x."""
        _, starts, ends = self.written
        classes = code_points("".join(self.words).translate(_CLASSES))
        places = np.arange(len(classes) + 1)
        opens = np.ones(len(places), bool)
        opens[1:-1] = classes[1:] != classes[:-1]
        opens[starts] = True
        kept = places - np.maximum.accumulate(places * opens) < _LONGEST_RUN
        before = kept.cumsum() - kept
        return Strings(classes[kept[:-1]], before[starts], before[ends])


class WordIndex:
    """Finds words among vectors that have a row for each word."""

    def __init__(self, vectors: Vectors) -> None:
        self._table, self.words = vectors.stored, StringTable(vectors.words)

    def rows(self, spellings: Spellings) -> Ints:
        """Each word's row as it is written, or else in lower case or capitalised, or else -1."""
        rows = self.words.find(spellings.written)
        rows = np.where(rows < 0, self.words.find(spellings.lowered), rows)
        if missing := np.flatnonzero(rows < 0).tolist():
            capitalised = [spellings.words[place].capitalize() for place in missing]
            rows[missing] = self.words.find(Strings.of(capitalised))
        return rows

    def has(self, spellings: Spellings) -> NDArray[np.bool_]:
        return self.rows(spellings) >= 0

    def lookup(self, spellings: Spellings) -> NDArray[np.float32]:
        """[words, width], with zeros for a word that has no vector."""
        rows = self.rows(spellings)
        found = np.asarray(self._table).take(rows, axis=0).astype(np.float32)
        found[rows < 0] = 0
        return found


class SubwordIndex:
    """Builds words' vectors from their subwords': the sum, over the root of their number."""

    def __init__(self, vectors: Vectors, definition: bytes) -> None:
        self._table, self._subwords = vectors.table, Subwords(definition)

    def has(self, spellings: Spellings) -> NDArray[np.bool_]:
        return np.ones(len(spellings.words), bool)

    def lookup(self, spellings: Spellings) -> NDArray[np.float32]:
        pieces, sizes = self._subwords.split(spellings.words)
        rows = self._table.take(pieces, axis=0).astype(np.float32)
        sums: Any = np.add.reduceat(rows, sizes.cumsum() - sizes) if len(sizes) else rows
        sums /= np.sqrt(sizes)[:, None]
        return np.asarray(sums)


_INDICES: WeakKeyDictionary[Vectors, WordIndex | SubwordIndex] = WeakKeyDictionary()


def index_of(vectors: Vectors) -> WordIndex | SubwordIndex:
    """The index of some vectors, which is built once for each table."""
    if vectors not in _INDICES:
        subwords = vectors.subwords
        _INDICES[vectors] = SubwordIndex(vectors, subwords) if subwords else WordIndex(vectors)
    return _INDICES[vectors]
