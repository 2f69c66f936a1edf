"""Tells prose in a language that a model has not learnt, in which it would leave the names."""

import re
from collections.abc import Sequence

import regex

from chaintag.data.text.conventions import UNSPACED

# A model that knows fewer words has learnt too little text to judge by.
_FEWEST_KNOWN = 5000
# Prose is foreign if, for each count of the model's most frequent words, less than this share of
# its own words is among them. Technical prose has the commonest, and a list of terms is known.
_SHARES = {35: 0.12, 1500: 0.35, 40_000: 0.8}
# Prose is a run of words between single spaces, mostly in lower case. Logs and lists have few.
_PROSE = regex.compile(r"(?<![\w.@/\\'-])[\p{L}\p{M}']++(?:[,;:]? [\p{L}\p{M}']++){4,}+")
_UNSPACED = regex.compile(UNSPACED)
_WORD = re.compile(r"[^\s,;:']{2,}")
_SHORTEST_RUN, _FEWEST_WORDS, _MOST_CHARACTERS = 5, 10, 100_000
_WORD_CHARACTERS = 5  # with its space, at least


class RankedWords:
    """A model's words in lower case, the most frequent first."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words if len(words) >= _FEWEST_KNOWN else ()
        self._most_frequent: dict[int, frozenset[str]] = {}

    def is_foreign(self, texts: Sequence[str]) -> bool:
        """Whether these texts are prose, and plainly not of this vocabulary."""
        if len(texts) == 1 and self._is_plainly_known(texts[0][:_MOST_CHARACTERS]):
            return False
        words: list[str] = []
        room = _MOST_CHARACTERS if self._words else 0
        for text in texts:
            if room <= 0:
                break
            if text.isascii() and text.count(" ") < _SHORTEST_RUN - 1:
                continue
            prose = " ".join(
                r for r in _PROSE.findall(text, 0, room) if 3 * r.count(",") < r.count(" ")
            )
            # Capitals mark names, which are unknown in any language.
            words += [word for word in _WORD.findall(prose) if not word[0].isupper()]
            words += [] if text.isascii() else _UNSPACED.findall(text, 0, room)[::2]
            room -= len(text)
        return len(words) >= _FEWEST_WORDS and all(
            sum(map(self._first(count).__contains__, words)) < share * len(words)
            for count, share in _SHARES.items()
        )

    def _is_plainly_known(self, text: str) -> bool:
        """A quick test: whether the commonest words have their share of the whole text."""
        count, share = min(_SHARES.items())
        common = [
            word for word in filter(self._first(count).__contains__, text.split()) if word[1:]
        ]
        return len(common) * _WORD_CHARACTERS >= share * len(text)

    def _first(self, count: int) -> frozenset[str]:
        if count not in self._most_frequent:
            self._most_frequent[count] = frozenset(self._words[:count])
        return self._most_frequent[count]
