"""Reads a file of any format into records: sniffs its description, then runs its parser."""

from collections.abc import Iterator
from math import inf

from chaintag.data.read.findings import Findings
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import Record, check_token_sizes, field_column
from chaintag.data.read.registry import FORMATS, load
from chaintag.data.read.sniff.format import describe
from chaintag.data.read.source import Source
from chaintag.errors import ChaintagError

# Without --skip-bad, reading goes on past this many bad records, to learn if the flag would help.
_MOST_TRIED = 10_000


def parse(source: Source, options: ReadOptions) -> tuple[Findings, Iterator[Record]]:
    """The file's findings and records. The findings are complete once the records are read."""
    description = describe(source, options)
    found = Findings(
        description.format, {**description.columns}, [*description.unread], [*description.problems]
    )
    found.conllu_column = description.conllu_column
    if options.labelled:
        found.most_skipped = inf if options.skip_bad else _MOST_TRIED
    parser = load(FORMATS[description.format].parse)

    def records() -> Iterator[Record]:
        for record in parser(source, description, options, found):
            try:
                check_token_sizes(record, source)
                for name in map(str, options.columns):
                    if name not in record.columns:
                        record.columns[name] = field_column(record, name, source)
            except ChaintagError as error:
                found.skip(error)
            else:
                yield record

    return found, records()
