"""Counts how a corpus was tokenised: what it keeps together, and what it takes apart."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import pairwise

import regex

from chaintag.data.sentence import Sentence

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
LONGEST_CLITIC = 7
MOST_PIECES = 6
_MOST_WORDS = 5000

_LETTER = regex.compile(rf"[[\p{{L}}\p{{M}}]--{UNSPACED}]", regex.V1)
_MARK = regex.compile(r"[\p{P}\p{S}]")
_CLITIC = re.compile(r"n't|['-][^\W\d_]+|[^\W\d_]+'")
# Without the raw text, a token that is one of these marks may well have had spaces around it.
_OFTEN_SPACED = "&:,.@"


def fold(text: str) -> str:
    return text.lower().replace("’", "'")


def context(before: str, mark: str, after: str) -> str:
    """A mark between the kinds of its neighbours: "a" a letter, "9" a digit, "^" anything else."""
    place = _kind(before[-1:]) + fold(mark) + _kind(after[:1])
    return "a$^" if place == "a$9" else place  # "US$5" is "US$ 5" without the space.


@lru_cache(maxsize=4096)
def _kind(character: str) -> str:
    return "9" if character.isdigit() else "a" if _LETTER.match(character) else "^"


class Usage:
    """A corpus's tokens, and its runs of two or three tokens that may have had no space inside.

    The raw text shows which runs had none. Without it, any run might.
    """

    def __init__(self, sentences: Iterable[Sentence]) -> None:
        self.tokens: Counter[str] = Counter()
        self.openers: Counter[str] = Counter()
        self.touching: Counter[tuple[str, ...]] = Counter()
        self.unsure: Counter[tuple[str, ...]] = Counter()
        self.marks_apart: Counter[str] = Counter()
        for sentence in sentences:
            self.tokens.update(sentence.tokens)
            self.openers.update(sentence.tokens[:1])
            if sentence.offsets is None:
                self._count(sentence.tokens, self.unsure)
                continue
            start, offsets = 0, sentence.offsets
            for end in range(1, len(offsets) + 1):
                if end == len(offsets) or offsets[end - 1][1] < offsets[end][0]:
                    if end - start > 1:
                        self._count(sentence.tokens[start:end], self.touching)
                    start = end

    def _count(self, run: tuple[str, ...], counter: Counter[tuple[str, ...]]) -> None:
        counter.update(pairwise(run))
        counter.update(zip(run, run[1:], run[2:], strict=False))
        for before, token, after in zip(("", *run), run, (*run[1:], ""), strict=False):
            if len(token) != 1 or token.isalnum():
                continue
            if counter is self.touching:
                self.marks_apart[context(before, token, after)] += 2
                continue
            self.marks_apart[context("", token, after)] += 1
            self.marks_apart[context(before, token, "")] += 1
            if token not in _OFTEN_SPACED:
                self.marks_apart[context(before, token, after)] += 1

    def is_by_character(self) -> bool:
        """Whether even numbers and Latin words are cut into characters."""
        spelt = [(len(t), n) for t, n in self.tokens.items() if t.isascii() and t.isalnum()]
        single = sum(n for token, n in self.tokens.items() if len(token) == 1)
        return single > 0.9 * self.tokens.total() and (
            sum(n for size, n in spelt if size == 1) > 9 * sum(n for size, n in spelt if size > 1)
        )

    def has_ordinals(self) -> bool:
        """Whether "3." is a token inside sentences, and not only at the head of a list item."""
        numbers = [str(number) for number in range(1, 100)]
        whole = sum(self.tokens[f"{number}."] - self.openers[f"{number}."] for number in numbers)
        return whole > 2 + 3 * sum(self._apart((number, ".")) for number in numbers)

    def joins(self, default: frozenset[str]) -> frozenset[str]:
        # Distinct tokens are counted too, so that one frequent word does not make a rule.
        inside: Counter[str] = Counter()
        distinct: Counter[str] = Counter()
        for token, count in self.tokens.items():
            if token.isalnum() or "://" in token or _CLITIC.fullmatch(fold(token)):
                continue
            for mark in _MARK.finditer(token):
                at = mark.start()
                place = context(token[at - 1 : at], mark[0], token[at + 1 : at + 2])
                inside[place] += count
                distinct[place] += 1
        # `marks_apart` counts in halves: a mark that may have been spaced is worth one.
        kept = {place for place in default if self.marks_apart[place] <= 2 * inside[place] + 4}
        # "n't" is cut from a whole word, so its apostrophe joins, even where quotes abound.
        if self._cuts_negation():
            kept.add("a'a")
        learnt = {
            place
            for place, count in inside.items()
            if distinct[place] >= 3 and count > self.marks_apart[place] and _may_join(place)
        }
        return frozenset(kept | learnt)

    def clitics(self, default: frozenset[str]) -> frozenset[str]:
        alone: Counter[str] = Counter()
        attached: Counter[str] = Counter()
        for token, count in self.tokens.items():
            if token.isalnum():
                continue
            word = fold(token)
            alone[word] += count
            for size in range(2, min(LONGEST_CLITIC + 1, len(word))):
                attached[word[:size] if word[size - 1] == "'" else ""] += count
                attached[word[-size:]] += count
        found = {
            word
            for word, count in alone.items()
            if count >= 3 and len(word) <= LONGEST_CLITIC and _CLITIC.fullmatch(word)
        }
        return frozenset(word for word in default | found if alone[word] >= attached[word])

    def compounds(self) -> frozenset[str]:
        return frozenset(
            " ".join(run)
            for run, count in self.touching.items()
            if len(run) == 2
            and all(map(_LETTER.fullmatch, word := "".join(run)))
            and count > 1 + self.tokens[word]
        )

    def words(self, default: frozenset[str], cut: Callable[[str], list[str]]) -> frozenset[str]:
        """The tokens that `cut` would take apart, and that the corpus more often keeps whole."""
        kept = {word for word in default if self._apart((word[:-1], ".")) <= self.tokens[word] + 1}
        for token, count in self.tokens.most_common():
            if len(kept) >= _MOST_WORDS:
                break
            short_form = token.endswith(".") and token[:-1].isalpha()
            if (count < 2 and not short_form) or len(token) > 30 or len(token.split()) != 1:
                continue
            pieces = tuple(cut(token))
            # "Calif." is a short form, but a stray "said." is not: "said" is a word already.
            against = max(self._apart(pieces), self.tokens[token[:-1]] // 4 if short_form else 0)
            if 1 < len(pieces) <= MOST_PIECES and count > against and not pieces[0].isdigit():
                kept.add(token)
        return frozenset(kept)

    def _cuts_negation(self) -> bool:
        """Whether the corpus writes "do n't" more often than "don ' t"."""
        clitics = sum(self.tokens[f"n{mark}t"] for mark in "'’")
        return clitics > sum(self._apart((mark, "t")) for mark in "'’")

    def _apart(self, run: tuple[str, ...]) -> int:
        return self.touching[run] + self.unsure[run]


def _may_join(place: str) -> bool:
    """Punctuation that ends a word, or that quotes or brackets it, is never part of it."""
    left, mark, right = place[0], place[1:-1], place[-1]
    if left == right == "^":
        return False
    if "^" in (left, right):
        return mark not in ".,:;!?\"'()[]«»“”‘" or place == "^.9"
    return mark not in ',:;!?()[]"' or left == right == "9"
