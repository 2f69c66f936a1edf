"""A stored model's weights: their checks as a backend takes them, and their checksum."""

import json
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from chaintag.model.manifest import damaged


class Weights:
    """Arrays by name. A backend takes each with the shape that the settings imply."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]], model: object) -> None:
        """`model` is what an error calls the model."""
        self._unused, self._model = dict(arrays), model

    def take(
        self, name: str, shape: Sequence[int | None], dtype: DTypeLike = np.float32
    ) -> NDArray[Any]:
        """A size of None may be any."""
        if name not in self._unused:
            raise damaged(self._model, f"it has no weight {name}")
        array = self._unused.pop(name)
        sizes = zip(shape, array.shape, strict=False)
        if len(shape) != array.ndim or any(size not in (None, found) for size, found in sizes):
            wanted = ", ".join("any" if size is None else str(size) for size in shape)
            raise damaged(self._model, f"{name} has the shape {list(array.shape)}, not [{wanted}]")
        if array.dtype != dtype:
            raise damaged(self._model, f"{name} holds {array.dtype}, not {np.dtype(dtype)}")
        return array

    def take_all(self, prefix: str) -> dict[str, NDArray[Any]]:
        """The arrays whose names start so, without the prefix, for another library to check."""
        names = [name for name in self._unused if name.startswith(prefix)]
        return {name.removeprefix(prefix): self._unused.pop(name) for name in names}

    def check_all_taken(self) -> None:
        """A weight that nothing uses would leave the answers silently wrong."""
        if self._unused:
            raise damaged(
                self._model, f"its settings have no use for the weight {min(self._unused)}"
            )


def check_finite(arrays: Mapping[str, NDArray[Any]], model: object) -> None:
    """Refuses NaN and infinity."""
    for name, array in arrays.items():
        if array.size and array.dtype.kind == "f" and not _is_finite(array):
            raise damaged(model, f"{name} holds NaN or infinity")


def _is_finite(array: NDArray[Any]) -> bool:
    if array.dtype == np.float16:
        # NumPy's float16 is slow. Infinity and NaN have the largest bit patterns of either sign.
        return bool(array.view(np.int16).max() < 0x7C00 and array.view(np.uint16).max() < 0xFC00)
    return bool(np.isfinite(array.min()) and np.isfinite(array.max()))


def checksum(value: object) -> int:
    """The CRC-32 of a value's JSON."""
    return zlib.crc32(json.dumps(value).encode())


def checksum_arrays(arrays: Mapping[str, NDArray[Any]]) -> int:
    """The CRC-32 of the arrays' bytes, in the order of their names."""
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(np.ascontiguousarray(arrays[name]).data, total)
    return total
