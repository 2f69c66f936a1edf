"""Finds where the user's patterns match a text, in a time that their number hardly changes."""

import os
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from os import PathLike
from typing import Any

import regex

from chaintag.data.patterns import Name, Regex, read_patterns
from chaintag.data.tagset import Span
from chaintag.data.text.conventions import UNSPACED

# Names and texts are compared as atoms: runs of letters and digits, and single other characters.
# So the white space in a name does not matter, and nor does the model's way of cutting tokens.
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}\u00ad]--{UNSPACED}]"
_ATOM = regex.compile(rf"{_LETTER}++|\S", regex.V1)
_ASCII_ATOM = re.compile(r"[A-Za-z0-9]+|\S")  # the same on ASCII, and quicker
_PLAIN_MARKS = str.maketrans("‘’ʼ‐‑–“”", "'''---\"\"", "\u00ad")

Atoms = tuple[str, ...]


class Matcher:
    """Patterns, indexed for search."""

    def __init__(self, patterns: Sequence[Name | Regex]) -> None:
        self.types = {pattern.type for pattern in patterns}
        self._regexes = [pattern for pattern in patterns if isinstance(pattern, Regex)]
        # For a name's atoms in lower case: its type, and those of its atoms whose case matters.
        self._names: dict[Atoms, list[tuple[str, tuple[str | None, ...]]]] = {}
        # The lengths of the names that start with each pair of atoms, or are one atom.
        self._lengths: dict[Atoms, set[int]] = {}
        for name in (pattern for pattern in patterns if isinstance(pattern, Name)):
            atoms = [(atom, exact) for text, exact in name.parts for atom in _atoms(text)]
            key = tuple([atom.lower() for atom, _ in atoms])
            spelling = tuple([atom if exact else None for atom, exact in atoms])
            self._names.setdefault(key, []).append((name.type, spelling))
            self._lengths.setdefault(key[:2], set()).add(len(key))

    def find(
        self, text: str, tokens: Sequence[tuple[int, int]], taken: Iterable[Span], *, may_cut: bool
    ) -> list[Span]:
        """Spans of characters that overlap neither each other nor those that are `taken`.

        The longer of two matches wins, and then the earlier. A name matches whole tokens. A
        regular expression may match part of one, if `may_cut`.
        """
        names, expressions = list(self._find_names(text)), list(self._find_regexes(text))
        if not (names or expressions):
            return []
        starts, ends = {start for start, _ in tokens}, {end for _, end in tokens}
        found = [span for span in names if span[0] in starts and span[1] in ends]
        for start, end, kind in expressions:
            # Invisible characters alone are no token, and so no entity.
            last = bisect_left(tokens, (end,)) - 1
            has_token = last >= 0 and tokens[last][1] > start
            if has_token if may_cut else start in starts and end in ends:
                found.append((start, end, kind))
        chosen, used = [], bytearray(len(text))
        for start, end, _ in taken:
            used[start:end] = b"\1" * (end - start)
        for start, end, kind in sorted(found, key=lambda span: (span[0] - span[1], span[0])):
            if used.find(1, start, end) < 0:
                used[start:end] = b"\1" * (end - start)
                chosen.append((start, end, kind))
        return sorted(chosen)

    def _find_names(self, text: str) -> Iterator[Span]:
        atoms = _atoms(text) if self._names else []
        lowered = tuple(map(str.lower, atoms))
        starts = enumerate(chain(zip(lowered), pairwise(lowered)))
        places: list[tuple[int, int]] = []
        for number, lengths in [(n, self._lengths[s]) for n, s in starts if s in self._lengths]:
            first = number % len(atoms)
            for end in (first + length for length in lengths if first + length <= len(atoms)):
                if kind := self._type_of(lowered[first:end], atoms[first:end]):
                    places = places or [match.span() for match in _finder(text).finditer(text)]
                    span = places[first][0], places[end - 1][1]
                    # A name may be wrapped at the end of a line, but not over an empty one.
                    if all(map(str.strip, text[span[0] : span[1]].splitlines())):
                        yield *span, kind

    def _type_of(self, lowered: Atoms, atoms: list[str]) -> str | None:
        """The type of the first name that these atoms spell."""
        for kind, spelling in self._names.get(lowered, ()):
            if all(wanted in (None, atom) for wanted, atom in zip(spelling, atoms, strict=True)):
                return kind
        return None

    def _find_regexes(self, text: str) -> Iterator[Span]:
        for kind, expression in self._regexes:
            for match in expression.finditer(text):
                if inner := match[0].strip():
                    start = match.start() + len(match[0]) - len(match[0].lstrip())
                    yield start, start + len(inner), kind


def open_matcher(path: str | PathLike[str]) -> Matcher:
    """The matcher of a file. The last few are kept for as long as their files do not change."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return Matcher(read_patterns(path))  # which says what is wrong
    version = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
    return _cached_matcher(os.fspath(path), version)


@lru_cache(4)
def _cached_matcher(path: str, version: object) -> Matcher:
    return Matcher(read_patterns(path))


def _finder(text: str) -> Any:
    return _ASCII_ATOM if text.isascii() else _ATOM


def _atoms(text: str) -> list[str]:
    """The text's atoms, with composed accents, no ligatures, and plain quotes and hyphens."""
    atoms: list[str] = _finder(text).findall(text)
    if text.isascii():
        return atoms
    return [unicodedata.normalize("NFKC", atom.translate(_PLAIN_MARKS)) for atom in atoms]
