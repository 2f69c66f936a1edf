"""Reads CoNLL columns, CSV and TSV, by what the description says that a row holds."""

from collections.abc import Iterator
from itertools import chain
from typing import assert_never

from chaintag.data.read.description import EmptyTable, SentenceTable, TextTable, TokenTable
from chaintag.data.read.findings import Findings
from chaintag.data.read.formats import sentence_rows
from chaintag.data.read.formats.columns import TokenReader
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import Record
from chaintag.data.read.source import Source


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
            return sentence_rows.sentences(source, table, options, found)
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
