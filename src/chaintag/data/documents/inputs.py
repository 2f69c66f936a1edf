"""What `tag` reads of a file: a document's pieces, or a corpus's records."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from chaintag.data.documents.document import Document, ReadingOptions
from chaintag.data.documents.folders import documents_in, is_folder
from chaintag.data.documents.kinds import KINDS, PLAIN, Kind, kind_by_content, read_document
from chaintag.data.read import names
from chaintag.data.read.description import TokenTable
from chaintag.data.read.inputs import Input, UnreadPart, all_read, inputs_or_parts
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.parsing import parse
from chaintag.data.read.sniff.format import describe
from chaintag.data.read.source import Source
from chaintag.errors import ChaintagError, warn

_SPANS = (*names.TAGS, "span", "annotation", "entitie")
_TELLS_CORPUS = ("format", "token_column", "column", "columns")


class _Rereadable(Source):
    """A source whose first records can be tried, and then read again."""

    is_on_trial = True

    def lines(self) -> Iterator[str]:
        return self.look_ahead() if self.is_on_trial else super().lines()


def inputs_of(
    path: str, *, fields: Sequence[str] | None, by_entity: bool, unit: str | None, **options: Any
) -> Iterator[Input | UnreadPart]:
    """A file's texts or sentences, as `inputs_or_parts` gives them under these `options`.

    `by_entity` says that only entities are written. The output then need not follow the input's
    records, so every field of a table of texts is read.
    """
    with (source := _Rereadable(path, options.pop("encoding"))):
        is_told = any(options.get(name) for name in _TELLS_CORPUS) and not fields
        # Telling the kind of what is typed would wait for lines to come.
        is_typed = source.is_stdin and (not options["read_ahead"])
        kind = PLAIN if is_typed or source.path.is_dir() else kind_by_content(source)
        if fields and options["format"] and kind.is_legible:
            kind = KINDS["json" if options["format"] == "jsonl" else "table"]
        if kind.is_legible and (is_told or (unit and not (by_entity or fields))):
            kind = PLAIN
        is_records = kind is KINDS["table"] or kind is KINDS["json"]
        is_corpus = is_records and not fields and _is_corpus(source, by_entity)
        if kind is PLAIN and not (is_told or is_typed) and _only_starts_as_json(source):
            unit = unit or "line"
        source.is_on_trial = False
        if kind is PLAIN or is_corpus:
            options["format"] = options["format"] or ("text" if unit and not is_corpus else None)
            yield from inputs_or_parts(source, unit=unit or "line", **options)
        else:
            yield from _pieces(read_document(source, kind, ReadingOptions(fields=fields)), kind)


def texts_in(
    names: Sequence[str],
    *,
    fields: Sequence[str] | None = None,
    unit: str | None = None,
    format: str | None = None,
    but: Sequence[str | None] = (),
    **options: Any,
) -> Iterator[Input]:
    """The texts of files and folders, to learn from or to pick among.

    That can do without one of a folder's files, so one that cannot be read is only warned of. `but`
    is as for `documents_in`, and `options` are those of `read_inputs`.
    """
    options |= {"fields": fields, "unit": unit, "format": format, "read_ahead": True}
    told = format or ("text" if unit else None)
    for name in names:
        for path in documents_in(name, format=told, but=but) if is_folder(name) else [name]:
            try:
                yield from all_read(inputs_of(path, by_entity=False, **options))
            except ChaintagError as error:
                if path == name:
                    raise
                warn(f"left out: {error}")


def warn_of_left_out(document: Document) -> None:
    for what in document.left_out:
        warn(f"{document.name}: left out: {what}")


def _pieces(document: Document, kind: Kind) -> Iterator[Input]:
    for piece in document.pieces():
        # A row's id is in every answer, and is no text.
        if piece.is_content and piece.text.strip() and piece.text != piece.id:
            place = {"field": piece.field} | ({} if piece.id is None else {"id": piece.id})
            has_lines = not kind.is_legible
            yield Input(
                piece.text, document.name, piece.line, fields=place, is_plain_text=has_lines
            )
    warn_of_left_out(document)


def _is_corpus(source: Source, by_entity: bool) -> bool:
    """Whether a table or JSON has tokens, labelled texts or, unless `by_entity`, a text field."""
    options = ReadOptions(labelled=False)
    with suppress(ChaintagError):
        table, _ = describe(source, options)
        if isinstance(table, TokenTable):
            title = table.header.cells[table.roles.token :][:1] if table.header else []
            if table.span_column is not None or names.ranked(title, names.TOKENS):
                return True
        if not (records := list(islice(parse(source, options)[1], 2))):
            return True
        first, *others = records
        if first.tokens is None:
            return not by_entity or any(map(_is_labels, (first.fields or {}).items()))
        if not isinstance(table, TokenTable):
            return True
        # Any table of short cells could pass for tokens, but has no sentences.
        is_sentence = len(first.tokens) > 1 and " " not in "".join(first.tokens)
        return is_sentence and bool(others or {*first.tokens} & {*".,!?。"})
    return False


def _only_starts_as_json(source: Source) -> bool:
    """Whether a plain text, such as a log, starts like JSON records, but has none to tag."""
    is_plain = source.suffix in PLAIN.suffixes and not source.path.is_dir()
    return is_plain and source.first_bytes[:1] == b"{" and not _is_corpus(source, by_entity=False)


def _is_labels(field: tuple[str, Any]) -> bool:
    name, value = field
    is_spans = isinstance(value, list) and not any(isinstance(item, str) for item in value)
    return names.key(name) in _SPANS and (is_spans or bool(re.search(r"\bB-\w", str(value))))
