"""Tells a file's format from its name and its first lines, and has that format describe it."""

import re
from collections.abc import Sequence

from chaintag.data.read.description import Description
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.registry import FORMATS, format_of_suffix, load
from chaintag.data.read.sniff.prose import has_columns
from chaintag.data.read.sniff.unsupported import refuse_unsupported
from chaintag.data.read.source import Source
from chaintag.errors import ChaintagError

_SAMPLE_LINES = 60
# A signature sees this many characters of each line.
_SIGNATURE_CHARACTERS = 200


def describe(source: Source, options: ReadOptions) -> Description:
    """The file's description. A format that the caller names is not looked for."""
    if options.format is not None and options.format not in FORMATS:
        raise ChaintagError(f"unknown format {options.format!r}: use one of {', '.join(FORMATS)}")
    format = options.format or find_format(source, options)
    rule = FORMATS[format].describe
    return load(rule)(source, format, options) if rule else Description(format=format)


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
