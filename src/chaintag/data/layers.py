"""What a layer's tags are: lemmas, sets of features, or the levels of nested entities."""

import re
from collections.abc import Iterable, Sequence

from chaintag.data.tagset import Span

# CoNLL-U's mark for no features, and for a lemma that is not given.
EMPTY = "_"

_FEATURE_SET = re.compile(r"[^=|\s]+=[^|]+(\|[^=|\s]+=[^|]+)*")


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
