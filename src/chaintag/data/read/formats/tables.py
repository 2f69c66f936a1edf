"""Reads CoNLL columns, CSV and TSV, whose rows each hold a token, a sentence or a raw text."""

from collections.abc import Iterator
from itertools import chain
from typing import assert_never

from chaintag.data.read.cells import items_of
from chaintag.data.read.description import (
    EmptyTable,
    SentenceTable,
    TextTable,
    TokenTable,
    column_name,
)
from chaintag.data.read.findings import Findings
from chaintag.data.read.formats.token_rows import TokenReader
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import Record
from chaintag.data.read.rows import Row
from chaintag.data.read.source import Source
from chaintag.data.terminal import quoted


def parse(
    source: Source,
    table: TokenTable | SentenceTable | TextTable | EmptyTable,
    options: ReadOptions,
    found: Findings,
) -> Iterator[Record]:
    match table:
        case TokenTable():
            return TokenReader(source, table, options, found).sentences()
        case SentenceTable():
            return _sentences(source, table, options, found)
        case TextTable():
            return _texts(source, table)
        case EmptyTable():
            return iter(())
    assert_never(table)


def _texts(source: Source, table: TextTable) -> Iterator[Record]:
    """A raw text for each row. Where the texts are the only column, a blank row is an empty one."""
    header, column = table.header, table.text
    for line, _, cells in table.dialect.rows(source.lines(), source):
        if line > header.line and (cells or len(header.cells) == 1):
            if len(cells) > len(header.cells):
                raise source.error(line, f"more cells than the header's {len(header.cells)}")
            fields = dict(zip(header.cells, chain(cells, [""] * len(header.cells)), strict=False))
            yield Record(source.name, line, text=fields.pop(header.cells[column]), fields=fields)


def _sentences(
    source: Source, table: SentenceTable, options: ReadOptions, found: Findings
) -> Iterator[Record]:
    header = table.header.cells if table.header else []
    documents: dict[str, int] = {}
    for row in table.dialect.rows(source.lines(), source):
        if row.line < table.first_line or row.cells in ([], header):
            continue
        with found.skippable():
            tokens = _items(row, table.token, table, source)
            record = Record(source.name, row.line, tokens, lines=[row.line] * len(tokens))
            for name, at in table.features.items():
                record.columns[name] = _items(row, at, table, source, len(tokens))
            if options.labelled:
                for layer, at in table.tags.items():
                    record.layers[layer] = [_items(row, at, table, source, len(tokens))]
            else:
                fields = enumerate(zip(header, row.cells, strict=False))
                record.fields = {name: cell for at, (name, cell) in fields if at != table.token}
            if table.document is not None:
                name = "".join(row.cells[table.document : table.document + 1])
                record.document = documents.setdefault(name, len(documents))
            yield record


def _items(
    row: Row, column: int, table: SentenceTable, source: Source, count: int | None = None
) -> list[str]:
    """The items in one of a row's cells, of which there must be `count`."""
    if table.header and len(row.cells) > len(table.header.cells):
        raise source.error(row.line, f"more cells than the header's {len(table.header.cells)}")
    cell = "".join(row.cells[column : column + 1])
    items = items_of(cell, as_list=column in table.lists)
    if items is None:
        fault = "is not a whole list of strings or numbers"
    elif "" in items:
        fault = "has an empty item"
    elif count is not None and len(items) != count:
        fault = f"has {len(items):,} items, for {count:,} tokens"
    else:
        return items
    raise source.error(row.line, f"{column_name(column, table.header)} {fault}: {quoted(cell)}")
