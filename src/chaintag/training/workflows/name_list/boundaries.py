"""Finds the whole names around the mentions of a list's terms, and the names' abbreviations.

A match says that a name is there, not where it starts: "cancer" matches in "breast cancer".
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chaintag.data.tagset import Span
from chaintag.training.workflows.name_list.text import EDGE, NOUNS, Text, is_acronym

# A type has long names if this share of its mentions follow a word that could be part of them.
_LONG_SHARE = 0.17
# A modifier is surely part of a name if this share of its mentions stand before one.
_LOYAL_SHARE = 0.2
_BOUND_SHARE, _DEPENDENT_SHARE = 0.8, 0.5  # of a word's mentions
# Where this share of a type's listed names are phrases in lower case, a new name must be one too.
_PHRASAL_SHARE = 0.6
# A letter, a Roman numeral, or a few characters with a digit; or a Greek letter's name.
_AFFIX = re.compile(r"[^\W_]|[IVX]{2,3}|(?=.*\d)\w{2,3}|\d*(?i:alpha|beta|gamma|delta)")
_MOST_MODIFIERS, _LONGEST_ABBREVIATION = 3, 3  # in tokens


class WholeName(NamedTuple):
    """The tokens `start` to `end` are in a name, which may begin as early as `earliest`."""

    earliest: int
    start: int
    end: int
    type: str


def whole_names(text: Text, heads: Sequence[Span]) -> list[WholeName]:
    """The names that these mentions are in. Both are in order, and do not overlap."""
    heads = list(_joined(text, heads))
    modifiers, names = _Modifiers(text, heads), list[WholeName]()
    for number, (start, end, kind) in enumerate(heads):
        floor = names[-1].end if names else 0
        ceiling = heads[number + 1][0] if number + 1 < len(heads) else len(text.words)
        start, end = _with_affixes(text, start, end, floor, ceiling)
        names.append(
            WholeName(*modifiers.starts(start, kind, floor), modifiers.end(end, ceiling), kind)
        )
    matched = {end for _, end, _ in text.matches}
    return [name for name in names if name.end in matched or not modifiers.is_bare(name)]


def abbreviations(text: Text, names: Sequence[WholeName]) -> dict[str, str]:
    """The type of each term that the text defines, as in "heart failure (HF)", or else O."""
    types, votes = {name.end: name.type for name in names}, defaultdict[str, Counter[str]](Counter)
    for opening in (at for at, word in enumerate(text.words) if word == "("):
        inside = text.words[opening + 1 : opening + _LONGEST_ABBREVIATION + 2]
        short = inside[: inside.index(")")] if ")" in inside else []
        if _abbreviates(text, "".join(short), opening) and short[1:2] in ([], ["-"]):
            votes[text.term(opening + 1, opening + 1 + len(short))][types.get(opening, "O")] += 1
    return {term: counts.most_common(1)[0][0] for term, counts in votes.items()}


def _abbreviates(text: Text, short: str, end: int) -> bool:
    """Whether a word before `end` has the first of these letters, and most others follow it."""
    letters = [letter for letter in short.lower() if letter.isalpha()]
    if not (1 < len(letters) <= 7 and (is_acronym(short) or (short.istitle() and len(short) < 5))):
        return False
    for start in range(end - 1, max(end - 2 * len(letters) - 2, 0), -1):
        if text.words[start] == EDGE:
            break
        long = "".join(text.lowered[start:end])
        if long[0] == letters[0] and sum(letter not in long for letter in letters) <= 1:
            return True
    return False


def _joined(text: Text, heads: Sequence[Span]) -> Iterator[Span]:
    """The mentions, with those of one type that touch as one: "sodium valproate"."""
    held: list[Span] = []
    for start, end, kind in heads:
        if held and held[0][1:] == (start, kind):
            start = held.pop()[0]
        yield from held
        held = [(start, end, kind)]
    yield from held


def _with_affixes(text: Text, start: int, end: int, floor: int, ceiling: int) -> tuple[int, int]:
    """A mention with the short pieces that belong to it: "5-fluorouracil", "vitamin E"."""
    words = text.words
    while start - 2 >= floor and words[start - 1] == "-" and _AFFIX.fullmatch(words[start - 2]):
        start -= 2
    if end + 2 <= ceiling and words[end] == "-" and words[end + 1].isdigit():
        end += 2 * is_acronym(words[end - 1])
    elif end < ceiling and words[end].isupper() and _AFFIX.fullmatch(words[end]):
        end += text.parts_of_speech[end] not in ("PRON", EDGE)
    return start, end


def _are_capitalised(text: Text, *places: int) -> bool:
    return all(text.words[at].istitle() for at in places)


class _Modifiers:
    """Which of the nouns and adjectives around a mention are part of its name."""

    def __init__(self, text: Text, heads: Sequence[Span]) -> None:
        self._text, words = text, text.lowered
        self._before_names = Counter(
            (words[at], kind) for start, _, kind in heads for at in self._modifiers(start, 0)
        )
        # What follows a listed name, as "tablets" may, is no part of another.
        free = {words[end] for _, end, _ in text.matches}
        ends = (end for _, end, _ in heads if words[end] not in free)
        self._after_names = Counter((words[end - 1], words[end]) for end in ends)
        modified = [
            (end, kind) for start, end, kind in heads if self._start(start, kind, 0) < start
        ]
        of_types, mentions = Counter(k for _, k in modified), Counter(k for _, _, k in heads)
        self._shares = {kind: of_types[kind] / mentions[kind] for kind in mentions}
        listed = {(tuple(text.words[start:end]), kind) for start, end, kind in text.matches}
        phrases = Counter(kind for name, kind in listed if len(name) > 1 and name[-1].islower())
        sizes = Counter(kind for _, kind in listed)
        self._phrasal = {kind for kind in sizes if phrases[kind] > _PHRASAL_SHARE * sizes[kind]}
        self._modified = Counter(words[end - 1] for end, _ in modified)

    def starts(self, start: int, kind: str, floor: int) -> tuple[int, int]:
        """Where the name of a mention at `start` may begin, and where it has surely begun."""
        if self._shares[kind] < _LONG_SHARE:
            return start, start
        return min([start, *self._modifiers(start, floor)]), self._start(start, kind, floor)

    def end(self, end: int, ceiling: int) -> int:
        """The end of a name whose last word may hardly occur without the next: "folic acid"."""
        words, parts = self._text.lowered, self._text.parts_of_speech
        together, count = (
            self._after_names[words[end - 1], words[end]],
            self._text.counts[words[end - 1]],
        )
        is_bound = together >= _BOUND_SHARE * count and (together > 2 or parts[end - 1] == "ADJ")
        return end + (is_bound and end < ceiling and parts[end] in NOUNS)

    def is_bare(self, name: WholeName) -> bool:
        """Whether it is one word that mostly has a modifier, as "failure" has, or must have one."""
        word = self._text.lowered[name.start]
        is_alone = name.earliest + 1 == name.end
        if name.type in self._phrasal and not is_acronym(self._text.words[name.start]):
            return name.start + 1 == name.end
        return is_alone and self._modified[word] > _DEPENDENT_SHARE * self._text.counts[word]

    def _start(self, start: int, kind: str, floor: int) -> int:
        for at in self._modifiers(start, floor):
            word = self._text.lowered[at]
            if self._before_names[word, kind] < _LOYAL_SHARE * self._text.counts[word]:
                break
            start = at
        return start

    def _modifiers(self, start: int, floor: int) -> list[int]:
        """The places of the words before `start` that could be part of a name, nearest first.

        Only a common noun has any. A proper name or a code is whole as it is.
        """
        text, places = self._text, list[int]()
        most = _MOST_MODIFIERS * (text.words[start].islower() and text.words[start][0].isalpha())
        while len(places) < most:
            before = text.lowered[start - 2 : start]
            possessive = 1 if before[1] == "'s" else 2 * (before == ["'", "s"])
            start -= 1 + possessive
            is_fit = text.words[start].istitle() if possessive else text.can_modify(start)
            while text.words[start - 1] == "-" and _are_capitalised(text, start - 2, start):
                start, is_fit = start - 2, True  # as in "Stevens-Johnson syndrome"
            if start < floor or not is_fit:
                break
            places.append(start)
        return places
