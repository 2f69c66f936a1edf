"""Splits multiword tokens into their words, such as "del" into "de" and "el", by learnt rules."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from chaintag.caching import cached_property
from chaintag.data.sentence import Multiword
from chaintag.data.text.normalisation import normalised

# The most characters of a token's end or start that a rule looks at.
LONGEST_AFFIX = 12
LONGEST_MULTIWORD = 60
_CACHED_TOKENS = 50_000

Pairs = Sequence[tuple[int, int]]
Parts = tuple[str, ...]


class Words(NamedTuple):
    """A text's words. `firsts` has the first word of each token that they came from, and the end.

    The words of a multiword token have offsets of their own if they spell it, and else all have
    the token's.
    """

    tokens: tuple[str, ...]
    offsets: Pairs
    sentences: Pairs
    multiwords: tuple[Multiword, ...] = ()
    firsts: Sequence[int] = ()


def folded(word: str) -> str:
    """The word in lower case, with as many characters."""
    return word.replace("İ", "i").lower()


def by_ending(word: str, endings: Mapping[str, Parts]) -> Parts:
    """A folded word's parts by the rule for its longest ending. The first part takes the stem."""
    for size in range(min(LONGEST_AFFIX, len(word) - 1), 0, -1):
        if parts := endings.get(word[-size:]):
            return (word[:-size] + parts[0], *parts[1:])
    return (word,)


def mirrored(parts: Iterable[str]) -> Parts:
    """The parts as read from the right, which makes a beginning an ending."""
    return tuple(part[::-1] for part in parts)[::-1]


@dataclass(frozen=True)
class MultiwordSplitter:
    """The rules for multiword tokens. `Tokenizer` describes the fields."""

    multiwords: frozenset[str]
    endings: frozenset[str]
    beginnings: frozenset[str]
    attached: frozenset[str]

    def split(self, text: str, tokens: Sequence[str], offsets: Pairs, sentences: Pairs) -> Words:
        """The words of a text that has been cut into these tokens."""
        words: list[str] = []
        places: list[tuple[int, int]] = []
        ranges: list[tuple[int, int]] = []
        splits = list(map(self._split_token, tokens))
        firsts = list(accumulate((len(parts) or 1 for parts in splits), initial=0))
        done, starts = 0, {first for first, _ in sentences}
        for at in [at for at, parts in enumerate(splits) if parts]:
            words += tokens[done:at]
            places += offsets[done:at]
            words += splits[at]
            places += _places(tokens[at], splits[at], *offsets[at])
            done, first = at + 1, firsts[at]
            touches = at not in starts and offsets[at - 1][1] == offsets[at][0]
            if touches and self._is_attached(tokens[at - 1], splits[at][0]):
                first = ranges.pop()[0] if ranges and ranges[-1][1] == first else first - 1
            if firsts[done] - first > 1:
                ranges.append((first, firsts[done]))
        words += tokens[done:]
        places += offsets[done:]
        multiwords = tuple(
            Multiword(a, b, text[places[a][0] : places[b - 1][1]]) for a, b in ranges
        )
        bounds = [(firsts[first], firsts[end]) for first, end in sentences]
        return Words(tuple(words), places, bounds, multiwords, firsts)

    def parts(self, word: str) -> Parts:
        """A folded word's parts: as it is listed, or by its ending, or by its beginning."""
        listed, endings, beginnings = self._rules
        if word in listed:
            return listed[word]
        parts = by_ending(word, endings)
        return parts if len(parts) > 1 else mirrored(by_ending(word[::-1], beginnings))

    def _is_attached(self, before: str, token: str) -> bool:
        last, word = folded(before[-1]), folded(normalised([token])[0])
        follows_word = last.isalnum() or last == "."
        return f"{last} {word}" in self.attached or (follows_word and word in self.attached)

    @cached_property
    def _split_token(self) -> Callable[[str], Parts]:
        """A token's words, or nothing if it is one word that is never attached to another."""
        attachable = {entry.rpartition(" ")[2] for entry in self.attached}

        @lru_cache(maxsize=_CACHED_TOKENS)
        def remembered(token: str) -> Parts:
            (word,) = normalised([token])
            parts = self.parts(folded(word)) if is_splittable(word) else (word,)
            if len(parts) > 1:
                return _as_written(parts, word, token)
            return (token,) if folded(word) in attachable else ()

        return lambda token: remembered(token) if len(token) <= 4 * LONGEST_MULTIWORD else ()

    @cached_property
    def _rules(self) -> tuple[dict[str, Parts], dict[str, Parts], dict[str, Parts]]:
        listed, endings, beginnings = (
            {key: tuple(parts) for key, *parts in (rule.split(" ") for rule in rules)}
            for rules in (self.multiwords, self.endings, self.beginnings)
        )
        return listed, endings, {key[::-1]: mirrored(parts) for key, parts in beginnings.items()}


def is_splittable(word: str) -> bool:
    """Whether it could be a multiword token, as an address or a path cannot."""
    return len(word) <= LONGEST_MULTIWORD and not any(mark in word for mark in " /@#\\")


def _as_written(parts: Parts, word: str, token: str) -> Parts:
    """Folded parts in the token's own characters if they spell it, and else in its case."""
    if "".join(parts) == folded(word):
        edges = accumulate(map(len, parts), initial=0)
        written = token if len(token) == len(word) else word
        return tuple(written[start:end] for start, end in pairwise(edges))
    if word.isupper() and len(word) > 1:
        return tuple(part.upper() for part in parts)
    return (parts[0].capitalize(), *parts[1:]) if word[0].isupper() else parts


def _places(token: str, words: Parts, start: int, end: int) -> Pairs:
    if "".join(words) != token:
        return [(start, end)] * len(words)
    return list(pairwise(accumulate(map(len, words), initial=start)))
