"""The parts of a CRFsuite model file. Numbers are little-endian, and a word has 32 bits.

A header says where five chunks are. Each starts with four letters and its size in bytes.

    FEAT   a count, then that many `FEATURE` records
    CQDB   the labels' names, as `names` describes
    CQDB   the attributes' names
    LFRF   a count, then for each label the place in the file of its list. A list has its length,
           then the numbers of the features whose source the label is
    AFRF   the same for the attributes
"""

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaintag.kernels.chain import Ints

MAGIC, MODEL_TYPE, VERSION = b"lCRF", b"FOMC", 100
HEADER = struct.Struct("<4sI4s9I")
CHUNK = struct.Struct("<4sII")  # the name, size and count of any chunk but a CQDB
WORD = np.dtype("<u4")

# A weight for a label (the target) with an attribute, or after another label (the source).
FEATURE = np.dtype([("kind", WORD), ("source", WORD), ("target", WORD), ("weight", "<f8")])
STATE, TRANSITION = 0, 1
Features = NDArray[np.void]


class Header(NamedTuple):
    """A file's first bytes, with the names that CRFsuite's dumps give them."""

    magic: bytes
    size: int
    type: bytes
    version: int
    num_features: int  # which CRFsuite leaves at 0
    num_labels: int
    num_attrs: int
    off_features: int
    off_labels: int
    off_attrs: int
    off_labelrefs: int
    off_attrrefs: int


class Damage(Exception):
    """Bytes that break the format. The message says how."""


class Chunk:
    """Part of a file, with reads that cannot leave it."""

    def __init__(self, file: bytes, place: int, name: bytes, holds: str) -> None:
        self.place, self.holds = place, holds
        if place + CHUNK.size > len(file) or file[place : place + 4] != name:
            raise Damage(f"its {holds} are not where its header says")
        size = CHUNK.unpack_from(file, place)[1]
        self.require(CHUNK.size <= size <= len(file) - place, "have an impossible size")
        self.data = file[place : place + size]

    def require(self, condition: Any, fault: str) -> None:
        if not np.all(condition):
            raise Damage(f"its {self.holds} {fault}")

    def array(self, start: int, count: int, dtype: np.dtype[Any] = WORD) -> NDArray[Any]:
        self.require(start + count * dtype.itemsize <= len(self.data), "are cut short")
        return np.frombuffer(self.data, dtype, count, start)

    def words_at(self, places: Ints) -> Ints:
        """The words that start at these bytes, which need not be multiples of four."""
        self.require((places >= 0) & (places <= len(self.data) - 4), "point out of their chunk")
        every = np.ndarray(len(self.data) - 3, WORD, self.data, strides=(1,))
        return every[places].astype(np.int64)


def run_places(starts: Ints, lengths: Ints, stride: int) -> Ints:
    """The place of each item of some runs, one run after another."""
    within = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
    return np.asarray(np.repeat(starts, lengths) + stride * within)
