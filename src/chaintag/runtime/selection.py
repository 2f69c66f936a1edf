"""Active learning: picks the sentences that are most worth labelling next."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

# A word's uncertainty counts this much less for each picked sentence that already shows it.
_DECAY = 0.3
# The decay stops here, at under a millionth. That bounds how often a sentence is scored again.
_LEAST_WEIGHT = _DECAY**12
# What it costs to read a sentence, beyond its tokens. Without it, the shortest would win.
_OVERHEAD = 4
# Two sentences are near-duplicates if they share this percentage of all their words.
_ALIKE = 70
_BLOCK_SIZE = 8192
_NUMBER = re.compile(r"\d+")


def select(
    sentences: Sequence[Sequence[str]],
    confidences: Sequence[Sequence[float]],
    labelled: Iterable[Sequence[str]] = (),
) -> Iterator[int]:
    """The sentences' indices, in order of their uncertainty for each token to be read.

    Near-duplicates of an earlier pick, or of a sentence that is `labelled`, are left out.
    """
    keys = [_keys(tokens) for tokens in sentences]
    weights = {key: 1.0 for words in keys for key in words}
    blocks = [_Block()]

    def take(words: set[str]) -> None:
        if blocks[-1].count == _BLOCK_SIZE:
            blocks.append(_Block())
        blocks[-1].add(words)

    def cost(index: int) -> float:
        pairs = zip(keys[index], confidences[index], strict=True)
        uncertainty = sum([(1 - confidence) * weights[key] for key, confidence in pairs])
        return -uncertainty / (len(keys[index]) + _OVERHEAD)

    for tokens in labelled:
        take(set(_keys(tokens)))
    # A sentence's worth only falls as others are picked, so only the top need be scored again.
    heap = [(cost(index), index) for index, words in enumerate(keys) if words]
    heapq.heapify(heap)
    while heap:
        before, index = heapq.heappop(heap)
        if (now := cost(index)) > before:
            heapq.heappush(heap, (now, index))
            continue
        words = set(keys[index])
        if not any(block.has_one_like(words) for block in blocks):
            take(words)
            weights.update({word: max(weights[word] * _DECAY, _LEAST_WEIGHT) for word in words})
            yield index


def _keys(tokens: Sequence[str]) -> list[str]:
    return [_NUMBER.sub("0", token.casefold()) for token in tokens]


class _Block:
    """Sets of words that are compared with another set all at once. Bit i of a mask is set i.

    An index of rare words would not do: in a small vocabulary no word is rare.
    """

    def __init__(self) -> None:
        self.count = 0
        self._with_word: defaultdict[str, int] = defaultdict(int)
        self._of_size: defaultdict[int, int] = defaultdict(int)

    def add(self, words: set[str]) -> None:
        bit = 1 << self.count
        self.count += 1
        self._of_size[len(words)] |= bit
        for word in words:
            self._with_word[word] |= bit

    def has_one_like(self, words: set[str]) -> bool:
        # How many of the words each set has, as a binary counter: a mask for each digit.
        digits = [0] * len(words).bit_length()
        for word in words:
            carry, place = self._with_word.get(word, 0), 0
            while carry:
                digits[place], carry = digits[place] ^ carry, digits[place] & carry
                place += 1
        for size in range(len(words) * _ALIKE // 100, len(words) * 100 // _ALIKE + 1):
            # shared / (len(words) + size - shared) >= _ALIKE / 100, solved for shared.
            needed = -(-_ALIKE * (len(words) + size) // (100 + _ALIKE))
            if size in self._of_size and needed <= len(words):
                enough = self._of_size[size]
                for place, digit in enumerate(digits):  # counter >= needed, from the lowest digit
                    enough = enough & digit if needed >> place & 1 else enough | digit
                if enough & self._of_size[size]:
                    return True
        return False
