"""Finds where the user's patterns match a text, in a time that their number hardly changes."""

import os
import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from heapq import heappop, heappush
from itertools import chain, pairwise
from os import PathLike
from typing import Any

import regex

from chaintag.data.tagged import Tagged
from chaintag.data.tagset import Span
from chaintag.data.text.conventions import UNSPACED
from chaintag.data.text.normalisation import PlainText, WithoutMarkup, normalised, plain_tokens
from chaintag.errors import ChaintagError
from chaintag.runtime.patterns.reading import Name, Pattern, Regex, read_patterns
from chaintag.runtime.patterns.token_patterns import LAYER_ATTRIBUTES, SENTENCE_START, TokenPattern
from chaintag.runtime.patterns.word_attributes import WORD_ATTRIBUTES

# Names and texts are compared as atoms: runs of letters and digits, and single other characters.
# So the white space in a name does not matter, and nor does the model's way of cutting tokens.
_LETTER = rf"[[\p{{L}}\p{{Nd}}\p{{M}}]--{UNSPACED}]"
_ATOM = regex.compile(rf"{_LETTER}++|\S", regex.V1)
_ASCII_ATOM = re.compile(r"[A-Za-z0-9]+|\S")  # the same on ASCII, and quicker
_MOST_INVISIBLE = 30  # characters at the edge of a token
# A name may be wrapped at the end of a line, but not over an empty one or the end of a block.
_PARAGRAPH_END = re.compile(r"\n[ \t]*+\n|\u2029")

Atoms = tuple[str, ...]
Spelling = tuple[str | None, ...]  # the atoms, with None for those whose case does not matter
Pairs = Sequence[tuple[int, int]]
Rivals = Iterator[Span]  # matches with one start, the longest first
Tag = Callable[[str | Sequence[str]], Tagged]  # a model's answer for a text or for tokens


class Matcher:
    """Patterns, indexed for search."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self.types = {pattern.type for pattern in patterns}
        self._regexes = [pattern for pattern in patterns if isinstance(pattern, Regex)]
        of_tokens = [pattern for pattern in patterns if isinstance(pattern, TokenPattern)]
        self._token_patterns = _TokenPatterns(of_tokens)
        self.layer_attributes = {
            a for p in of_tokens for a in p.attributes if a in LAYER_ATTRIBUTES
        }
        # These hold only tuples, which the garbage collector need not search again and again.
        # For a name's atoms in lower case: its type, and its spelling.
        self._names: dict[Atoms, tuple[tuple[str, Spelling], ...]] = {}
        # The lengths of the names that start with each pair of atoms, or are one atom.
        self._lengths: dict[Atoms, tuple[int, ...]] = {}
        for name in (pattern for pattern in patterns if isinstance(pattern, Name)):
            key, spelling = _spell(name)
            known, lengths = self._names.get(key, ()), self._lengths.get(key[:2], ())
            if all(spelling != other for _, other in known):
                # "Apple" is tried before an "apple" that matches in any case.
                alike = (*known, (name.type, spelling))
                self._names[key] = tuple(sorted(alike, key=lambda each: not any(each[1])))
            if len(key) not in lengths:
                self._lengths[key[:2]] = (*lengths, len(key))

    def find(
        self,
        text: str,
        tokens: Pairs,
        taken: Iterable[Span],
        *,
        may_cut: bool,
        tag: Tag | None = None,
        rule: Callable[[str], list[Span]] | None = None,
    ) -> list[Span]:
        """Spans of characters that overlap neither each other nor those that are `taken`.

        The longer of two matches wins, and then the earlier. A name matches whole tokens. A
        regular expression may match part of one, if `may_cut`. Token patterns that ask for
        lemmas, parts of speech or sentences call `tag`. What a `rule` finds in the plain text
        counts as an expression's matches.
        """
        plain = PlainText(text)
        names = _in_source(plain, self._find_names(plain.text))
        expressions = _in_source(plain, self._find_regexes(plain.text))
        if self._regexes and plain.text != text:
            # An expression may also spell out the very quotes and hyphens that were made plain.
            written = WithoutMarkup(text)
            expressions += _in_source(written, self._find_regexes(written.text))
        expressions += _in_source(plain, rule(plain.text)) if rule else []
        found = list(_on_whole_tokens(names, text, tokens, may_cut_stop=may_cut))
        if may_cut:
            found += [span for span in expressions if _has_token(span, tokens)]
        else:
            found += _on_whole_tokens(expressions, text, tokens, may_cut_stop=False)
        rivals: list[Rivals] = [iter([span]) for span in found]
        if self._token_patterns and tokens:
            rivals += self._token_patterns.find(text, tokens, tag, is_raw=may_cut)
        return _longest_first(rivals, taken, len(text)) if rivals else []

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
                    if not _PARAGRAPH_END.search(text, *span):
                        yield *span, kind

    def _type_of(self, lowered: Atoms, atoms: Sequence[str]) -> str | None:
        """The type of the first name that these atoms spell."""
        for kind, spelling in self._names.get(lowered, ()):
            if all(wanted in (None, atom) for wanted, atom in zip(spelling, atoms, strict=True)):
                return kind
        return None

    def _find_regexes(self, text: str) -> Iterator[Span]:
        for kind, expression in self._regexes:
            for start, end in expression.spans(text):
                if inner := text[start:end].strip():
                    start = end - len(text[start:end].lstrip())
                    yield start, start + len(inner), kind


class _TokenPatterns:
    """Token patterns, of which a text meets only those whose anchors it has."""

    def __init__(self, patterns: Sequence[TokenPattern]) -> None:
        self._patterns = patterns
        self._unanchored = [n for n, pattern in enumerate(patterns) if not pattern.anchors]
        self._by_anchor: dict[str, list[int]] = {}
        for number, pattern in enumerate(patterns):
            for word in pattern.anchors:
                self._by_anchor.setdefault(word, []).append(number)

    def __len__(self) -> int:
        return len(self._patterns)

    def find(self, text: str, tokens: Pairs, tag: Tag | None, *, is_raw: bool) -> list[Rivals]:
        """For each pattern and token at which it matches: those matches, the longest first."""
        written = [text[start:end] for start, end in tokens]
        words = plain_tokens(written)
        record = cache(lambda: _tagged(text if is_raw else written, tag))

        @cache
        def values(attribute: str) -> Sequence[Any]:
            if attribute in WORD_ATTRIBUTES:
                distinct = {word: WORD_ATTRIBUTES[attribute](word) for word in set(words)}
                return [distinct[word] for word in words]
            return _from_model(attribute, record(), tokens)

        def spans(kind: str, first: int, ends: Iterator[int]) -> Rivals:
            start = tokens[first][0]
            paragraph = bisect_left(breaks, start)
            for end in (tokens[end - 1][1] for end in ends):
                if bisect_left(breaks, end) == paragraph:
                    yield start, end, kind

        breaks = [match.start() for match in _PARAGRAPH_END.finditer(text)]
        anchored = (self._by_anchor.get(word, ()) for word in set(values("LOWER")))
        patterns = [self._patterns[n] for n in sorted({*self._unanchored, *chain(*anchored)})]
        return [
            spans(pattern.type, first, ends)
            for pattern in patterns
            for first, ends in pattern.matches(values, len(words))
        ]


def _tagged(given: str | Sequence[str], tag: Tag | None) -> Tagged:
    if tag is None:
        raise ChaintagError("these patterns ask for a model's tags, and no model is at hand")
    return tag(given)


def _from_model(attribute: str, record: Tagged, tokens: Pairs) -> Sequence[Any]:
    """Each token's value in the model's answer. A multiword token has that of its first word."""
    firsts = [start for start, _ in record.offsets or tokens]
    words = [min(bisect_left(firsts, start), len(firsts) - 1) for start, _ in tokens]
    if attribute == SENTENCE_START:
        starts = {first for first, _ in record.sentences or [(0, 0)]}
        return [word in starts for word in words]
    tags = record.annotations[layer_for(attribute, record.annotations)].tags
    return [tags[word] for word in words]


def layer_for(attribute: str, layers: Collection[str]) -> str:
    """The layer that gives one of the `LAYER_ATTRIBUTES`."""
    for name in layers:
        if name.lower() in LAYER_ATTRIBUTES[attribute]:
            return name
    raise ChaintagError(
        f"a pattern asks for {attribute}, which needs a model that runs a layer named "
        f"{LAYER_ATTRIBUTES[attribute][0]} beside its entities"
    )


def _longest_first(rivals: Iterable[Rivals], taken: Iterable[Span], size: int) -> list[Span]:
    """The spans that overlap no longer or earlier one. Of each set of rivals, one at most wins."""
    chosen, used = [], bytearray(size)
    for start, end, _ in taken:
        used[start:end] = b"\1" * (end - start)
    queue: list[tuple[int, int, int, Span, Rivals]] = []

    def enter(number: int, spans: Rivals) -> None:
        if span := next(spans, None):
            heappush(queue, (span[0] - span[1], span[0], number, span, spans))

    for number, spans in enumerate(rivals):
        enter(number, spans)
    while queue:
        _, _, number, (start, end, kind), shorter = heappop(queue)
        if used.find(1, start, end) < 0:
            used[start:end] = b"\1" * (end - start)
            chosen.append((start, end, kind))
        elif not used[start]:
            enter(number, shorter)
    return sorted(chosen)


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


def _spell(name: Name) -> tuple[Atoms, Spelling]:
    """A name's atoms in lower case, and its spelling."""
    atoms: list[str] = []
    spelling: list[str | None] = []
    for text, minds_case in name.parts:
        part = _atoms(plain_tokens([text])[0])
        atoms += part
        spelling += part if minds_case else [None] * len(part)
    return tuple(map(str.lower, atoms)), tuple(spelling)


def _finder(text: str) -> Any:
    return _ASCII_ATOM if text.isascii() else _ATOM


def _atoms(text: str) -> Sequence[str]:
    """A plain text's atoms, as normalised words."""
    atoms: list[str] = _finder(text).findall(text)
    return atoms if text.isascii() else normalised(atoms)


def _in_source(text: WithoutMarkup, spans: Iterable[Span]) -> list[Span]:
    found = list(spans)
    places = text.in_source([span[:2] for span in found])
    return [(*place, span[2]) for place, span in zip(places, found, strict=True)]


def _has_token(span: Span, tokens: Pairs) -> bool:
    """Whether a span touches a token. Invisible characters alone are none, and so no entity."""
    last = bisect_left(tokens, (span[1],)) - 1
    return last >= 0 and tokens[last][1] > span[0]


def _on_whole_tokens(
    spans: list[Span], text: str, tokens: Pairs, *, may_cut_stop: bool
) -> Iterator[Span]:
    """The spans that leave nothing visible of a token, or only the stop of one such as "Inc."."""
    for start, end, kind in spans:
        first, last = bisect_left(tokens, (start + 1,)) - 1, bisect_left(tokens, (end,)) - 1
        if first < 0 or tokens[first][1] <= start or tokens[last][1] < end:
            continue
        outer_start, outer_end = tokens[first][0], tokens[last][1]
        if may_cut_stop and outer_end == end + 1 and text[end] == ".":
            outer_end = end
        if _is_invisible(text, outer_start, start) and _is_invisible(text, end, outer_end):
            yield outer_start, outer_end, kind


def _is_invisible(text: str, start: int, end: int) -> bool:
    if start == end or end - start > _MOST_INVISIBLE:
        return start == end
    return not PlainText(text[start:end]).text.strip()
