"""One layer's labels on one sentence: what kind they are, and the levels of nested entities."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from chaintag.data.tagset import Span, TagSet, find_spans, possible_schemes

# The name of a layer that nobody has named, such as the only column of tags in a file.
UNNAMED = ""
# CoNLL-U's mark for no features, and for a lemma that is not given.
EMPTY = "_"

_FEATURE_SET = re.compile(r"[^=|\s]+=[^|]+(\|[^=|\s]+=[^|]+)*")

MAX_LEVELS = 32
TOO_DEEP = f"entities may be nested {MAX_LEVELS} levels deep at most"
RULE = "the longest span wins, then the first"

# A tuple that starts with a span's start, end and type.
Spanned = TypeVar("Spanned", bound=tuple)  # type: ignore[type-arg]


@dataclass(frozen=True, slots=True)
class Entity:
    """Tokens `start` to `end`, exclusive. From raw text, `text` is text[start_char:end_char]."""

    type: str
    text: str
    start: int
    end: int
    confidence: float | None = None
    start_char: int | None = None
    end_char: int | None = None

    def as_json(self) -> dict[str, Any]:
        result = {
            "type": self.type,
            "text": self.text,
            "start": self.start,
            "end": self.end,
            "confidence": self.confidence,
        }
        if self.start_char is not None:
            result |= {"start_char": self.start_char, "end_char": self.end_char}
        return result


class Annotation(NamedTuple):
    """One layer's labels on one sentence: a tag for each token.

    Where entities are nested, `spans` has them all as (start, end, type), and the tags show the
    outermost. Only a tagger's answer has `confidences`, and `entities` if its tags mark spans.
    """

    tags: tuple[str, ...]
    confidences: tuple[float, ...] | None = None
    entities: tuple[Entity, ...] | None = None
    scheme: str | None = None
    spans: tuple[Span, ...] | None = None

    @property
    def marks_spans(self) -> bool:
        """Whether these are span tags. Without a scheme, the tags themselves decide."""
        return (self.scheme or possible_schemes(set(self.tags))[0]) != "plain"

    def all_spans(self) -> list[Span]:
        """The spans, nested or not, by their start and the longer first. Plain tags mark none."""
        if self.entities is not None:
            return [(entity.start, entity.end, entity.type) for entity in self.entities]
        if not self.marks_spans:
            return []
        return find_spans(self.tags) if self.spans is None else in_order(self.spans)

    def levels(self, scheme: str | None = None) -> list[Sequence[str]]:
        """A row of tags for each level of entities, the outermost first: `tags`, and any others."""
        if self.spans is None and not self.entities:
            return [self.tags]
        inner = level_tags(self.all_spans(), len(self.tags), scheme or self.scheme or "BIO")[1:]
        return [self.tags, *inner]

    def as_json(self) -> dict[str, Any]:
        result: dict[str, Any] = {"tags": list(self.tags)}
        if self.confidences is not None:
            result["confidences"] = list(self.confidences)
        if self.entities is not None:
            result["entities"] = [entity.as_json() for entity in self.entities]
        return result


def are_lemmas(name: str, pairs: Iterable[tuple[str, str]]) -> bool:
    """Whether a layer holds lemmas: by its name, or since most tags start as their words do.

    pairs: each token and its tag.
    """
    if name.lower() in ("lemma", "lemmas"):
        return True
    alike = [word[:3].lower() == tag[:3].lower() for word, tag in pairs if len(word) > 3]
    return 2 * sum(alike) > len(alike)


def are_feature_sets(tags: Iterable[str]) -> bool:
    """Whether these tags are like those of FEATS, such as Case=Nom|Number=Sing."""
    sets = set(tags) - {EMPTY}
    return bool(sets) and all(map(_FEATURE_SET.fullmatch, sets))


def features_of(tag: str) -> list[str]:
    """A set's features, each as Name=Value."""
    return [] if tag == EMPTY else tag.split("|")


def in_order(spans: Iterable[Span]) -> list[Span]:
    """Spans by their start, the longer first. Those over the same tokens keep their order."""
    return sorted(spans, key=lambda span: (span[0], -span[1]))


def levels_of(spans: Iterable[Span]) -> Sequence[list[Span]]:
    """Spans that do not cross, by how many others they lie in: the outermost first.

    Of two spans over the same tokens, the earlier is the outer.
    """
    levels: list[list[Span]] = []
    open_ends: list[int] = []
    for span in in_order(spans):
        while open_ends and open_ends[-1] <= span[0]:
            open_ends.pop()
        if len(levels) == len(open_ends):
            levels.append([])
        levels[len(open_ends)].append(span)
        open_ends.append(span[1])
    return levels


def settle(
    spans: Iterable[Spanned], *, levels: int
) -> tuple[list[Spanned], list[tuple[Spanned, Spanned]]]:
    """The spans that are kept, and each that is dropped with the one that it lost to.

    The longest wins, then the earliest, then the first listed. A span is dropped if it crosses a
    winner, or if `levels` of them already lie around it. Repeats go without a word.
    """
    kept: dict[Span, Spanned] = {}
    dropped = []
    innermost: dict[int, tuple[Spanned, int]] = {}  # The span over each position, and its level.
    for span in sorted(spans, key=lambda span: (span[0] - span[1], span[0])):
        start, end, kind = span[:3]
        if (start, end, kind) in kept:
            continue
        # A span that is no shorter cannot lie strictly inside this one, so the edges tell all.
        over = [innermost[at] for at in (start, end - 1) if start < end and at in innermost]
        crossed = [rival for rival, _ in over if not rival[0] <= start < end <= rival[1]]
        level = over[0][1] + 1 if over else 0
        if crossed or level >= levels:
            dropped.append((span, crossed[0] if crossed and levels > 1 else over[0][0]))
        else:
            kept[start, end, kind] = span
            innermost.update(dict.fromkeys(range(start, end), (span, level)))
    return list(kept.values()), dropped


def lies_within(span: Spanned, other: Spanned) -> bool:
    return bool(other[0] <= span[0] and span[1] <= other[1])


def level_tags(spans: Iterable[Span], length: int, scheme: str = "BIO") -> list[list[str]]:
    """The tags of each level of spans that do not cross, the outermost first. There is one or more.

    A scheme that cannot part two spans that touch gives way to IOB1, which differs only there.
    """
    tagset = TagSet((), "IOB1" if scheme == "IO" else scheme)
    return [tagset.encode(level, length) for level in levels_of(spans) or [[]]]
