"""Tag schemes: which tags mark spans, how they do it, and which sequences are legal."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaintag.caching import cached_property
from chaintag.errors import ChaintagError

Span = tuple[int, int, str]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

# The prefixes that each scheme gives a span's first, inner and last token, and a lone token.
# IOB1 and IOE1 add a B or an E only where two spans of one type touch.
_PREFIXES = {
    "BIO": "BIIB",
    "IOB1": "IIII",
    "IO": "IIII",
    "IOE": "IIEE",
    "IOE1": "IIII",
    "BIOES": "BIES",
    "BILOU": "BILU",
    "BMES": "BMES",
}
_LETTERS = {scheme: set(prefixes) for scheme, prefixes in _PREFIXES.items()}
_LETTERS["IOB1"].add("B")
_LETTERS["IOE1"].add("E")
SCHEMES = (*_PREFIXES, "plain")

_SPAN_TAG = re.compile(r"([BIESLUM])(?:[-_](.+))?|O", re.IGNORECASE | re.ASCII | re.DOTALL)


@lru_cache(maxsize=4096)
def split_tag(tag: str) -> tuple[str, str | None] | None:
    """The prefix and type of a span tag, ("O", None) for O, and None for any other tag."""
    match = _SPAN_TAG.fullmatch(tag)
    if match is None or choices_of(tag):
        return None
    return (match[1].upper(), match[2] or "") if match[1] else ("O", None)


def choices_of(tag: str) -> list[str] | None:
    """The span tags of which a partial label, such as B-ORG|B-LOC, says that one is right."""
    if "|" not in tag:
        return None
    choices = [choice.strip() for choice in tag.split("|")]
    parts = list(map(split_tag, choices))
    typed = {bool(part[1]) for part in parts if part and part[1] is not None}
    return choices if all(parts) and len(typed) < 2 else None


def join_tag(prefix: str, kind: str | None) -> str:
    return f"{prefix}-{kind}" if kind else prefix


def find_spans(tags: Sequence[str]) -> list[Span]:
    """Reads span tags of any scheme by conlleval's rule.

    A span goes on while B or I is followed by I or E of the same type. Any other tag but O
    starts a new one, so every sequence has a reading.
    """
    spans: list[Span] = []
    unclosed = None
    for position, tag in enumerate(tags):
        prefix, kind = split_tag(tag) or ("O", None)
        if kind is not None:
            goes_on = kind == unclosed and prefix in "IMEL"
            spans.append((spans.pop()[0] if goes_on else position, position + 1, kind))
        unclosed = kind if prefix in "BIM" else None
    return spans


def possible_schemes(names: Iterable[str]) -> list[str]:
    """The schemes that these tags could be in, the most usual first."""
    parts = [split_tag(name) for name in names]
    if None in parts:
        return ["plain"]
    letters = {part[0] for part in parts if part} - {"O"}
    fitting = [scheme for scheme in _PREFIXES if letters <= _LETTERS[scheme]]
    typed = any(part and part[1] for part in parts)
    if letters and not typed and not (fitting and (letters & {"B", "I"} or letters == {"S"})):
        return ["plain"]  # Such as the sizes S, M and L.
    if letters == {"I"}:
        return ["IO"]
    if letters == {"B", "E"} or not fitting:
        return ["BIOES", "BILOU", "BMES"]
    if letters <= {"B", "I"}:
        return ["BIO", "IOB1"]
    return ["IOE", "IOE1"] if letters <= {"I", "E"} else fitting[:1]


def _order(tag: str) -> tuple[bool, str, int, str]:
    prefix, kind = split_tag(tag) or ("O", tag)
    return tag != "O", kind or "", "OBIMELSU".index(prefix), tag


@dataclass(frozen=True, eq=False)
class TagArray:
    """Many tag sequences end to end, as numbers. Sentence i is ids[bounds[i]:bounds[i + 1]]."""

    names: tuple[str, ...]
    ids: Ints
    bounds: Ints

    @classmethod
    def of(cls, sequences: Iterable[Sequence[str]]) -> "TagArray":
        rows = list(sequences)
        flat = list(chain.from_iterable(rows))
        distinct = set(flat)
        for name in distinct:
            if not isinstance(name, str):
                raise ChaintagError(f"tags must be strings, but one is {name!r}")
        names = tuple(sorted(distinct, key=_order))
        index = {name: number for number, name in enumerate(names)}
        ids = np.fromiter(map(index.__getitem__, flat), np.intp, len(flat))
        return cls(names, ids, np.cumsum([0, *map(len, rows)], dtype=np.intp))

    def counts(self) -> dict[str, int]:
        return dict(zip(self.names, np.bincount(self.ids).tolist(), strict=True))

    def sentences_of(self, positions: Ints) -> Ints:
        return np.searchsorted(self.bounds, positions, side="right") - 1

    def place(self, position: int) -> tuple[int, int]:
        """The sentence that a position is in, and its token there."""
        sentence = int(self.sentences_of(np.array([position]))[0])
        return sentence, position - int(self.bounds[sentence])

    def first_stray(self) -> int | None:
        """Where most tags mark spans, the position of the first that does not, such as "0"."""
        parts = [split_tag(name) for name in self.names]
        stray = np.array([part is None for part in parts], dtype=bool)[self.ids]
        if any(part and part[1] for part in parts) and 0 < 2 * stray.sum() <= len(stray):
            return int(stray.argmax())
        return None


class SpanArray(NamedTuple):
    """The spans of a TagArray, in order. `types` index `TagSet.types`."""

    starts: Ints
    ends: Ints
    types: Ints
    well_formed: Bools


@dataclass(frozen=True)
class TagSet:
    """Tags, their scheme, and the legal starts, transitions and ends that follow from it."""

    tags: tuple[str, ...]
    scheme: str

    def __post_init__(self) -> None:
        if self.scheme not in SCHEMES:
            raise ChaintagError(f"unknown scheme {self.scheme!r}: use one of {', '.join(SCHEMES)}")
        if len(set(self.tags)) < len(self.tags):
            raise ChaintagError(f"a tag is listed twice in {list(self.tags)}")
        for tag in self.tags:
            if self.marks_spans and split_tag(tag) is None:
                raise ChaintagError(f"{tag!r} is not a tag of the {self.scheme} scheme")

    @classmethod
    def detect(cls, tag_sequences: Iterable[Sequence[str]] | TagArray) -> "TagSet":
        """The tags in use, O first, in the scheme that leaves the fewest spans ill-formed."""
        array = tag_sequences if isinstance(tag_sequences, TagArray) else TagArray.of(tag_sequences)
        choices = [cls(array.names, scheme) for scheme in possible_schemes(array.names)]
        if len(choices) == 1:
            return choices[0]
        return max(choices, key=lambda choice: int(choice.locate(array).well_formed.sum()))

    @classmethod
    def from_names(cls, names: Iterable[str], scheme: str | None = None) -> "TagSet":
        """Keeps the order given. Names alone cannot tell IOB1 from BIO, and are taken as BIO."""
        tags = tuple(names)
        return cls(tags, scheme or possible_schemes(tags)[0])

    @property
    def marks_spans(self) -> bool:
        return self.scheme != "plain"

    @cached_property
    def index(self) -> dict[str, int]:
        return {tag: number for number, tag in enumerate(self.tags)}

    @cached_property
    def tag_types(self) -> tuple[str | None, ...]:
        """Each tag's type: None for O and for plain tags, "" for a bare prefix such as B."""
        return tuple(kind for _, kind in self._parts)

    @cached_property
    def types(self) -> tuple[str, ...]:
        return tuple(sorted({kind for kind in self.tag_types if kind is not None}))

    @cached_property
    def legal_starts(self) -> Bools:
        """[tags]"""
        return self._legal(self._edge, self._ids)

    @cached_property
    def legal_transitions(self) -> Bools:
        """[previous, next]"""
        return self._legal(self._ids[:, None], self._ids)

    @cached_property
    def legal_ends(self) -> Bools:
        """[tags]"""
        return self._legal(self._ids, self._edge)

    @cached_property
    def continues(self) -> Bools:
        """[previous, next]: whether the next tag carries on the previous tag's span."""
        return self._continues(self._ids[:, None], self._ids)

    @property
    def labels(self) -> set[str]:
        """The types, or the tags where they mark no spans."""
        return set(self.types if self.marks_spans else self.tags)

    def is_foreign_to(self, other: "TagSet") -> bool:
        """Whether scoring one against the other would mean nothing, as with a wrong column."""
        if self.marks_spans != other.marks_spans:
            return True
        return bool(self.labels and other.labels) and not self.labels & other.labels

    def for_training(self) -> "TagSet":
        """Every BIOES tag over the same types. Plain tags stay as they are."""
        if not self.marks_spans:
            return self
        return TagSet(("O", *(join_tag(p, kind) for kind in self.types for p in "BIES")), "BIOES")

    def spans(self, tags: Sequence[str]) -> list[Span]:
        """(start, end, type) by conlleval's rule, whether or not the sequence is legal."""
        return find_spans(tags) if self.marks_spans else []

    def encode(self, spans: Iterable[Span], length: int) -> list[str]:
        """Writes flat spans in this scheme. It may need a tag that `tags` does not list."""
        if not self.marks_spans:
            raise ChaintagError("plain tags cannot mark spans")
        first, inner, last, lone = tuple(_PREFIXES[self.scheme])
        tags = ["O"] * length
        previous: tuple[int, str | None] = (0, None)
        for start, end, kind in sorted(spans):
            if not previous[0] <= start < end <= length:
                raise ChaintagError(
                    f"the span ({start}, {end}, {kind!r}) is empty, overlaps another, "
                    f"or lies outside the {length} tokens"
                )
            tags[start:end] = [join_tag(inner, kind)] * (end - start)
            tags[end - 1] = join_tag(last, kind)
            tags[start] = join_tag(first if end - start > 1 else lone, kind)
            if previous == (start, kind) and self.scheme == "IOB1":
                tags[start] = join_tag("B", kind)
            if previous == (start, kind) and self.scheme == "IOE1":
                tags[start - 1] = join_tag("E", kind)
            previous = (end, kind)
        return tags

    def is_legal(self, tags: Sequence[str]) -> bool:
        """Whether this is how the scheme writes the spans that the tags mark."""
        if not self.marks_spans:
            return all(tag in self.index for tag in tags)
        spelt = [join_tag(*(split_tag(tag) or (tag, None))) for tag in tags]
        return self.encode(find_spans(tags), len(tags)) == spelt

    def locate(self, array: TagArray) -> SpanArray:
        """`spans` for a whole corpus at once. The array's names must be this set's tags."""
        ids, inner_bounds = array.ids, array.bounds[array.bounds < len(array.ids)]
        before, after = np.roll(ids, 1), np.roll(ids, -1)
        before[inner_bounds] = after[inner_bounds - 1] = self._edge
        inside = self._kinds[ids] >= 0
        first = np.flatnonzero(inside & ~self._continues(before, ids))
        last = np.flatnonzero(inside & ~self._continues(ids, after))
        foreign = np.concatenate([[0], np.cumsum(~self._native[ids])])
        well_formed = (
            self._opens(before[first], ids[first])
            & self._closes(ids[last], after[last])
            & (foreign[first] == foreign[last + 1])
        )
        return SpanArray(first, last + 1, self._kinds[ids[first]], well_formed)

    def may_open(self, prefix: str) -> bool:
        """Whether the scheme ever gives a span's first token this prefix."""
        first, _, _, lone = tuple(_PREFIXES[self.scheme])
        return prefix in (first, lone) or self.scheme in ("IOB1", "IOE1")

    def may_close(self, prefix: str) -> bool:
        _, _, last, lone = tuple(_PREFIXES[self.scheme])
        return prefix in (last, lone) or self.scheme in ("IOB1", "IOE1")

    def has_prefixes_of(self, other: "TagSet") -> bool:
        """Whether this scheme has every prefix that the other's tags use."""
        return {prefix for prefix, _ in other._parts} <= _LETTERS[self.scheme] | {"O"}

    # The rules below take arrays of ids. One id past the tags stands for the sentence's edge,
    # which behaves as O.

    @cached_property
    def _parts(self) -> list[tuple[str, str | None]]:
        return [(self.marks_spans and split_tag(tag)) or ("O", None) for tag in self.tags]

    @property
    def _ids(self) -> Ints:
        return np.arange(len(self.tags))

    @property
    def _edge(self) -> Ints:
        return np.array([len(self.tags)])

    @cached_property
    def _kinds(self) -> Ints:
        numbers = {kind: number for number, kind in enumerate(self.types)}
        return np.array([-1 if k is None else numbers[k] for k in self.tag_types] + [-1])

    @cached_property
    def _native(self) -> Bools:
        return self._among("O" + "".join(_LETTERS.get(self.scheme, "")))

    def _among(self, prefixes: str) -> Bools:
        return np.array([prefix in prefixes for prefix, _ in self._parts] + ["O" in prefixes])

    def _same_type(self, previous: Ints, following: Ints) -> Bools:
        return np.asarray(self._kinds[previous] == self._kinds[following])

    def _continues(self, previous: Ints, following: Ints) -> Bools:
        open_ended = self._among("BIM")[previous] & self._among("IMEL")[following]
        return open_ended & self._same_type(previous, following)

    def _opens(self, previous: Ints, following: Ints) -> Bools:
        """Whether `following` is O or a proper first tag of a span."""
        first, _, _, lone = tuple(_PREFIXES.get(self.scheme, "OOOO"))
        proper = self._among("O" + first + lone)[following]
        if self.scheme == "IOB1":
            return proper | self._same_type(previous, following)
        return proper | (self.scheme == "IOE1")

    def _closes(self, previous: Ints, following: Ints) -> Bools:
        """Whether `previous` is O or a proper last tag of a span."""
        _, _, last, lone = tuple(_PREFIXES.get(self.scheme, "OOOO"))
        proper = self._among("O" + last + lone)[previous]
        if self.scheme == "IOE1":
            return proper | self._same_type(previous, following)
        return proper | (self.scheme == "IOB1")

    def _legal(self, previous: Ints, following: Ints) -> Bools:
        proper = self._closes(previous, following) & self._opens(previous, following)
        native = self._native[previous] & self._native[following]
        return native & (self._continues(previous, following) | proper)
