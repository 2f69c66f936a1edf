"""One layer's labels on one sentence, and what kind of labels a layer holds."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from chaintag.data.tagset import Span, find_spans, possible_schemes

# The name of a layer that nobody has named, such as the only column of tags in a file.
UNNAMED = ""
# CoNLL-U's mark for no features, and for a lemma that is not given.
EMPTY = "_"

_FEATURE_SET = re.compile(r"[^=|\s]+=[^|]+(\|[^=|\s]+=[^|]+)*")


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
        if not self.marks_spans:
            return []
        return find_spans(self.tags) if self.spans is None else in_order(self.spans)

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
