"""Product quantisation, which stores a table with one byte for each group of a row's numbers.

Each group of columns has 256 centres, found by k-means, and a row keeps the number of its nearest.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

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


def _k_means(points: NDArray[np.float32], random: np.random.Generator) -> NDArray[np.float32]:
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
