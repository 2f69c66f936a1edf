"""Picks the sentences that are most worth labelling next."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

# A word's doubt counts this much less for each picked sentence that already shows it.
_DECAY = 0.3
# What it costs to read a sentence, beyond its tokens. Without it, the shortest would win.
_OVERHEAD = 4
# Two sentences are near-duplicates if they share this much of all their words.
_ALIKE = 0.7
_NUMBER = re.compile(r"\d+")


def select(
    sentences: Sequence[Sequence[str]],
    confidences: Sequence[Sequence[float]],
    labelled: Iterable[Sequence[str]] = (),
) -> Iterator[int]:
    """Places, the best first: by the doubt that each would clear up, for each token to be read.

    None is nearly the same as an earlier one, or as one that is `labelled`.
    """
    keys = [_keys(tokens) for tokens in sentences]
    taken, shown = _Taken(Counter(key for own in keys for key in set(own))), Counter[str]()
    for tokens in labelled:
        taken.add(frozenset(_keys(tokens)))

    def cost(place: int) -> float:
        pairs = zip(keys[place], confidences[place], strict=True)
        doubt = sum((1 - confidence) * _DECAY ** shown[key] for key, confidence in pairs)
        return -doubt / (len(keys[place]) + _OVERHEAD)

    # A sentence's worth only falls as others are picked, so only the top need be looked at again.
    heap = [(cost(place), place) for place, own in enumerate(keys) if own]
    heapq.heapify(heap)
    while heap:
        before, place = heapq.heappop(heap)
        if (now := cost(place)) > before:
            heapq.heappush(heap, (now, place))
        elif not taken.has_one_like(words := frozenset(keys[place])):
            taken.add(words)
            shown.update(words)
            yield place


def _keys(tokens: Sequence[str]) -> list[str]:
    return [_NUMBER.sub("0", token.casefold()) for token in tokens]


class _Taken:
    """Sets of words. Two that are alike must share one of the rarest few of each."""

    def __init__(self, counts: Counter[str]) -> None:
        self._counts = counts
        self._by_word: defaultdict[str, set[frozenset[str]]] = defaultdict(set)

    def add(self, words: frozenset[str]) -> None:
        for word in self._rarest(words):
            self._by_word[word].add(words)

    def has_one_like(self, words: frozenset[str]) -> bool:
        return any(
            len(words & other) >= _ALIKE * len(words | other)
            for word in self._rarest(words)
            for other in self._by_word.get(word, ())
        )

    def _rarest(self, words: frozenset[str]) -> list[str]:
        ranked = sorted(words, key=lambda word: (self._counts[word], word))
        return ranked[: int(len(words) * (1 - _ALIKE) + 1e-9) + 1]
