"""Decodes JSON Lines, JSON lists and Parquet into the objects that `objects` reads."""

import json
import re
from collections.abc import Iterator
from typing import Any

from chaintag.data.read.description import Description, JsonFile
from chaintag.data.read.findings import Findings
from chaintag.data.read.formats.objects import ObjectReader, class_names
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import Record
from chaintag.data.read.source import Source
from chaintag.errors import ChaintagError, require

_BETWEEN = re.compile(r"[\s,]*")


def parse_json(
    source: Source, description: JsonFile, options: ReadOptions, found: Findings
) -> Iterator[Record]:
    reader = ObjectReader(source, options, found, lambda field: _names_beside(source, field))
    return reader.records(_by_line(source, found) if description.by_line else _whole_file(source))


def _by_line(source: Source, found: Findings) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(source.lines(), 1):
        try:
            values = [value for _, value in _decode(line, 0, len(line), source, number)]
        except ChaintagError as error:
            found.skip(error)
        else:
            yield from ((number, value) for value in values)


def _whole_file(source: Source) -> Iterator[tuple[int, Any]]:
    text = "".join(source.lines()).rstrip()
    start = len(text) - len(text.lstrip())
    listed = text[start] == "["
    if listed and not text.endswith("]"):
        raise source.error(text.count("\n") + 1, "the JSON list is never closed: is it cut short?")
    return _decode(text, start + listed, len(text) - listed, source, 1)


def _decode(text: str, at: int, end: int, source: Source, line: int) -> Iterator[tuple[int, Any]]:
    """Each value from `at` to `end`, with the line that it starts on."""
    decoder, first_line, counted = json.JSONDecoder(), line, 0
    while (gap := _BETWEEN.match(text, at)) and gap.end() < end:
        line, counted = line + text.count("\n", counted, gap.end()), gap.end()
        try:
            value, at = decoder.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            below = text.count("\n", 0, min(error.pos, end - 1))
            raise source.error(
                first_line + below, f"this is not valid JSON: {error.msg}"
            ) from error
        except (ValueError, RecursionError) as error:
            raise source.error(line, "the JSON has too long a number or too deep a list") from error
        yield line, value


def _names_beside(source: Source, field: str) -> list[str] | None:
    """The names of integer tags, from the file that Hugging Face saves beside a data set."""
    for name in () if source.is_stdin else ("dataset_info.json", "dataset_infos.json"):
        path = source.path.with_name(name)
        if path.is_file() and (known := class_names(path.read_bytes(), field)):
            return known
    return None


def import_pyarrow() -> Any:
    require("pyarrow", extra="parquet")
    import pyarrow.parquet

    return pyarrow


def parse_parquet(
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
