"""One parser for each file format. All give the same records."""

from collections.abc import Iterator

from chaintag.data.formats import brat, columns, conllu, jsonl, parquet, text
from chaintag.data.formats.sniff.format import detect
from chaintag.data.record import Findings, Record, Request, check_token_sizes, field_column
from chaintag.data.source import Source
from chaintag.errors import ChaintagError

PARSERS = {
    "conll": columns.parse,
    "conllu": conllu.parse,
    "iob2": conllu.parse,
    "csv": columns.parse,
    "tsv": columns.parse,
    "jsonl": jsonl.parse,
    "parquet": parquet.parse,
    "spans": jsonl.parse,
    "brat": brat.parse,
    "text": text.parse,
}


def parse(
    source: Source, format: str | None, request: Request
) -> tuple[Findings, Iterator[Record]]:
    """The findings are complete once the records have been read."""
    if format is not None and format not in PARSERS:
        raise ChaintagError(f"unknown format {format!r}: use one of {', '.join(PARSERS)}")
    found = Findings(format or detect(source, request))
    if request.labelled and found.format == "text":
        raise source.error(None, "plain text has no tag column; it can only be tagged")

    def records() -> Iterator[Record]:
        for record in PARSERS[found.format](source, request, found):
            check_token_sizes(record, source)
            for name in map(str, request.columns):
                if name not in record.columns:
                    record.columns[name] = field_column(record, name, source)
            yield record

    return found, records()
