"""Identifiers, which rules find with any model: e-mail addresses, phones, cards and the like.

A rule is `(text, values) -> spans of characters`, where `values` are what labels introduce in the
text. Every rule takes time linear in the text, and its module is imported when first needed.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from importlib import import_module
from typing import NamedTuple

from chaintag.data.tagset import Span
from chaintag.runtime.identifiers.labels import Value, labelled_values

TYPES = ("EMAIL", "PHONE", "CARD", "IBAN", "IP", "URL", "ADDRESS", "ID")

# Each rule, and what a text must have for it to be tried. A rule does not see what those before it
# have found, unless that is `Doubtful`.
_RULES = {
    "internet:urls": r"://|[wW]\d?\.\w",
    "internet:emails": r"[@＠]|[\[({](?:at|AT)\b| dot ",
    "internet:ip_addresses": r"\.\d+\.\d|:\w*:|-\w\w-\w\w-",
    "numbers:ibans": r"\d(?<=[a-zA-Z]{2}\d)\d",
    "internet:hosts": r"\.[a-zA-Z]{2}",
    "internet:user_names": "",
    "numbers:numbers": r"\d",
    "addresses:corners": r" (?:of (?<=(?:rner|tion) of )|(?:St|Av|R|B|La|Dr)\w{0,8}\.? (?:and|&))",
    "addresses:addresses": r"\d",
    "addresses:labelled": "",
}
_GATES = [(name, re.compile(gate).search) for name, gate in _RULES.items()]
_HIDDEN = "~"

Rule = Callable[[str, Sequence[Value]], Iterable[Span]]


class Doubtful(NamedTuple):
    """A span that gives way to what later rules find there."""

    start: int
    end: int
    type: str


def find_identifiers(
    text: str, types: Collection[str] = TYPES, values: Sequence[Value] | None = None
) -> list[Span]:
    """The identifiers of these types, in order. They do not overlap."""
    values = labelled_values(text) if values is None else values
    found: list[Span] = []
    doubtful: list[Span] = []
    rest = text
    for name, may_match in _GATES:
        # Other types are found too, so that no part of an IBAN passes for a phone. Only a URL may
        # hold an identifier that is one by itself.
        if may_match(rest) and (spans := list(_rule(name)(rest, values))):
            doubtful += [span for span in spans if isinstance(span, Doubtful)]
            spans = [
                span
                for span in spans
                if not isinstance(span, Doubtful) and (span[2] != "URL" or "URL" in types)
            ]
            found += spans
            rest = covered(rest, spans, _HIDDEN)
    return [span for span in without_overlaps(found + doubtful, text) if span[2] in types]


def covered(text: str, spans: Iterable[Span], filler: str) -> str:
    """The text with this character in the place of every one in these spans."""
    parts, done = [], 0
    for start, end, _ in sorted(spans):
        if end > done:
            parts += [text[done:start], filler * (end - max(start, done))]
            done = end
    return "".join(parts) + text[done:]


def without_overlaps(spans: Sequence[Span], text: str) -> list[Span]:
    """The spans in order, each cut down to the words that none before it in `spans` covers."""
    if len(spans) < 2:
        return list(spans)
    kept, used = [], bytearray(len(text))
    for start, end, kind in spans:
        at = start
        while (first := used.find(0, at, end)) >= 0:
            at = last = end if (taken := used.find(1, first, end)) < 0 else taken
            if (first, last) != (start, end):
                while first < last and not text[first].isalnum():
                    first += 1
                while first < last and not text[last - 1].isalnum():
                    last -= 1
            if first < last:
                used[first:last] = b"\1" * (last - first)
                kept.append((first, last, kind))
    return sorted(kept)


@cache
def _rule(name: str) -> Rule:
    module, function = name.split(":")
    rule: Rule = getattr(import_module(f"{__name__}.{module}"), function)
    return rule
