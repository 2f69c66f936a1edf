"""Finds the sentences among a text's tokens."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise

import regex

from chaintag.data.text.abbreviations import BEFORE_NUMBERS
from chaintag.data.text.lines import line_ends_sentence
from chaintag.data.text.normalisation import Pairs, any_of, characters_in
from chaintag.data.text.seams import RAISED_NUMBERS

# Unicode's Sentence_Terminal, an ellipsis and the Tibetan shad. They are listed so that a stored
# model's sentences do not change with a library's version.
TERMINATORS = characters_in(
    "0021 002E 003F 0589 061D-061F 06D4 0700-0702 07F9 0837 0839 083D-083E 0964-0965 0F0D-0F0E "
    "104A-104B 1362 1367-1368 166E 1735-1736 17D4-17D5 1803 1809 1944-1945 1AA8-1AAB 1B4E-1B4F "
    "1B5A-1B5B 1B5E-1B5F 1B7D-1B7F 1C3B-1C3C 1C7E-1C7F 2024 2026 203C-203D 2047-2049 2CF9-2CFB "
    "2E2E 2E3C 2E53-2E54 2E60-2E61 3002 A4FF A60E-A60F A6F3 A6F7 A876-A877 A8CE-A8CF A92F "
    "A9C8-A9C9 AA5D-AA5F AAF0-AAF1 ABEB FE12 FE15-FE16 FE52 FE56-FE57 FF01 FF0E FF1F FF61 "
    "10A56-10A57 10F55-10F59 10F86-10F89 11047-11048 110BE-110C1 11141-11143 111C5-111C6 111CD "
    "111DE-111DF 11238-11239 1123B-1123C 112A9 113D4-113D5 1144B-1144C 115C2-115C3 115C9-115D7 "
    "11641-11642 1173C-1173E 11944 11946 11A42-11A43 11A9B-11A9C 11C41-11C42 11EF7-11EF8 "
    "11F43-11F44 16A6E-16A6F 16AF5 16B37-16B38 16B44 16D6E-16D6F 16E98 1BC9F 1DA88"
)
# These have other uses too, so what follows them decides. ";" is the question mark of Greek.
_AMBIGUOUS = ".!?…;"
_CANDIDATE = re.compile(any_of(f"{TERMINATORS};\n\u2029"))
# What belongs to a sentence after its terminator.
_AFTER_THE_STOP = (
    any_of(TERMINATORS),
    r"[)\]}”」』）】》〉*†‡]",
    r"[\"'“«»‹›](?!\w)",  # a quote that opens nothing
    r" ++[»”](?!\w)",  # as French spaces it
    r" *+\[[0-9][0-9,–\- ]{0,15}+\]|\[[a-z][a-z0-9 ]{0,24}+\]",  # "[3]", "[citation needed]"
    rf"{RAISED_NUMBERS}| {RAISED_NUMBERS}(?!\w)",
    r"(?<=\.)[0-9]{1,2}(?= )",  # a footnote's number that has lost its height
    r" ?[:;]-?[()DP](?!\w)",  # a smiley
)
_TAIL = re.compile(f"(?:{'|'.join(_AFTER_THE_STOP)}){{0,30}}+")
_INITIAL = regex.compile(r"\p{L}\.|\d\d?\.")
_ITEM_NUMBER = re.compile(r"[0-9]{1,2}(?:\.[0-9]{1,2}){0,3}|[IVX]{1,4}")
# In text with capitals, a word this short before a stop and lower case may be an unknown
# abbreviation. Before an opener in lower case, it must be two letters shorter still.
_LONGEST_ABBREVIATION = 5


@dataclass(frozen=True)
class SentenceSplitter:
    """The rules for the ends of sentences. `Tokenizer` describes the fields."""

    abbreviations: frozenset[str]
    titles: frozenset[str]
    also_words: frozenset[str]
    openers: frozenset[str]

    def split(self, text: str, offsets: Pairs) -> tuple[Pairs, Pairs]:
        """The tokens, of which the last in a sentence may lose its stop, and the sentences."""
        if not offsets:
            return [], []
        firsts, at, last = [0], 0, offsets[-1][0]
        while found := _CANDIDATE.search(text, at, last):
            mark, at = found[0], found.end()
            if mark == "\n" and _plainly_goes_on(text, offsets[firsts[-1]][0], found.start()):
                continue
            if mark not in "\n\u2029" and (tail := _TAIL.match(text, at)):
                at = tail.end()
            following = bisect_left(offsets, (at,))
            if not firsts[-1] < following < len(offsets):
                continue
            if mark == "\n":
                ends = self._ends_at_line(text, offsets, firsts[-1], following, found.start())
            elif mark in _AMBIGUOUS:
                ends = self._ends_at_stop(text, offsets, firsts[-1], following, found.start())
            else:
                is_decimal = mark == "．" and text[at : at + 1].isdecimal()
                ends = mark == "\u2029" or (mark in TERMINATORS and not is_decimal)
            if ends:
                firsts.append(following)
        firsts.append(len(offsets))
        return self._with_final_stops(text, offsets, firsts)

    def _ends_at_stop(self, text: str, offsets: Pairs, first: int, following: int, at: int) -> bool:
        """Whether the sentence from token `first` ends before `following`, at the mark at `at`."""
        holder = bisect_left(offsets, (at + 1,)) - 1
        (start, end), mark = offsets[holder], text[at]
        next_start, next_end = offsets[following]
        next_word = text[next_start:next_end] if next_end - next_start < 30 else text[next_start]
        if next_word[0] in ",;:.":
            return False
        if next_start == offsets[following - 1][1] and not _starts_afresh(text, next_start):
            return False
        if mark == ";":
            return "\u0386" <= text[at - 1 : at] <= "\u03ce" and next_word[0].isupper()
        if start < at:
            # Inside a token, it is the stop of an abbreviation, or none at all.
            return end == at + 1 and self._ends_after(text[start:end], next_word)
        if holder == first:
            return False  # as in "...Now"
        word = text[offsets[holder - 1][0] : at]
        if end == at + 1 and word + mark in self.abbreviations:
            return self._ends_after(word + mark, next_word)
        is_full_stop = mark == "." and end == at + 1
        if is_full_stop and holder == first + 1 and _ITEM_NUMBER.fullmatch(word):
            return False
        if next_word[0].isdecimal():
            return not (is_full_stop and word.casefold() in BEFORE_NUMBERS)
        if mark == "…" or (mark == "." and not is_full_stop):
            return next_word[0] != "-" and not next_word[0].islower()
        if not next_word[0].islower():
            return True
        is_bare = offsets[following - 1][1] == end  # and not as in '"Go!" she said'
        if _is_lower_case(text, offsets, first):
            return is_bare or (is_full_stop and text[end] != ")")
        longest = _LONGEST_ABBREVIATION - 2 * (next_word.capitalize() in self.openers)
        return is_full_stop and is_bare and len(word) > longest and word.isalpha()

    def _ends_after(self, abbreviation: str, next_word: str) -> bool:
        return next_word in self.openers and abbreviation not in self.titles

    def _ends_at_line(self, text: str, offsets: Pairs, first: int, following: int, at: int) -> bool:
        (start, end), (next_start, next_end) = offsets[following - 1 : following + 1]
        if text.find("\n", end, at) >= 0:
            return True  # an empty line
        return text[start:end] not in self.titles and line_ends_sentence(
            text,
            at,
            began=offsets[first][0],
            lower_case=_is_lower_case(text, offsets, first),
            before_opener=text[next_start:next_end] in self.openers,
        )

    def _with_final_stops(
        self, text: str, offsets: Pairs, bounds: list[int]
    ) -> tuple[Pairs, Pairs]:
        """Where a sentence ends in "Plan B.", the stop is the sentence's, and becomes a token."""
        tokens: Pairs = []
        sentences = []
        for first, following in pairwise(bounds):
            count = len(tokens)
            tokens += offsets[first:following]
            start, end = tokens[-1]
            word = text[start:end]
            if end - start > 1 and (word in self.also_words or _INITIAL.fullmatch(word)):
                tokens[-1:] = (start, end - 1), (end - 1, end)
            sentences.append((count, len(tokens)))
        return tokens, sentences


def _plainly_goes_on(text: str, began: int, at: int) -> bool:
    """Whether a sentence that began with a capital has a word in lower case after a line feed."""
    word = text[at + 1 : at + 3]
    return word.islower() and word.isalpha() and text[began].isupper() and text[at - 1].isalpha()


def _starts_afresh(text: str, at: int) -> bool:
    """Whether a sentence can start here with no space before it."""
    at += text[at] in "\"'“«„("
    letter = text[at : at + 1]
    return letter.isalpha() and not letter.islower()


def _is_lower_case(text: str, offsets: Pairs, first: int) -> bool:
    """Whether a sentence's first word is in lower case."""
    for start, end in offsets[first : first + 4]:
        if text[start].isalpha():
            return text[start : min(end, start + 4)].islower()
    return False
