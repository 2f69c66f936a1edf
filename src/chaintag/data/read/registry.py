"""The table of formats: how each is recognised, parsed and written.

It names functions without importing them, so that the command line can list the formats at once.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

# A function, or its name as "module:function" within `chaintag.data`.
Function = str | Callable[..., Any]


class Format(NamedTuple):
    """One file format. Only `parse` is required."""

    # (source, description, options, found) -> a Record for each sentence.
    parse: Function
    # (source, options, found) -> Description, if the parser needs more than the format's name.
    describe: Function | None = None
    # (sentences) -> pieces of text, or bytes if the format has `magic`.
    write: Function | None = None
    # (tagged, the input's other fields) -> text, for `tag --to`.
    write_tagged: Function | None = None
    # Whether both writers take `layout`, which says what columns of tags there are.
    takes_layout: bool = False
    # Which of "layers", "levels" (of nested entities) and "multiwords" the writers can hold.
    holds: tuple[str, ...] = ()
    # (lines, description, sentences) -> the lines that they were read from, with their tags.
    retag: Function | None = None
    suffixes: tuple[str, ...] = ()
    # Other formats' suffixes, under which this one may be written too.
    shared_suffixes: tuple[str, ...] = ()
    # False where files are often misnamed, so that the content decides.
    trusts_suffix: bool = True
    # The first bytes of a binary format.
    magic: bytes = b""
    # A regular expression that matches the start of the text.
    signature: str | None = None
    # (source, first lines, options) -> bool, where a signature is not enough.
    recognise: Function | None = None
    reads_folders: bool = False
    # Whether the labels are always spans of raw text.
    marks_characters: bool = False

    def writer(self, layout: object, *, tagged: bool = False) -> Callable[..., Any]:
        """`write` or `write_tagged`, for an output with this `OutputLayout` of tags."""
        function = load((self.write_tagged if tagged else self.write) or "")
        return partial(function, layout=layout) if self.takes_layout else function


_EVERYTHING = ("layers", "levels", "multiwords")
_TABLE = Format(
    "read.formats.tables:parse",
    "read.sniff.tables:describe",
    takes_layout=True,
    holds=("layers", "levels"),
    trusts_suffix=False,
)
_NUMBERED = Format(
    "read.formats.conllu:parse",
    "read.sniff.conllu:describe",
    retag="read.formats.conllu:retag",
    takes_layout=True,
    trusts_suffix=False,
)
_JSON = Format("read.formats.datasets:parse_json", "read.sniff.fields:describe_json")

# Where two formats fit a file equally well, the later wins.
FORMATS = {
    "conll": _TABLE._replace(
        write="write.columns:conll",
        write_tagged="write.columns:tagged_conll",
        suffixes=("conll", "iob", "bio", "bioes", "bilou", "bmes"),
        shared_suffixes=("tsv",),
    ),
    "conllu": _NUMBERED._replace(
        write="write.conllu:write",
        write_tagged="write.conllu:write_tagged",
        holds=_EVERYTHING,
        suffixes=("conllu",),
        recognise="read.sniff.conllu:is_conllu",
    ),
    "iob2": _NUMBERED._replace(
        write="write.conllu:write_iob2",
        write_tagged="write.conllu:write_tagged_iob2",
        suffixes=("iob2",),
        recognise="read.sniff.conllu:is_iob2",
    ),
    "csv": _TABLE._replace(write="write.columns:csv", suffixes=("csv",)),
    "tsv": _TABLE._replace(write="write.columns:tsv", suffixes=("tsv",)),
    "wordtag": Format(
        "read.formats.wordtag:parse",
        "read.sniff.wordtag:describe",
        recognise="read.sniff.wordtag:is_wordtag",
    ),
    "webanno": Format(
        "read.formats.webanno:parse", "read.sniff.webanno:describe", signature=r"\s*#FORMAT=WebAnno"
    ),
    "jsonl": _JSON._replace(
        write="write.objects:jsonl",
        write_tagged="write.objects:tagged_jsonl",
        holds=_EVERYTHING,
        suffixes=("jsonl", "json", "ndjson"),
        signature=r'\s*(\[\s*+\[?\s*)?\{\s*"[^\n]*?"\s*:|\s*\[\s*\[\s*"',
    ),
    "parquet": Format(
        "read.formats.datasets:parse_parquet",
        write="write.objects:parquet",
        holds=_EVERYTHING,
        suffixes=("parquet",),
        magic=b"PAR1\x15",
    ),
    "spans": _JSON._replace(
        write="write.objects:spans",
        holds=("levels",),
        shared_suffixes=("jsonl", "json", "ndjson"),
    ),
    "brat": Format(
        "read.formats.brat:parse",
        suffixes=("ann",),
        signature=r"T\d+\t\S+ \d+ \d+[;\t]",
        recognise="read.sniff.format:has_standoff_beside",
        reads_folders=True,
        marks_characters=True,
    ),
    "pubtator": Format(
        "read.formats.pubtator:parse",
        suffixes=("pubtator",),
        signature=r"\s*[\w.-]*\d\|t\|",
        marks_characters=True,
    ),
    "spacy": Format("read.formats.docbin:parse", suffixes=("spacy",), magic=b"x\x9c"),
    "text": Format("read.formats.text:parse"),
}


def load(function: Function) -> Callable[..., Any]:
    """The function that an entry names."""
    if not isinstance(function, str):
        return function
    module, name = function.split(":")
    loaded: Callable[..., Any] = getattr(import_module(f"chaintag.data.{module}"), name)
    return loaded


def format_of_suffix(suffix: str) -> str | None:
    """The format that a suffix stands for. It is in lower case, without its dot or ".gz"."""
    return next((name for name, entry in FORMATS.items() if suffix in entry.suffixes), None)


def writable_formats() -> list[str]:
    return [name for name, entry in FORMATS.items() if entry.write]


def tagged_formats() -> list[str]:
    """The formats that `tag` can write for any input."""
    return [name for name, entry in FORMATS.items() if entry.write_tagged]


def loss(format: str, kind: str, what: str) -> str:
    """The notice that a format cannot hold something of a kind that `Format.holds` names."""
    able = ", ".join(name for name in writable_formats() if kind in FORMATS[name].holds)
    return f"{format} has no room for {what}; left out. To keep them, write {able}"
