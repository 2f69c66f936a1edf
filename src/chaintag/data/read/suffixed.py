"""Span tags whose prefix comes last, as in PER-B and PER_I."""

import re
from collections.abc import Iterable

from chaintag.data.partial import could_be_span_tag
from chaintag.data.tagset import join_tag, split_tag

_SUFFIXED = re.compile(r"(.+)[-_]([BIESLUM])", re.IGNORECASE | re.ASCII)
# Corpora with such tags often have this in place of O.
_OUTSIDE = "-"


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
