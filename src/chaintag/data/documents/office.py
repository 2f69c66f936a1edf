"""PDF, Word and Excel, through their libraries. Each is written again as plain text.

An original cannot be edited safely: it keeps text in its history, its fonts and its pictures.
"""

import io
import logging
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from typing import Any

from chaintag.data.documents.document import Part, Piece, ReadingOptions, Slot
from chaintag.data.documents.fields import Choice
from chaintag.data.documents.tables import TableRow, as_text
from chaintag.data.read.source import Source
from chaintag.errors import ChaintagError, MissingExtraError, require

MAX_UNPACKED = 1_000_000_000  # bytes

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_CHARACTERS = {f"{_WORD}{n}": c for n, c in (("tab", "\t"), ("br", "\n"), ("noBreakHyphen", "-"))}
_FURTHER_TEXT = ("header", "footer", "footnotes", "endnotes", "comments")


def read_pdf(source: Source, options: ReadingOptions, left_out: list[str]) -> Iterator[Part]:
    with _library(source, "pypdf", "PDF"):
        import pypdf

        logging.getLogger("pypdf").setLevel(logging.CRITICAL)
        reader = pypdf.PdfReader(io.BytesIO(source.content))
        if reader.is_encrypted and not reader.decrypt(""):
            raise source.error(None, "this PDF needs a password. Save a copy that has none.")
        texts = [page.extract_text() for page in reader.pages]
        for number, (page, text) in enumerate(zip(reader.pages, texts, strict=True), 1):
            if not text.strip():
                left_out.append(f"page {number}, which has no text and may be a scan")
            elif len(page.images):
                left_out.append(f"the images on page {number}")
        left_out += [f"the attachment {name}" for name in reader.attachments]
        form = {k: str(v) for k, v in (reader.get_form_text_fields() or {}).items() if v}
    if not (form or "".join(texts).strip()):
        raise source.error(None, "this PDF has no text, so it may be a scan. Run OCR on it first.")
    for number, text in enumerate(texts, 1):
        yield "\f" * (number > 1)
        yield Slot.of(Piece(text, 1, f"page {number}"))
        yield "\n"
    for name, value in form.items():
        yield from (Slot.of(Piece(name, is_content=False)), ": ")
        yield from (Slot.of(Piece(value, None, name)), "\n")


def read_word(source: Source, options: ReadingOptions, left_out: list[str]) -> Iterator[Part]:
    with _library(source, "docx", "Word"):
        from docx.opc.package import OpcPackage
        from docx.oxml import parse_xml

        main = OpcPackage.open(_archive(source)).main_document_part
        links = [(r.reltype.rpartition("/")[2], r) for r in main.rels.values() if not r.is_external]
        roots = [("body", parse_xml(main.blob))]
        roots += [(n, parse_xml(r.target_part.blob)) for n, r in links if n in _FURTHER_TEXT]
    if any(name in ("image", "chart", "oleObject", "package", "aFChunk") for name, _ in links):
        left_out.append("its images, charts and embedded files")
    for name, root in roots:
        lines: list[str] = []
        for block in _blocks(root):
            if block.tag == f"{_WORD}p":
                lines.append(_paragraph(block) + "\n")
                continue
            yield Slot.of(Piece("\n".join(lines), 1, name))
            lines = [""]
            yield from as_text(_word_rows(block), Choice(None))
        yield Slot.of(Piece("\n".join(lines), 1, name))


def read_excel(source: Source, options: ReadingOptions, left_out: list[str]) -> Iterator[Part]:
    choice = Choice(options.fields)
    with _library(source, "openpyxl", "Excel"):
        import openpyxl

        archive = _archive(source)
        book = openpyxl.load_workbook(archive, read_only=True, data_only=True, keep_links=False)
        sheets = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs write wrong ones
            rows = enumerate(sheet.iter_rows(values_only=True), 1)
            sheets[sheet.title] = [
                TableRow(n, list(map(_shown, row))) for n, row in rows if set(row) - {None}
            ]
        if any("/media/" in n or "/comments" in n for n in zipfile.ZipFile(archive).namelist()):
            left_out.append("its images and comments")
    for number, (title, table) in enumerate(sheets.items()):
        yield from ("\n" * bool(number), Slot.of(Piece(title, is_content=False)), "\n")
        yield from as_text(table, choice)
    choice.check(source)


@contextmanager
def _library(source: Source, module: str, kind: str) -> Iterator[None]:
    """Turns a missing library, or its failure, into an error that names the file."""
    try:
        require(module, extra="documents")
        with warnings.catch_warnings(action="ignore"):
            yield
    except MissingExtraError as error:
        raise source.error(None, str(error)) from error
    except (ChaintagError, MemoryError):
        raise
    except Exception as error:  # A damaged file makes these libraries raise errors of any class.
        raise source.error(None, f"this {kind} file cannot be read: {error}") from error


def _archive(source: Source) -> io.BytesIO:
    archive = io.BytesIO(source.content)
    if sum(member.file_size for member in zipfile.ZipFile(archive).infolist()) > MAX_UNPACKED:
        raise source.error(None, f"a file may unpack to {MAX_UNPACKED:,} bytes at most")
    return archive


def _blocks(element: Any) -> Iterator[Any]:
    """The paragraphs and tables in an element, those of text boxes and content controls too."""
    for child in element:
        if child.tag in (f"{_WORD}p", f"{_WORD}tbl"):
            yield child
        if child.tag not in (f"{_WORD}tbl", _FALLBACK):
            yield from _blocks(child)


def _paragraph(paragraph: Any) -> str:
    """Its text with tracked changes accepted."""
    runs = (
        r for r in paragraph.iter(f"{_WORD}r") if next(r.iterancestors(f"{_WORD}p")) is paragraph
    )
    return "".join(
        (item.text or "") if item.tag == f"{_WORD}t" else _CHARACTERS.get(item.tag, "")
        for run in runs
        for item in run
    )


def _word_rows(table: Any) -> Iterator[TableRow]:
    """A table inside a cell counts as that cell's text."""
    rows = (r for r in table.iter(f"{_WORD}tr") if next(r.iterancestors(f"{_WORD}tbl")) is table)
    for number, row in enumerate(rows, 1):
        cells = (c for c in row.iter(f"{_WORD}tc") if next(c.iterancestors(f"{_WORD}tr")) is row)
        yield TableRow(
            number, ["\n".join(map(_paragraph, cell.iter(f"{_WORD}p"))) for cell in cells]
        )


def _shown(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # a card's number, and not 4.1e+15
    return "" if value is None else str(value)
