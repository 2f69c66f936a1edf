"""Cuts a chunk, which is what stands between spaces, by a corpus's conventions.

Models of every format depend on `ChunkCutter`, so its answers must never change. A new rule goes
in a subclass, as in `seams.py`, and in `native/core/text/cutter.h`, which repeats the rules for
the commonest chunks.
"""

import re
from dataclasses import dataclass
from itertools import accumulate
from typing import ClassVar

import regex

from chaintag.caching import cached_property
from chaintag.data.text import conventions
from chaintag.data.text.conventions import UNSPACED, context
from chaintag.kernels.strings import chunk_cutter, token_offsets

_CACHED_CHUNKS, _CACHED_LENGTH = 20_000, 40

_WORD = rf"[[\p{{L}}\p{{N}}]--{UNSPACED}][[\p{{L}}\p{{N}}\p{{M}}\u00ad\u200c\u200d]--{UNSPACED}]*+"
_URL = rf"(?i:https?://|ftp://|www\.)[[^<>\"«»“”\u3000-\u303f\uff00-\uffef]--{UNSPACED}]*[\w/=#]"
_EMAIL = r"[A-Za-z0-9][A-Za-z0-9._+-]{0,63}+@[A-Za-z0-9-]{1,63}+(?:\.[A-Za-z0-9-]{1,63}+)++"
_GRAPHEME = r"\p{Regional_Indicator}{1,2}|\X"
_REPEATED = ("[!?]", r"\.", "-", r"\*", "=", "_", "~", "<", ">")
_RUN = "(?:" + "|".join(f"{mark}{{2,}}+" for mark in _REPEATED) + r"|''|``)(?!\p{M})"
# A run that ends in a combining character falls apart into its marks. They are matched together,
# since trying `_RUN` again at each of them would take quadratic time.
_BROKEN_RUN = "(" + "|".join(rf"{mark}+(?={mark}\p{{M}})" for mark in _REPEATED) + ")"
_ATOM = regex.compile(f"({_URL}|{_EMAIL}|{_WORD}|{_RUN}|{_BROKEN_RUN}|{_GRAPHEME})", regex.V1)
# Most chunks: one word of an alphabet that uses spaces, with a mark or so around it.
_SIMPLE = re.compile(r'([(«“"]?)([^\W\d_\u0e00-\U0010ffff]{2,})([»”")]?)([.,;:!?]?)')
_CHARACTER = regex.compile(_GRAPHEME)
# Possessive, since `regex` takes quadratic time to record where a long "ab.ab.ab" could back up.
_INITIALS = regex.compile(r"\p{Lu}|(?:\p{L}\p{L}?+\.)++\p{L}")


@dataclass(frozen=True)
class ChunkCutter:
    """The rules for one chunk. `Tokenizer` describes the fields."""

    cuts_seams: ClassVar[bool] = False

    joins: frozenset[str]
    clitics: frozenset[str]
    compounds: frozenset[str]
    words: frozenset[str]
    ordinals: bool
    characters: bool

    def offsets(self, text: str) -> list[tuple[int, int]]:
        """Each token's (start, end) in a text whose chunks are separated by U+0020 alone."""
        return token_offsets(self._native, text, self._sizes)

    @cached_property
    def _native(self) -> object | None:
        """These rules in the native core, which cuts most chunks as `pieces` would."""
        if self.characters:
            return None
        return chunk_cutter(
            joins=self.joins,
            clitics=self.clitics,
            compounds=self.joined_compounds.values(),
            words=self.words,
            rule_starts=self._rule_starts,
            ordinals=self.ordinals,
            seams=self.cuts_seams,
        )

    def _sizes(self, chunk: str) -> tuple[int, ...]:
        sizes = self._cache.get(chunk)
        if sizes is None:
            sizes = tuple(map(len, self.pieces(chunk)))
            if len(self._cache) >= _CACHED_CHUNKS:
                self._cache.clear()
            if len(chunk) <= _CACHED_LENGTH:
                self._cache[chunk] = sizes
        return sizes

    @cached_property
    def _cache(self) -> dict[str, tuple[int, ...]]:
        """The sizes of the tokens of recent chunks."""
        return {}

    @cached_property
    def joined_compounds(self) -> dict[str, list[str]]:
        """Each compound's parts, by the word as it is written."""
        return {compound.replace(" ", ""): compound.split() for compound in self.compounds}

    @cached_property
    def _rule_starts(self) -> set[str]:
        """The words that a compound or a known word is made of, which need the full rules."""
        return {*self.joined_compounds, *(word.strip('(«“"»”).,;:!?') for word in self.words)}

    def pieces(self, chunk: str) -> list[str]:
        """A chunk's tokens, which spell it out exactly."""
        if self.characters:
            return _CHARACTER.findall(chunk)
        if (simple := _SIMPLE.fullmatch(chunk)) and simple[2] not in self._rule_starts:
            return [piece for piece in simple.groups() if piece]
        atoms = [part for atom, broken_run in _ATOM.findall(chunk) for part in broken_run or [atom]]
        joined = self._join_marks(atoms)
        return self._join_words([part for piece in joined for part in self._cut_word(piece)])

    def _join_marks(self, atoms: list[str]) -> list[str]:
        groups: list[list[str]] = []
        attach = False
        for before, atom, after in zip(["", *atoms], atoms, [*atoms[1:], ""], strict=False):
            place = context(before, atom, after) if len(atom) == 1 and not atom.isalnum() else ""
            joins = place in self.joins
            if attach or (joins and place[0] != "^") or self._ends_short_form(groups, place):
                groups[-1].append(atom)
            else:
                groups.append([atom])
            attach = joins and place[-1] != "^"
        return ["".join(group) for group in groups]

    def _ends_short_form(self, groups: list[list[str]], place: str) -> bool:
        """Whether this is the full stop of "J.", "U.S." or an ordinal."""
        if place == "a.^":
            return bool(_INITIALS.fullmatch("".join(groups[-1])))
        return place == "9.^" and self.ordinals and len("".join(groups[-1])) <= 2

    def _cut_word(self, word: str) -> list[str]:
        if word.isalnum():
            return self.joined_compounds.get(word, [word])
        for size in range(min(conventions.LONGEST_CLITIC, len(word) - 1), 1, -1):
            head, tail = conventions.fold(word[:size]), conventions.fold(word[-size:])
            if tail in self.clitics and tail[-1] != "'":
                return [word[:-size], word[-size:]]
            if head in self.clitics and head[-1] == "'":
                return [word[:size], word[size:]]
        return [word]

    def _join_words(self, pieces: list[str]) -> list[str]:
        """Takes the longest known word at each place. A clitic stays whole too, as in "U.S.'s"."""
        tokens: list[str] = []
        start = 0
        while start < len(pieces):
            runs = list(accumulate(pieces[start : start + conventions.MOST_PIECES]))
            size = len(runs)
            while size > 1 and not (
                runs[size - 1] in self.words
                or (size == 2 and conventions.fold(runs[1]) in self.clitics)
            ):
                size -= 1
            tokens.append(runs[size - 1])
            start += size
        return tokens
