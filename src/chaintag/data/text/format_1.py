"""The tokeniser of models in format 1. It is frozen: a change here changes their answers."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import regex

from chaintag.data.sentence import Sentence
from chaintag.data.text.chunks import ChunkCutter
from chaintag.data.text.conventions import Usage
from chaintag.data.text.tokenizer import Pairs, Tokenizer

_SEPARATOR = re.compile(r"[^\S ]|[\x00-\x1f\x7f\u200b\ufeff]")
_LAST_INITIAL = regex.compile(r"\p{Lu}\.|\d\d?\.")
_STOP = re.compile(r"([.!?…]+|[。！？؟।]+)[\"'”’»)\]」』）]*|\n[^\S\n]*\n|\u2029")
_ABBREVIATIONS = (
    "Mr. Mrs. Ms. Dr. Prof. St. Mt. Jr. Sr. Gen. Gov. Sen. Rep. Rev. Capt. Col. Lt. Sgt. "
    "Inc. Corp. Co. Ltd. Bros. Ave. vs. etc. Jan. Feb. Aug. Sept. Oct. Nov. Dec."
)


@dataclass(frozen=True)
class Format1Tokenizer(Tokenizer):
    """It normalises nothing, reads no markup, and ends sentences by one rule."""

    format = 1
    _stored = ("joins", "clitics", "compounds", "words", "ordinals", "characters")
    _cutter_class = ChunkCutter

    words: frozenset[str] = frozenset(_ABBREVIATIONS.split())

    @classmethod
    def fit(cls, sentences: Iterable[Sentence]) -> Self:
        usage = Usage(sentences)
        rules = cls._following(usage)
        return replace(rules, words=usage.words(cls.words, rules._cutter.pieces))

    def normalise(self, tokens: Sequence[str]) -> Sequence[str]:
        return tokens

    def _split(self, text: str) -> tuple[Pairs, Pairs]:
        offsets = self._cutter.offsets(_SEPARATOR.sub(" ", text))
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
