"""The arrays of a compact model as they are stored, and the way back to those that run.

A stored name that starts with `packed/` goes on to say how its array is packed:

    half/NAME                          the array in float16
    codes/N/NAME, centres/N/NAME       block N of a table's rows, quantised
    shape/NAME                         that table's shape

Any other array is stored as it is.
"""

from collections.abc import Mapping, Sequence
from itertools import count, takewhile
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from chaintag.model.quantisation import CENTRES, GROUP_SIZES, Quantised

Arrays = Mapping[str, NDArray[Any]]
_PACKED = "packed/"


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


def unpacked(stored: Arrays, dtype: DTypeLike = np.float32) -> Arrays:
    """The arrays by their own names. Those that were packed have this type."""
    weights = PackedWeights({name: x for name, x in stored.items() if not name.startswith(_PACKED)})
    if len(weights) == len(stored):
        return stored
    weights.packed = stored
    for key in stored.keys() - weights.keys():
        _, kind, name = key.split("/", 2)
        if kind == "half":
            weights[name] = stored[key].astype(dtype)
        elif kind == "shape":
            weights[name] = _table(stored, name, dtype)
    return weights


def _table(stored: Arrays, name: str, dtype: DTypeLike) -> NDArray[Any]:
    rows, width = stored[f"{_PACKED}shape/{name}"].tolist()
    blocks = [
        Quantised(stored[f"{_PACKED}codes/{n}/{name}"], stored[f"{_PACKED}centres/{n}/{name}"])
        for n in takewhile(lambda n: f"{_PACKED}codes/{n}/{name}" in stored, count())
    ]
    if sum(len(block.codes) for block in blocks) != rows or not all(
        _fits(block, width) for block in blocks
    ):
        raise ValueError(f"the codes of {name} do not fit its shape")
    table, start = np.empty((rows, width), dtype), 0
    for block in blocks:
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
