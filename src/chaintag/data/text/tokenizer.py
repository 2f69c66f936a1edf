"""Cuts raw text into tokens and sentences, the way that a given corpus was cut."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from itertools import accumulate, pairwise
from typing import Any

import regex

from chaintag.caching import cached_property
from chaintag.data.sentence import Sentence
from chaintag.data.text import conventions
from chaintag.data.text.conventions import UNSPACED, context
from chaintag.errors import ChaintagError

Pairs = list[tuple[int, int]]

# A chunk is what stands between spaces. Each is cut on its own, so its cuts can be cached.
_CHUNK = re.compile(r"[^\s\x00-\x1f\x7f\u200b\ufeff]+")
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
_INITIALS = regex.compile(r"\p{Lu}|(?:\p{L}{1,2}\.)+\p{L}")
_LAST_INITIAL = regex.compile(r"\p{Lu}\.|\d\d?\.")
_STOP = re.compile(r"([.!?…]+|[。！？؟।]+)[\"'”’»)\]」』）]*|\n[^\S\n]*\n|\u2029")

_JOINS = "a-a a-9 9-a 9-9 a.a 9.9 a.9 9,9 9:9 9/9 9'9 a'a a'9 a&a a_a a_9 9_a 9_9 a·a ^#a ^@a"
_CLITICS = "'s 'm 'd 're 've 'll n't"
_ABBREVIATIONS = (
    "Mr. Mrs. Ms. Dr. Prof. St. Mt. Jr. Sr. Gen. Gov. Sen. Rep. Rev. Capt. Col. Lt. Sgt. "
    "Inc. Corp. Co. Ltd. Bros. Ave. vs. etc. Jan. Feb. Aug. Sept. Oct. Nov. Dec."
)


@dataclass(frozen=True)
class Tokenizer:
    """A rule-based tokeniser and sentence splitter, whose rules can be learnt from a corpus.

    Text is cut at spaces and around every mark. These fields say what is joined again, or cut
    further:

    joins: where a mark stays in its word. "9,9" is a comma between digits, "a-a" a hyphen
        between letters, "^#a" a hash before a word, and "a$^" a dollar sign after one.
    clitics: what is cut from the end of a word ("n't") or from its start ("l'").
    compounds: words that are cut with no mark to show it, such as "can not".
    words: tokens that stay whole although the rules would cut them, such as "Dr." and ":)".
    ordinals: whether "3." is one token.
    characters: whether every character is a token. Scripts without spaces always start so.
    """

    joins: frozenset[str] = frozenset(_JOINS.split())
    clitics: frozenset[str] = frozenset(_CLITICS.split())
    compounds: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset(_ABBREVIATIONS.split())
    ordinals: bool = False
    characters: bool = False

    @classmethod
    def fit(cls, sentences: Iterable[Sentence]) -> "Tokenizer":
        """Learns a corpus's conventions. Where it shows none, the defaults stay."""
        usage, default = conventions.Usage(sentences), cls()
        rules = cls(
            joins=usage.joins(default.joins),
            clitics=usage.clitics(default.clitics),
            compounds=usage.compounds(),
            words=frozenset(),
            ordinals=usage.has_ordinals(),
            characters=usage.is_by_character(),
        )
        return replace(rules, words=usage.words(default.words, rules._pieces))

    def as_json(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: v if isinstance(v, bool) else sorted(v) for name, v in values.items()}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Tokenizer":
        default = cls().as_json()
        if not isinstance(data, Mapping) or data.keys() != default.keys():
            raise ChaintagError(f"a tokenizer's settings must be {', '.join(default)}")
        values: dict[str, Any] = {}
        for name, value in data.items():
            listed = isinstance(value, list)
            if type(value) is not type(default[name]) or (
                listed and not all(item and isinstance(item, str) for item in value)
            ):
                raise ChaintagError(f"the tokenizer's setting {name!r} is damaged")
            values[name] = frozenset(value) if listed else value
        return cls(**values)

    def split(self, text: str) -> tuple[Pairs, Pairs]:
        """Each token's (start, end) in the text, and each sentence's in the tokens."""
        offsets: Pairs = []
        add, cache, unusual = offsets.append, self._cache, self._compounds
        plain_words = not self.characters
        for match in _CHUNK.finditer(text):
            chunk = match[0]
            if chunk.isalnum() and chunk.isascii() and plain_words and chunk not in unusual:
                add(match.span())
                continue
            sizes = cache.get(chunk)
            if sizes is None:
                sizes = tuple(map(len, self._pieces(chunk)))
                if len(cache) >= _CACHED_CHUNKS:
                    cache.clear()
                if len(chunk) <= _CACHED_LENGTH:
                    cache[chunk] = sizes
            at = match.start()
            for size in sizes:
                add((at, at := at + size))
        if text.rstrip().endswith(".") and offsets and _LAST_INITIAL.fullmatch(text, *offsets[-1]):
            start, end = offsets.pop()  # Nothing follows, so the full stop is the sentence's.
            offsets += [(start, end - 1), (end - 1, end)]
        return offsets, _sentences(text, offsets)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _cache(self) -> dict[str, tuple[int, ...]]:
        return {}

    @cached_property
    def _compounds(self) -> dict[str, list[str]]:
        return {compound.replace(" ", ""): compound.split() for compound in self.compounds}

    @cached_property
    def _rule_starts(self) -> set[str]:
        """The words that a compound or a known word is made of, which need the full rules."""
        return {*self._compounds, *(word.strip('(«“"»”).,;:!?') for word in self.words)}

    def _pieces(self, chunk: str) -> list[str]:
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
            return self._compounds.get(word, [word])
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


def _sentences(text: str, offsets: Pairs) -> Pairs:
    """A sentence ends at an empty line, or at a stop that is a token before a fresh start."""
    bounds = [0]
    for stop in _STOP.finditer(text):
        following = bisect_left(offsets, (stop.end(),))
        if not bounds[-1] < following < len(offsets):
            continue
        if stop[1]:
            stop_token, start = bisect_left(offsets, (stop.start(),)), offsets[following][0]
            spaced = start > stop.end() or stop[1][0] not in ".!?…"
            goes_on = text[start].islower() or text[start] in ",;:"
            if offsets[stop_token][0] != stop.start() or goes_on or not spaced:
                continue
        bounds.append(following)
    return list(pairwise([*bounds, len(offsets)])) if offsets else []
