"""The table of the kinds of document, and how a file's kind is told."""

import codecs
import re
from itertools import chain
from typing import NamedTuple

from chaintag.data.documents.document import Document, ReadingOptions
from chaintag.data.read.registry import format_of_suffix, load
from chaintag.data.read.source import Source

_SAMPLE_BYTES = 8192


class Kind(NamedTuple):
    """One kind of document. Functions are named as "module:function", and imported when needed."""

    read: str  # (source, options, left_out) -> the parts
    suffixes: tuple[str, ...] = ()
    magic: bytes = b""  # the first bytes of a binary format, which is written again as plain text
    signature: str | None = None  # matches the start of such a text under another name
    fits: str | None = None  # (source) -> bool, where the signature is not enough
    is_legible: bool = True  # whether it can also be read as plain text


_MIME = (
    r"(?i)(?:From .*\n)?(?=[\w-]+:)(?:(?:[\w-]+:|[ \t]).*\n)*?"
    r"(?:content-transfer-encoding:\s*+(?:base64|quoted)|content-type:\s*+multi|.*=\?\S+\?[bq]\?)"
)
PLAIN = Kind("plain:read", ("txt", "text", "md", "markdown", "rst", "log"))
KINDS = {
    "text": PLAIN,
    "html": Kind(
        "hypertext:read",
        ("html", "htm", "xhtml", "xml", "svg"),
        signature=r"(?i)\s*+<(?:!doctype html|html[\s>]|\?xml)",
    ),
    "table": Kind("tables:read", ("csv", "tsv")),
    "json": Kind(
        "json_values:read",
        ("json", "jsonl", "ndjson"),
        signature=r'\s*+[\[{][\s\[{]*+"',
        fits="json_values:fits",
    ),
    "mail": Kind("mail:read", ("eml", "mbox", "mht", "mhtml"), signature=_MIME, is_legible=False),
    "pdf": Kind("office:read_pdf", ("pdf",), b"%PDF-", is_legible=False),
    "word": Kind("office:read_word", ("docx", "docm"), b"PK\x03\x04", is_legible=False),
    "excel": Kind("office:read_excel", ("xlsx", "xlsm"), b"PK\x03\x04", is_legible=False),
}

# Formats that are not read, by their first bytes. Some would pass for text.
_UNREAD = {
    b"{\\rtf": "this is RTF, which is not read. Save it as .docx or as plain text.",
    b"%!PS": "this is PostScript, which is not read. Convert it to PDF.",
    b"\xd0\xcf\x11\xe0": "this is an old or encrypted Office file, or Outlook's, which is not "
    "read. Save it as .docx, .xlsx or .eml, with no password.",
    b"PK\x03\x04": "this is a ZIP archive, or a format built on one, which is not read. Of those, "
    "only .docx and .xlsx are.",
    b"\x89PNG": "this is an image, which is not read",
    b"\xff\xd8\xff": "this is an image, which is not read",
    b"GIF8": "this is an image, which is not read",
}


def kind_by_name(suffix: str) -> Kind | None:
    return next((kind for kind in KINDS.values() if suffix in kind.suffixes), None)


def has_fields(path: str) -> bool:
    """Whether a file's name says that its texts lie in fields, or in parts of a page."""
    return kind_by_name(Source(path).suffix) not in (None, PLAIN)


def kind_of(source: Source) -> Kind:
    """A file's kind: by its first bytes, and then its suffix. Else it is plain text."""
    named, first = kind_by_name(source.suffix), source.first_bytes
    if named and named.magic and first.startswith(named.magic):
        return named
    if first.startswith(KINDS["pdf"].magic):
        return KINDS["pdf"]
    for magic, cause in _UNREAD.items():
        if first.removeprefix(codecs.BOM_UTF8).lstrip().startswith(magic):
            raise source.error(None, cause)
    return named or PLAIN


def kind_by_content(source: Source) -> Kind:
    """As `kind_of`, but a text whose name says nothing may show a kind by how it starts."""
    if (kind := kind_of(source)) is not PLAIN:
        return kind
    # Mail is read as bytes, so no line may be taken yet.
    start = source.binary.peek(_SAMPLE_BYTES).decode("utf-8-sig", "replace")
    for kind in KINDS.values():
        is_alike = kind.signature and re.match(kind.signature, start)
        if is_alike and (not kind.fits or load(f"documents.{kind.fits}")(source)):
            return kind
    return PLAIN


def read_document(source: Source, kind: Kind, options: ReadingOptions) -> Document:
    """The document, whose parts are read as they are taken, while the source is open."""
    left_out: list[str] = []
    has_mark = kind.is_legible and source.first_bytes.startswith(codecs.BOM_UTF8)
    parts = load(f"documents.{kind.read}")(source, options, left_out)
    return Document(source.name, chain(["\ufeff"] * has_mark, parts), left_out, bool(kind.magic))


def load_document(
    path: str, options: ReadingOptions, *, encoding: str = "utf-8", format: str | None = None
) -> Document:
    """A whole file, or standard input for "-". `format` is ignored where it would hide text."""
    with Source(path, encoding) as source:
        kind = kind_by_content(source)
        if format and kind.is_legible:
            kind = kind_by_name(format) or PLAIN
        elif kind is PLAIN and (corpus := format_of_suffix(source.suffix)):
            cause = f"this is a corpus ({corpus}). To read it as plain text, pass --format text."
            raise source.error(None, cause)
        document = read_document(source, kind, options)
        document.parts = list(document.parts)
    return document
