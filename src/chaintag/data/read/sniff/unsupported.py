"""Recognises labelled files of shapes that are not read, so that the refusal can name them."""

import re
from collections.abc import Sequence

from chaintag.data.read.registry import FORMATS
from chaintag.data.read.source import Source

_SPAN_TAG = re.compile(r"\b[BIESLUM]-\w\S*")
_ELEMENT = re.compile(r"<\w[^<>]*>[^<>]+</\w[^<>]*>|<START[:>][^<]+<END>")
_BRACKETS = re.compile(r'\[[^][]+\](\([\w:.-]+\)|\{\s*"entity")')
_RASA = re.compile(r"\s*(nlu:\s*$|-\s+intent:\s*\S|##\s*intent:\S)")
# CoNLL-2012's document, part, word's number, word, part of speech and piece of the parse tree.
_ONTONOTES = re.compile(r"^\S+\s+\d+\s+\d+\s+\S+\s+\S+\s+(\(\w+)*\*\)*\s")
# The share of the lines that must have an entity marked inside the text.
_MARKED_SHARE = 1 / 5
_TO_SPANS = 'Convert it to JSON Lines: {"text": "Ada ran", "label": [[0, 3, "PER"]]}'


def refuse_unsupported(source: Source, lines: Sequence[str]) -> None:
    """Raises if the first lines of a file, which no format has claimed, show such a shape."""
    filled = [line for line in lines if line.strip()]
    for recognise, found, way_out in _SHAPES:
        if filled and recognise(filled):
            supported = ", ".join(name for name in FORMATS if name != "text")
            raise source.error(
                None,
                f"{found}. {way_out}\nThe formats that are read: {supported} (docs/formats.md)",
            )


def _is_rasa(lines: Sequence[str]) -> bool:
    return _has_no_columns(lines) and any(map(_RASA.match, lines))


def _is_xml(lines: Sequence[str]) -> bool:
    declared = lines[0].lstrip().startswith("<?xml")
    return _has_no_columns(lines) and (declared or _many_match(_ELEMENT, lines))


def _has_brackets(lines: Sequence[str]) -> bool:
    return _has_no_columns(lines) and _many_match(_BRACKETS, lines)


def _is_ontonotes(lines: Sequence[str]) -> bool:
    return _many_match(_ONTONOTES, lines)


def _is_only_tags(lines: Sequence[str]) -> bool:
    cells = {cell for line in lines for cell in re.split(r"[\s,;]+", line)} - {"", "O"}
    return bool(cells) and all(map(_SPAN_TAG.fullmatch, cells))


def _has_no_columns(lines: Sequence[str]) -> bool:
    tabbed = sum("\t" in line.strip() for line in lines)
    return 2 * max(tabbed, sum(bool(_SPAN_TAG.search(line)) for line in lines)) < len(lines)


def _many_match(pattern: re.Pattern[str], lines: Sequence[str]) -> bool:
    return sum(bool(pattern.search(line)) for line in lines) >= _MARKED_SHARE * len(lines)


# A rule, what it finds, and the way out.
_SHAPES = (
    (_is_rasa, "this is Rasa's training data, which is not read", _TO_SPANS),
    (_is_xml, "this is XML, or text with inline XML tags, which is not read", _TO_SPANS),
    (
        _has_brackets,
        "this text marks entities as Rasa does, [Ada](PER), which is not read",
        _TO_SPANS,
    ),
    (
        _is_ontonotes,
        "this is CoNLL-2012 (OntoNotes), whose bracketed spans are not read",
        "Convert it to a token and a tag such as B-PER on each line.",
    ),
    (
        _is_only_tags,
        "the file has tags but no tokens",
        "Put each token and its tag on a line, with a blank line after each sentence.",
    ),
)
