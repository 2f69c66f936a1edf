"""The arrays of a compact model as they are stored, and the way back to those that run.

A stored name that starts with `packed/` goes on to say how its array is packed:

    half/NAME                          the array in float16
    codes/N/NAME, centres/N/NAME       block N of a table's rows, quantised
    shape/NAME                         that table's shape

Any other array is stored as it is.

Tables are packed by product quantisation, with one byte for each group of a row's numbers. Each
group of columns has 256 centres, found by k-means, and a row keeps the number of its nearest.
"""

from collections.abc import Mapping, Sequence
from itertools import count, takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from chaintag.caching import cached_property

Arrays = Mapping[str, NDArray[Any]]
_PACKED = "packed/"
CENTRES = 256
GROUP_SIZES = (1, 2, 4)
_SAMPLE, _ROUNDS = 16_384, 10
_ROWS_IN_CACHE = 512


class Quantised(NamedTuple):
    """Rows as codes. The last group is padded with zeros where the width leaves it short."""

    codes: NDArray[np.uint8]  # [rows, groups]
    centres: NDArray[np.float16]  # [groups, 256, the size of a group]

    @classmethod
    def of(cls, table: NDArray[Any], size: int) -> "Quantised":
        """The table in groups of `size` columns, which is 8 / `size` bits for a number."""
        random, groups = np.random.default_rng(0), -(-table.shape[1] // size)
        codes = np.empty((len(table), groups), np.uint8)
        centres = np.zeros((groups, CENTRES, size), np.float16)
        for group in range(groups):
            points = table[:, group * size : (group + 1) * size].astype(np.float32)
            found = _k_means(points[random.permutation(len(points))[:_SAMPLE]], random)
            centres[group, :, : points.shape[1]] = found
            codes[:, group] = _nearest(points, found)
        return cls(codes, centres)

    @staticmethod
    def bytes_for(rows: int, width: int, size: int) -> int:
        """The size of `Quantised.of` for a table of this shape."""
        return -(-width // size) * (rows + 2 * CENTRES * size)

    def write_into(self, rows: NDArray[Any]) -> None:
        """Fills `rows` [rows, width] with the centres that the codes name."""
        groups, _, size = self.centres.shape
        # As one item, a whole centre is copied at a time.
        centres = self.centres.astype(rows.dtype).view(f"V{size * rows.itemsize}").ravel()
        firsts = CENTRES * np.arange(groups)
        for start in range(0, len(rows), _ROWS_IN_CACHE):
            part = slice(start, start + _ROWS_IN_CACHE)
            found = centres.take(self.codes[part] + firsts, mode="clip").view(rows.dtype)
            rows[part] = found[:, : rows.shape[1]]


class PackedWeights(dict[str, NDArray[Any]]):
    """Weights that were unpacked from `packed`, in which form they are saved again."""

    packed: Arrays


def as_half(name: str, array: NDArray[np.float32]) -> Arrays:
    return {f"{_PACKED}half/{name}": array.astype(np.float16)}


def as_blocks(name: str, blocks: Sequence[Quantised], width: int) -> Arrays:
    rows = sum(len(block.codes) for block in blocks)
    arrays: dict[str, NDArray[Any]] = {f"{_PACKED}shape/{name}": np.array([rows, width], np.int64)}
    for number, block in enumerate(blocks):
        arrays[f"{_PACKED}codes/{number}/{name}"] = block.codes
        arrays[f"{_PACKED}centres/{number}/{name}"] = block.centres
    return arrays


def stored_weights(weights: Arrays) -> Arrays:
    """What to store for these weights."""
    return weights.packed if isinstance(weights, PackedWeights) else weights


def packed_like(old: Arrays, new: Arrays) -> Arrays:
    """`new`, which was made by renaming and cutting `old`, packed again if `old` was packed.

    Nothing is lost: an array that has changed is halved only if float16 holds it exactly.
    """
    if not isinstance(old, PackedWeights):
        return new
    packed: dict[str, NDArray[Any]] = {}
    for name, array in new.items():
        if array is old.get(name) and name not in old.packed:
            own = (key for key in old.packed if key.startswith(_PACKED))
            packed |= {key: old.packed[key] for key in own if key.endswith(f"/{name}")}
        elif array.ndim > 1 and array.dtype == np.float32 and _fits_half(array):
            packed |= as_half(name, array)
        else:
            packed[name] = array
    weights = PackedWeights(new)
    weights.packed = packed
    return weights


def _fits_half(array: NDArray[np.float32]) -> bool:
    with np.errstate(over="ignore"):
        return np.array_equal(array, array.astype(np.float16))


def unpacked(stored: Arrays) -> Arrays:
    """The arrays by their own names. Those that were packed are float32."""
    weights = PackedWeights({name: x for name, x in stored.items() if not name.startswith(_PACKED)})
    if len(weights) == len(stored):
        return stored
    weights.packed = stored
    for key in stored.keys() - weights.keys():
        _, kind, name = key.split("/", 2)
        if kind == "half":
            weights[name] = stored[key].astype(np.float32)
        elif kind == "shape":
            weights[name] = np.asarray(PackedTable(stored, name, np.float32))
    return weights


class PackedTable:
    """One quantised table among some stored arrays. It is unpacked only if it is needed whole."""

    def __init__(self, stored: Arrays, name: str, dtype: DTypeLike) -> None:
        rows, width = stored[f"{_PACKED}shape/{name}"].tolist()
        self.arrays, self.shape, self._dtype = stored, (rows, width), dtype
        self.blocks = [
            Quantised(stored[f"{_PACKED}codes/{n}/{name}"], stored[f"{_PACKED}centres/{n}/{name}"])
            for n in takewhile(lambda n: f"{_PACKED}codes/{n}/{name}" in stored, count())
        ]
        if sum(len(block.codes) for block in self.blocks) != rows or not all(
            _fits(block, width) for block in self.blocks
        ):
            raise ValueError(f"the codes of {name} do not fit its shape")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return self._whole.astype(dtype or self._dtype, copy=bool(copy))

    @cached_property
    def _whole(self) -> NDArray[Any]:
        table, start = np.empty(self.shape, self._dtype), 0
        for block in self.blocks:
            block.write_into(table[start : start + len(block.codes)])
            start += len(block.codes)
        return table


def _fits(block: Quantised, width: int) -> bool:
    groups, centres, size = block.centres.shape
    return (
        size in GROUP_SIZES
        and (groups, centres) == (-(-width // size), CENTRES)
        and block.codes.shape[1:] == (groups,)
        and block.codes.dtype == np.uint8
    )


def _k_means(points: NDArray[np.float32], random: "np.random.Generator") -> NDArray[np.float32]:
    # Starting from points that lie far out as well keeps the largest values from being clipped.
    distinct = np.unique(points, axis=0)
    distances = np.linalg.norm(distinct - points.mean(0), axis=1).astype(float)
    chances = distances**2 + distances.mean() ** 2 + 1e-30
    count = min(CENTRES, len(distinct))
    chosen = random.choice(len(distinct), count, replace=False, p=chances / chances.sum())
    centres = distinct[np.resize(chosen, CENTRES)]
    for _ in range(_ROUNDS):
        owners = _nearest(points, centres)
        counts = np.bincount(owners, minlength=CENTRES)[:, None]
        sums = np.stack([np.bincount(owners, column, CENTRES) for column in points.T], axis=1)
        centres = np.where(counts > 0, sums / counts.clip(1), centres).astype(np.float32)
    return centres


def _nearest(points: NDArray[np.float32], centres: NDArray[np.float32]) -> NDArray[np.uint8]:
    """The centre c with the largest p.c - c.c / 2, which is the one nearest to the point p."""
    weights = np.vstack([centres.T, -0.5 * np.square(centres).sum(1)])
    points = np.pad(points, ((0, 0), (0, 1)), constant_values=1)
    blocks = np.array_split(points, len(points) // _ROWS_IN_CACHE + 1)
    return np.concatenate([(block @ weights).argmax(1) for block in blocks]).astype(np.uint8)
