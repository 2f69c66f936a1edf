"""Reads Parquet, whose rows are the same records as those of JSON Lines."""

from collections.abc import Iterator
from typing import Any

from chaintag.data.read.description import Description
from chaintag.data.read.findings import Findings
from chaintag.data.read.formats.objects import ObjectReader, class_names
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import Record
from chaintag.data.read.source import Source
from chaintag.errors import ChaintagError


def import_pyarrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise ChaintagError("Parquet needs an extra: pip install 'chaintag[parquet]'") from error
    return pyarrow


def parse(
    source: Source, description: Description, options: ReadOptions, found: Findings
) -> Iterator[Record]:
    """Yields the rows' records. A row's number stands in for a line's."""
    arrow = import_pyarrow()
    # The index is at the end of the file, which a pipe or a gzip stream cannot skip to.
    in_place = not source.is_stdin and source.path.is_file() and hasattr(source.binary, "raw")
    try:
        file = arrow.parquet.ParquetFile(
            source.binary if in_place else arrow.BufferReader(source.content)
        )
        info = (file.schema_arrow.metadata or {}).get(b"huggingface", b"{}")
        batches = file.iter_batches(batch_size=1024, use_threads=False)
        rows = (row for batch in batches for row in batch.to_pylist())
        reader = ObjectReader(source, options, found, lambda field: class_names(info, field))
        yield from reader.records(enumerate(rows, 1))
    except (arrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise source.error(None, f"this is not Parquet, or it is damaged: {error}") from error
