"""The parts of a CRFsuite model file. Numbers are little-endian, and a word has 32 bits.

A header says where five parts are. Each starts with four letters and its size in bytes.

    FEAT   a count, then that many `FEATURE` records
    CQDB   the labels' names
    CQDB   the attributes' names
    LFRF   a count, then for each label the place in the file of its list. A list has its length,
           then the numbers of the features whose source the label is
    AFRF   the same for the attributes

A CQDB part numbers names. Its places count from its own start.

    head      "CQDB", the size, flags, a mark of the byte order, the index's length and place
    tables    the place and length of each of 256 hash tables
    records   a name's number, its size with a closing NUL, and those bytes
    slots     of each hash table: a name's hash and its record's place, or two zeros
    index     the place of each number's record

A hash's low byte picks the table, and the rest picks the first slot to try in it.
"""

import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.kernels.sparse import lookup3

MAGIC, MODEL_TYPE, VERSION = b"lCRF", b"FOMC", 100
HEADER = struct.Struct("<4sI4s9I")
PART = struct.Struct("<4sII")  # the name, size and count of any part but a CQDB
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


class FilePart:
    """Part of a file, with reads that cannot leave it."""

    def __init__(self, file: bytes, place: int, name: bytes, holds: str) -> None:
        self.place, self.holds = place, holds
        if place + PART.size > len(file) or file[place : place + 4] != name:
            raise Damage(f"its {holds} are not where its header says")
        size = PART.unpack_from(file, place)[1]
        self.require(PART.size <= size <= len(file) - place, "have an impossible size")
        self.data = file[place : place + size]

    def require(self, condition: Any, fault: str) -> None:
        if not np.all(condition):
            raise Damage(f"its {self.holds} {fault}")

    def array(self, start: int, count: int, dtype: np.dtype[Any] = WORD) -> NDArray[Any]:
        self.require(start + count * dtype.itemsize <= len(self.data), "are cut short")
        return np.frombuffer(self.data, dtype, count, start)

    def words_at(self, places: Ints) -> Ints:
        """The words that start at these bytes, which need not be multiples of four."""
        self.require((places >= 0) & (places <= len(self.data) - 4), "point out of their part")
        every = np.ndarray(len(self.data) - 3, WORD, self.data, strides=(1,))
        return every[places].astype(np.int64)


def run_places(starts: Ints, lengths: Ints, stride: int) -> Ints:
    """The byte offset of every item in several arrays, whose items are `stride` bytes apart."""
    within = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
    return np.asarray(np.repeat(starts, lengths) + stride * within)


NAMES_PART = b"CQDB"
_HEAD, _RECORD = struct.Struct("<4s5I"), struct.Struct("<II")
_BYTE_ORDER, _TABLES = 0x62445371, 256
_FIRST_RECORD = _HEAD.size + 8 * _TABLES


def read_names(part: FilePart, count: int) -> list[str]:
    """The names by their numbers. The stored hashes serve as their checksums."""
    byte_order, indexed, index_place = part.array(12, 3).tolist()
    part.require(byte_order == _BYTE_ORDER, "have an unknown byte order")
    part.require(indexed >= count, "are fewer than its header says")
    records = part.array(index_place, count).astype(np.int64)
    part.require(part.words_at(records) == np.arange(count), "are wrongly numbered")
    starts, sizes = records + _RECORD.size, part.words_at(records + 4)
    # Records that overlapped could make a small file take any amount of memory.
    part.require(sizes.sum(dtype=float) <= len(part.data), "are longer than their part")
    bounds = zip(starts.tolist(), (starts + sizes).tolist(), strict=True)
    keys = [part.data[start:end] for start, end in bounds]
    part.require([key.find(0) + 1 or -1 for key in keys] == sizes.tolist(), "have a broken name")

    places, lengths = part.array(_HEAD.size, 2 * _TABLES).astype(np.int64).reshape(-1, 2).T
    part.require(lengths.sum() == 2 * count, "have hash tables of the wrong size")
    slots = run_places(places, lengths, 8)
    slots = slots[part.words_at(slots + 4) != 0]
    numbers = part.words_at(part.words_at(slots + 4))
    part.require(np.array_equal(np.sort(numbers), np.arange(count)), "have a broken hash table")
    part.require(part.words_at(slots) == lookup3(keys)[numbers], "do not match their hashes")
    names = [_decoded(key[:-1]) for key in keys]
    part.require(len(set(names)) == count, "have a name twice")
    return names


def names_part(names: Sequence[str]) -> bytes:
    keys = [encoded(name) + b"\0" for name in names]
    records = [_RECORD.pack(number, len(key)) + key for number, key in enumerate(keys)]
    *places, slots_place = np.cumsum([_FIRST_RECORD, *map(len, records)]).tolist()
    codes = lookup3(keys)
    lengths = 2 * np.bincount(codes % _TABLES, minlength=_TABLES)
    firsts = lengths.cumsum() - lengths
    slots, bounds = [(0, 0)] * (2 * len(keys)), np.stack([firsts, lengths], 1).tolist()
    for code, place in zip(codes.tolist(), places, strict=True):
        (first, length), probe = bounds[code % _TABLES], code // _TABLES
        while slots[first + probe % length][1]:
            probe += 1
        slots[first + probe % length] = code, place
    tables = np.stack([(slots_place + 8 * firsts) * (lengths > 0), lengths], 1).astype(WORD)
    index_place = slots_place + 8 * len(slots)
    size = index_place + 4 * len(keys)
    head = _HEAD.pack(NAMES_PART, size, 0, _BYTE_ORDER, len(keys), index_place if keys else 0)
    ending = [np.array(part, WORD).tobytes() for part in (slots, places)]
    return b"".join([head, tables.tobytes(), *records, *ending])


def encoded(name: str) -> bytes:
    """A name in UTF-8. Bytes that were not UTF-8, and lone surrogates, read back as they were."""
    if "\0" in name:
        raise ChaintagError(f"a CRFsuite file cannot hold {name!r:.60}: a NUL would end the name")
    with suppress(UnicodeEncodeError):
        if _decoded(raw := name.encode(errors="surrogateescape")) == name:
            return raw
    return name.encode(errors="surrogatepass")


def _decoded(raw: bytes) -> str:
    try:
        return raw.decode(errors="surrogatepass")
    except UnicodeDecodeError:
        return raw.decode(errors="surrogateescape")
