"""A CQDB chunk, which numbers names. Its places count from its own start.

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

import numpy as np

from chaintag.errors import ChaintagError
from chaintag.features.dicts.crfsuite_format.layout import WORD, Chunk, run_places
from chaintag.kernels.sparse import lookup3

NAME = b"CQDB"
_HEAD, _RECORD = struct.Struct("<4s5I"), struct.Struct("<II")
_BYTE_ORDER, _TABLES = 0x62445371, 256
_FIRST_RECORD = _HEAD.size + 8 * _TABLES


def read_names(chunk: Chunk, count: int) -> list[str]:
    """The names by their numbers. The stored hashes serve as their checksums."""
    byte_order, indexed, index_place = chunk.array(12, 3).tolist()
    chunk.require(byte_order == _BYTE_ORDER, "have an unknown byte order")
    chunk.require(indexed >= count, "are fewer than its header says")
    records = chunk.array(index_place, count).astype(np.int64)
    chunk.require(chunk.words_at(records) == np.arange(count), "are wrongly numbered")
    starts, sizes = records + _RECORD.size, chunk.words_at(records + 4)
    # Records that overlapped could make a small file take any amount of memory.
    chunk.require(sizes.sum(dtype=float) <= len(chunk.data), "are longer than their chunk")
    bounds = zip(starts.tolist(), (starts + sizes).tolist(), strict=True)
    keys = [chunk.data[start:end] for start, end in bounds]
    chunk.require([key.find(0) + 1 or -1 for key in keys] == sizes.tolist(), "have a broken name")

    places, lengths = chunk.array(_HEAD.size, 2 * _TABLES).astype(np.int64).reshape(-1, 2).T
    chunk.require(lengths.sum() == 2 * count, "have hash tables of the wrong size")
    slots = run_places(places, lengths, 8)
    slots = slots[chunk.words_at(slots + 4) != 0]
    numbers = chunk.words_at(chunk.words_at(slots + 4))
    chunk.require(np.array_equal(np.sort(numbers), np.arange(count)), "have a broken hash table")
    chunk.require(chunk.words_at(slots) == lookup3(keys)[numbers], "do not match their hashes")
    names = [_decoded(key[:-1]) for key in keys]
    chunk.require(len(set(names)) == count, "have a name twice")
    return names


def names_chunk(names: Sequence[str]) -> bytes:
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
    head = _HEAD.pack(NAME, size, 0, _BYTE_ORDER, len(keys), index_place if keys else 0)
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
