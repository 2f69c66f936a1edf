"""Cuts where a space is missing: before a footnote mark, and between two sentences."""

import re

import regex

from chaintag.data.text.chunks import ChunkCutter

_DIGITS = "(?:⁰|¹|²|³|⁴|⁵|⁶|⁷|⁸|⁹)++"
RAISED_NUMBERS = f"{_DIGITS}(?:[,⁻]{_DIGITS})*+"  # as in "¹²,¹⁴"

_RAISED = re.compile(f"({RAISED_NUMBERS})")
_INITIALS = regex.compile(r"(?:\p{L}\.)++")
# "Example.Com" is a name, and not two sentences.
_DOMAINS = frozenset({"Com", "Net", "Org", "Edu", "Gov"})


class SeamCutter(ChunkCutter):
    """As `ChunkCutter`, and it also cuts "Siemens²", "Berlin.Tom" and "Berlin.3"."""

    cuts_seams = True

    def pieces(self, chunk: str) -> list[str]:
        parts = [chunk] if chunk.isascii() else _RAISED.split(chunk)
        if len(parts) == 1 or self.characters or _takes_power(parts[0]):
            return super().pieces(chunk)
        pieces: list[str] = []
        for number, part in enumerate(parts):
            pieces += [part] if number % 2 else super().pieces(part)
        return pieces

    def _ends_short_form(self, groups: list[list[str]], place: str) -> bool:
        """In lower case, "j." is an initial too."""
        if place == "a.^" and len(groups[-1]) == 1:
            letters = groups[-1][0]
            if len(letters) == 1 and letters.isascii():
                return True
        return super()._ends_short_form(groups, place)

    def _cut_word(self, word: str) -> list[str]:
        cut = super()._cut_word
        before, _, after = word.rpartition(".")
        if not (before and after) or "@" in word or "/" in word:
            return cut(word)
        rest = cut(after)
        if _INITIALS.fullmatch(f"{before}."):
            # "J.Smith" and "U.S.Army", but not "B.Sc".
            return [f"{before}.", *rest] if len(rest[0]) > 2 and _opens(rest[0]) else cut(word)
        if "." in before or before.lower() == "www":
            return cut(word)
        is_footnote = len(after) <= 2 and after.isdecimal() and len(before) > 3 and before.isalpha()
        if is_footnote or (_opens(rest[0]) and (len(after) > 1 or len(before) > 2)):
            return [*cut(before), ".", *rest]
        return cut(word)


def _takes_power(word: str) -> bool:
    """Whether raised digits after this are a power, as in "km²" and "10³"."""
    unit = word.rpartition("/")[2].lstrip("([").lstrip("0123456789.,")
    if not unit:
        return word[-1:].isdecimal()
    return unit.isalpha() and len(unit) <= 2 and (unit.islower() or len(unit) == 1)


def _opens(word: str) -> bool:
    """Whether a word looks like the first of a sentence."""
    return word == "I" or (word[0].isupper() and word[1:2].islower() and word not in _DOMAINS)
