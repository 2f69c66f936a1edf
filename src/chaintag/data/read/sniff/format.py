"""Tells a file's format from its name and its first lines, and has that format describe it.

Well-known shapes that are not read are recognised too, so that the refusal can name them.
"""

import re
from collections.abc import Sequence

from chaintag.data.read.description import Description
from chaintag.data.read.findings import Findings
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.registry import FORMATS, format_of_suffix, load
from chaintag.data.read.sniff.prose import has_columns
from chaintag.data.read.source import Source
from chaintag.errors import ChaintagError

_SAMPLE_LINES = 60
# A signature sees this many characters of each line.
_SIGNATURE_CHARACTERS = 200

_SPAN_TAG = re.compile(r"\b[BIESLUM]-\w\S*")
_ELEMENT = re.compile(r"<\w[^<>]*>[^<>]+</\w[^<>]*>|<START[:>][^<]+<END>")
_BRACKETS = re.compile(r'\[[^][]+\](\([\w:.-]+\)|\{\s*"entity")')
_RASA = re.compile(r"\s*(nlu:\s*$|-\s+intent:\s*\S|##\s*intent:\S)")
# CoNLL-2012's document, part, word's number, word, part of speech and piece of the parse tree.
_ONTONOTES = re.compile(r"^\S+\s+\d+\s+\d+\s+\S+\s+\S+\s+(\(\w+)*\*\)*\s")
# The share of the lines that must have an entity marked inside the text.
_MARKED_SHARE = 1 / 5
_TO_SPANS = 'Convert it to JSON Lines: {"text": "Ada ran", "label": [[0, 3, "PER"]]}'


def describe(source: Source, options: ReadOptions) -> tuple[Description, Findings]:
    """The file's description, and the report on it so far. A named format is not looked for."""
    if options.format is not None and options.format not in FORMATS:
        raise ChaintagError(f"unknown format {options.format!r}: use one of {', '.join(FORMATS)}")
    format = options.format or find_format(source, options)
    rule, found = FORMATS[format].describe, Findings(format)
    return load(rule)(source, options, found) if rule else Description(format=format), found


def find_format(source: Source, options: ReadOptions) -> str:
    """The format's name, by the surest evidence: suffix or bytes, then signature, then rule."""
    entries = list(reversed(FORMATS.items()))
    named = format_of_suffix(source.suffix)
    if not source.is_stdin and source.path.is_dir():
        return next(name for name, entry in entries if entry.reads_folders)
    if not options.labelled and not named and (options.unit != "line" or source.binary.isatty()):
        return "text"
    for name, entry in entries:
        if name == named and entry.trusts_suffix:
            return name
        if entry.magic and source.first_bytes.startswith(entry.magic):
            return name
    lines = source.head(_SAMPLE_LINES)
    start = "".join(line[:_SIGNATURE_CHARACTERS] for line in lines)
    for name, entry in entries:
        if entry.signature and re.match(entry.signature, start):
            return name
    for name, entry in entries:
        if entry.recognise and load(entry.recognise)(source, lines, options):
            return name
    if options.labelled and not options.side:
        refuse_unsupported(source, lines)
    # The name does not settle the separator: "CSV" is often saved with tabs, and TSV with spaces.
    return "conll" if named or options.labelled or has_columns(source, lines, options) else "text"


def has_standoff_beside(source: Source, lines: Sequence[str], options: ReadOptions) -> bool:
    """Whether labels are wanted from a .txt file that has brat's .ann file beside it."""
    return options.labelled and source.suffix == "txt" and source.path.with_suffix(".ann").is_file()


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
)
