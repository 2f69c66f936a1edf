"""Shrinks a model: its tables of words are quantised, and its other weights halved."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaintag.data.text.vectors import Vectors
from chaintag.errors import ChaintagError
from chaintag.model.folder import write_model
from chaintag.model.model import Model
from chaintag.model.packing import Arrays, PackedTable, Quantised, as_blocks, as_half, unpacked

# A table has a row for each word or the like, the commonest first. With fewer rows than this, the
# centres would take much of the room that the codes save.
_FEWEST_ROWS = 4096
_COMMON_ROWS = 20_000
_VECTORS = "table"


class Coarseness(NamedTuple):
    """How many numbers share a byte, in a table's common rows and in its others."""

    common: int
    rare: int

    def blocks(self, rows: int) -> Iterator[tuple[slice, int]]:
        """The ranges of a table's rows, each with its group size."""
        if self.common == self.rare or rows < _COMMON_ROWS + _FEWEST_ROWS:
            yield slice(0, rows), self.common
        else:
            yield slice(0, _COMMON_ROWS), self.common
            yield slice(_COMMON_ROWS, rows), self.rare

    def bytes_for(self, table: NDArray[Any]) -> int:
        rows, width = table.shape
        return sum(Quantised.bytes_for(b.stop - b.start, width, n) for b, n in self.blocks(rows))

    def packed(self, name: str, table: NDArray[Any]) -> Arrays:
        blocks = [Quantised.of(table[rows], size) for rows, size in self.blocks(len(table))]
        return as_blocks(name, blocks, table.shape[1])


class Compactness(NamedTuple):
    """The coarseness of the tables that the model has learnt, and of its pretrained vectors."""

    learnt: Coarseness
    vectors: Coarseness


DEFAULT_LEVEL = Compactness(Coarseness(1, 2), Coarseness(1, 4))
# From the finest. Past the last, the rarest words lose their vectors.
LEVELS = (
    Compactness(Coarseness(1, 1), Coarseness(1, 1)),
    Compactness(Coarseness(1, 2), Coarseness(1, 2)),
    DEFAULT_LEVEL,
    Compactness(Coarseness(2, 4), Coarseness(2, 4)),
)


def compacted(model: Model, megabytes: float | None = None) -> Model:
    """The model in a smaller form: the finest whose folder is within `megabytes`, if given."""
    if megabytes is None:
        return _at_level(model, DEFAULT_LEVEL)
    if not 0 < megabytes < math.inf:
        raise ChaintagError(f"the size must be over 0 megabytes, not {megabytes}")
    limit, words = int(megabytes * 1e6), _droppable_words(model)
    rest = stored_size(_at_level(model, None))
    for level in LEVELS:
        if (size := rest + _table_bytes(model, level)) <= limit:
            found = _at_level(model, level)
            if (size := stored_size(found)) <= limit:
                return found
    # What the words that can go take up is nearly in proportion to their number.
    least = stored_size(found := _at_level(_keeping(model, 0), LEVELS[-1])) if words else size
    if least > limit:
        raise ChaintagError(
            f"{model.name} cannot be made smaller than about {math.ceil(least / 1e5) / 10:,} MB. "
            "Raise --megabytes."
        )
    while words := int(0.99 * words * (limit - least) / (size - least)):
        trial = _at_level(_keeping(model, words), LEVELS[-1])
        if (size := stored_size(trial)) <= limit:
            return trial
    return found


def stored_size(model: Model) -> int:
    """The bytes of the model's folder."""
    with TemporaryDirectory() as folder:
        write_model(model, Path(folder))
        return sum(file.stat().st_size for file in Path(folder).iterdir())


def _at_level(model: Model, level: Compactness | None) -> Model:
    """With no level the tables are left out, which serves only to weigh the rest."""
    weights: dict[str, NDArray[Any]] = {}
    for name, array in model.weights.items():
        if _is_table(array):
            weights |= level.learnt.packed(name, array) if level else {}
        elif _can_be_halved(array):
            weights |= as_half(name, array)
        else:
            weights[name] = array
    if (vectors := model.vectors) and _is_table(vectors.table):
        packed = level and PackedTable(
            level.vectors.packed(_VECTORS, vectors.table), _VECTORS, np.float16
        )
        vectors = replace(vectors, stored=packed or vectors.table[:0])
    return replace(model, weights=unpacked(weights), vectors=vectors)


def _table_bytes(model: Model, level: Compactness) -> int:
    size = sum(map(level.learnt.bytes_for, filter(_is_table, model.weights.values())))
    if model.vectors and _is_table(model.vectors.table):
        size += level.vectors.bytes_for(model.vectors.table)
    return size


def _is_table(array: NDArray[Any]) -> bool:
    """Whether it is a tall matrix. One that is mostly zeros is smaller when it is compressed."""
    is_tall = array.ndim == 2 and len(array) >= max(_FEWEST_ROWS, 8 * array.shape[1])
    if not (is_tall and array.dtype.kind == "f"):
        return False
    sample = array[:: len(array) // _FEWEST_ROWS]
    is_dense = 2 * np.count_nonzero(sample) > sample.size
    return bool(is_dense and (array.dtype == np.float16 or _can_be_halved(array)))


def _can_be_halved(array: NDArray[Any]) -> bool:
    """Whether it is a matrix that float16 can hold. Biases and scales are too few to matter."""
    if array.dtype != np.float32 or array.ndim < 2:
        return False
    return bool(max(array.max(initial=0), -array.min(initial=0)) <= np.finfo(np.float16).max)


def _droppable_words(model: Model) -> int:
    """How many words could lose their vectors."""
    return max(len(model.vectors.words) - _COMMON_ROWS, 0) if model.vectors else 0


def _keeping(model: Model, rare_words: int) -> Model:
    """The model with the vectors of the common words, and of this many of the others.

    Of those, words that it saw in training come first, since it has learnt to rely on them.
    """
    assert model.vectors
    words, seen = model.vectors.words, set(model.vocabularies.get("word", ()))
    rare = np.argsort([word.lower() not in seen for word in words[_COMMON_ROWS:]], kind="stable")
    rows = np.concatenate([np.arange(_COMMON_ROWS), np.sort(rare[:rare_words]) + _COMMON_ROWS])
    kept = Vectors([words[row] for row in rows.tolist()], model.vectors.table[rows])
    return replace(model, vectors=kept)
