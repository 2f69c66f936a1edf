"""Span tags outside the usual spelling: partial labels, and tags such as PER-B.

In a partial label, ? stands for any tag, and B-ORG|B-LOC for one of these.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from chaintag.data.tagset import (
    TagArray,
    TagSet,
    choices_of,
    join_tag,
    possible_schemes,
    split_tag,
)

UNKNOWN = "?"

_SUFFIXED = re.compile(r"(.+)[-_]([BIESLUM])", re.IGNORECASE | re.ASCII)
# Corpora with such tags often have this in place of O.
_OUTSIDE = "-"


def is_open(tag: str) -> bool:
    """Whether the tag is a partial label, which leaves the choice open."""
    return tag.strip() == UNKNOWN or choices_of(tag) is not None


def could_be_span_tag(cell: str) -> bool:
    return bool(split_tag(cell)) or is_open(cell)


def named_by(tags: Iterable[str]) -> list[str]:
    """The tags that are known, and each choice of those that are not."""
    return [name for tag in tags if tag.strip() != UNKNOWN for name in choices_of(tag) or [tag]]


def is_partial(array: TagArray) -> bool:
    """Whether there are partial labels. Among plain tags, ? and | are ordinary characters."""
    if not any(map(is_open, array.names)):
        return False
    names = set(named_by(array.names))
    if possible_schemes(names) != ["plain"]:
        return bool(names - {"O", "o"})
    tags = np.array(array.names, dtype=object)[array.ids].tolist()
    return TagArray.of([named_by(tags)]).first_stray() is not None


def settled(tags: Sequence[str]) -> tuple[str, ...]:
    """The tags with O in place of each partial label."""
    return tuple("O" if is_open(tag) else tag for tag in tags)


def respelt(tag: str, types: Mapping[str, str | None]) -> str:
    """A partial label with its choices spelt in the usual way, and their types mapped."""
    choices = []
    for prefix, kind in filter(None, map(split_tag, choices_of(tag) or ())):
        new = kind if kind is None else types.get(kind, kind)
        choices.append("O" if new is None or (kind and not new) else join_tag(prefix, new))
    return "|".join(dict.fromkeys(choices)) or UNKNOWN


def detect_tagset(array: TagArray) -> TagSet:
    """`TagSet.detect` for partial labels too: the scheme that known neighbours break least."""
    if not is_partial(array):
        return TagSet.detect(array)
    names = TagArray.of([["O", *named_by(array.names)]]).names
    numbers = np.array([names.index(tag) if tag in names else -1 for tag in array.names])
    # A sentence's edge behaves as O.
    ids = np.insert(numbers[array.ids], array.bounds, 0)
    known = (ids[:-1] >= 0) & (ids[1:] >= 0)
    return max(
        (TagSet(names, scheme) for scheme in possible_schemes(names)),
        key=lambda tagset: int(tagset.legal_transitions[ids[:-1], ids[1:]][known].sum()),
    )


def prefix_first(tags: Iterable[str]) -> dict[str, str]:
    """The usual spelling of each tag, if these are suffixed span tags, and otherwise nothing.

    They are judged together, since a lone NOUN-S may as well be a part of speech.
    """
    others = set(tags) - {"O", "o", _OUTSIDE, "?"}
    parts = {tag: match for tag in others if (match := _SUFFIXED.fullmatch(tag))}
    letters = {match[2].upper() for match in parts.values()}
    prefixed = sum(split_tag(tag) is not None for tag in others)
    if not letters & {"B", "I"} or 2 * len(parts) < len(others) or len(parts) <= prefixed:
        return {}
    return {_OUTSIDE: "O"} | {tag: join_tag(m[2].upper(), m[1]) for tag, m in parts.items()}


def is_span_cell(cell: str) -> bool:
    """Whether a cell could be a span tag in either spelling, or a partial label."""
    return could_be_span_tag(cell) or bool(_SUFFIXED.fullmatch(cell))
