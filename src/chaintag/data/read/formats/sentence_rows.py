"""Reads a table with a sentence on each row, its tokens in one cell and its tags in another."""

from collections.abc import Iterator

from chaintag.data.read.description import SentenceTable, column_name
from chaintag.data.read.findings import Findings
from chaintag.data.read.formats.rows import Row
from chaintag.data.read.formats.sequences import items_of
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import Record
from chaintag.data.read.source import Source
from chaintag.data.terminal import quoted


def sentences(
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
            if options.labelled and table.tag is not None:
                record.tags = _items(row, table.tag, table, source, len(tokens))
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
