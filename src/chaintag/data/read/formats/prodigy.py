"""Reads what is particular to Prodigy's records: their answers, and their tokens."""

from collections.abc import Iterable, Iterator
from typing import Any

from chaintag.data.read.formats.annotations import ordered_pairs
from chaintag.data.read.record import align
from chaintag.data.read.sniff.fields import Object, is_binary
from chaintag.data.sentence import Offsets


def merge_binary(records: Iterable[tuple[int, Object]]) -> Iterator[tuple[int, Object]]:
    """The records, with all the accepted binary ones of a text as one. Those come last."""
    merged: dict[str, tuple[int, dict[str, Any]]] = {}
    for line, record in records:
        if is_binary(record) and not is_turned_down(record):
            _, first = merged.setdefault(record["text"], (line, {**record, "spans": []}))
            first["spans"] += record["spans"]
        else:
            yield line, record
    yield from merged.values()


def is_turned_down(item: Any) -> bool:
    """Whether this record or span was rejected or ignored."""
    return isinstance(item, dict) and item.get("answer") in ("reject", "ignore")


def token_offsets(tokens: Any, text: str) -> Offsets | None:
    """The offsets of the tokens that a record lists, without those that are only spacing."""
    if not isinstance(tokens, list) or not all(isinstance(token, dict) for token in tokens):
        return None
    offsets = ordered_pairs([[token.get("start"), token.get("end")] for token in tokens], len(text))
    kept = [(start, end) for start, end in offsets or () if text[start:end].strip(" \t\r\n")]
    return align([text[start:end] for start, end in kept], text) if kept else None
