"""The rules of a `simple` tokeniser. Stored models depend on them, so they must never change."""

import re
from bisect import bisect_left
from itertools import pairwise

import regex

from chaintag.data.text.chunks import ChunkCutter

Pairs = list[tuple[int, int]]

_SEPARATOR = re.compile(r"[^\S ]|[\x00-\x1f\x7f\u200b\ufeff]")
_LAST_INITIAL = regex.compile(r"\p{Lu}\.|\d\d?\.")
_STOP = re.compile(r"([.!?…]+|[。！？؟।]+)[\"'”’»)\]」』）]*|\n[^\S\n]*\n|\u2029")
_ABBREVIATIONS = (
    "Mr. Mrs. Ms. Dr. Prof. St. Mt. Jr. Sr. Gen. Gov. Sen. Rep. Rev. Capt. Col. Lt. Sgt. "
    "Inc. Corp. Co. Ltd. Bros. Ave. vs. etc. Jan. Feb. Aug. Sept. Oct. Nov. Dec."
)
ABBREVIATIONS = frozenset(_ABBREVIATIONS.split())


def split(text: str, cutter: ChunkCutter) -> tuple[Pairs, Pairs]:
    """Each token's (start, end) in the text, and each sentence's in the tokens."""
    offsets = cutter.offsets(_SEPARATOR.sub(" ", text))
    if text.rstrip().endswith(".") and offsets and _LAST_INITIAL.fullmatch(text, *offsets[-1]):
        start, end = offsets.pop()  # Nothing follows, so the full stop is the sentence's.
        offsets += [(start, end - 1), (end - 1, end)]
    return offsets, _sentences(text, offsets)


def _sentences(text: str, offsets: Pairs) -> Pairs:
    """A sentence ends at an empty line, or at a stop that is a token before a fresh start."""
    bounds = [0]
    for stop in _STOP.finditer(text):
        following = bisect_left(offsets, (stop.end(),))
        if not bounds[-1] < following < len(offsets):
            continue
        if stop[1]:
            stop_token, start = bisect_left(offsets, (stop.start(),)), offsets[following][0]
            spaced = start > stop.end() or stop[1][0] not in ".!?…"
            goes_on = text[start].islower() or text[start] in ",;:"
            if offsets[stop_token][0] != stop.start() or goes_on or not spaced:
                continue
        bounds.append(following)
    return list(pairwise([*bounds, len(offsets)])) if offsets else []
