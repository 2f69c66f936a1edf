"""Recognises and describes a table that has a sentence's tokens and tags on each row."""

import csv
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from chaintag.data.partial import is_span_cell
from chaintag.data.read import names
from chaintag.data.read.cells import is_list, items_of
from chaintag.data.read.description import SentenceTable, column_name
from chaintag.data.read.findings import Findings
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.rows import DELIMITERS, Dialect, Row
from chaintag.data.read.sniff.roles import find_features, note_columns, only_tags, tag_columns
from chaintag.data.read.sniff.sample import Sample, holds_parts_of_speech
from chaintag.data.read.source import Source
from chaintag.data.terminal import quoted
from chaintag.errors import ChaintagError

_SAMPLE_ROWS = 50
# Only this many first cells of a row are looked at.
_MOST_CELLS = 100
_TOKEN_TITLES = (*names.TOKENS, *names.TEXTS)


class _Shape(NamedTuple):
    """The columns whose cells have equally many items, and the rows in which they do."""

    dialect: Dialect
    rows: list[Row]
    columns: tuple[int, ...]
    lists: frozenset[int]
    fitting: list[Row]

    def items(self, row: Row, column: int) -> list[str]:
        return items_of(row.cells[column], as_list=column in self.lists) or []


def find_sentence_table(
    source: Source, lines: Sequence[str], options: ReadOptions, found: Findings
) -> SentenceTable | None:
    """The description of such a table, or None if these first lines are something else."""
    shapes = filter(None, (_shape(dialect, lines, source) for dialect in _dialects(lines)))
    if not (shape := max(shapes, key=lambda shape: len(shape.fitting), default=None)):
        return None
    header = _header(shape, options)
    sample = _by_token(shape, header, source)
    choice = sample.chosen(options.token_column, "--token-column")
    words = [at for at in sample.free if at not in sample.spans and not _are_tags(sample, at)]
    token = sample.take(choice or sample.named(_TOKEN_TITLES, sample.free) or words)
    if token not in shape.columns or token is None:
        return None
    if not any(_are_tags(sample, at) for at in sample.free):
        listed = token in shape.lists and names.key(sample.titles[token]) in _TOKEN_TITLES
        if not (listed or (options.labelled and sample.free and options.column is not None)):
            return None
    if options.side and len(sample.free) < 2:
        raise source.has_one_side()
    tags = sample.chosen_tags(options) or only_tags(tag_columns(sample, options))
    if options.labelled and not (tags and {*tags.values()} <= {*shape.columns} - {token}):
        raise source.error(shape.fitting[0].line, "no column of tags has one for each token")
    return _describe(shape, sample, token, tags, options, found)


def _dialects(lines: Sequence[str]) -> list[Dialect]:
    """The dialects to try. The first wins a tie. Between tabs, a quotation mark may be a word."""
    tabbed = [Dialect("\t", "inner"), Dialect("\t", "csv")]
    with suppress(csv.Error):
        if list(csv.reader(lines, delimiter="\t", strict=True)) and '"' in "".join(lines):
            tabbed.reverse()
    return [*tabbed, Dialect("\t"), *map(Dialect, DELIMITERS)]


def _shape(dialect: Dialect, lines: Sequence[str], source: Source) -> _Shape | None:
    try:
        rows = list(islice((r for r in dialect.rows(lines, source) if r.cells), _SAMPLE_ROWS))
    except ChaintagError:
        return None
    listed = Counter(at for r in rows for at, c in enumerate(r.cells[:_MOST_CELLS]) if is_list(c))
    lists = frozenset(at for at, count in listed.items() if 2 * count >= len(rows) - 1)
    groups = [_parallel_columns(row, lists) for row in rows]
    columns, count = max(
        Counter(filter(None, groups)).items(), key=lambda item: item[1], default=((), 0)
    )
    # Most rows must show it, apart from a header. In a table of tokens, few cells have a space.
    if not count or 2 * count < len(rows) - 1:
        return None
    fitting = [row for row, group in zip(rows, groups, strict=True) if group == columns]
    return _Shape(dialect, rows, columns, lists, fitting)


def _parallel_columns(row: Row, lists: frozenset[int]) -> tuple[int, ...]:
    """The largest group of cells with equally many items. A lone cell counts only as a list."""
    by_length: dict[int, list[int]] = {}
    for at, cell in enumerate(row.cells[:_MOST_CELLS]):
        length = len(items_of(cell, as_list=at in lists) or ())
        if length > (at not in lists) and "\t" not in cell:
            by_length.setdefault(length, []).append(at)
    columns = max(by_length.values(), key=lambda ats: (len(ats), ats[0] in lists), default=[])
    return tuple(columns) if len(columns) > 1 or lists & {*columns} else ()


def _header(shape: _Shape, options: ReadOptions) -> Row | None:
    """The first row that names the columns, or that cannot be a sentence as the others are."""
    choices = (options.column, options.token_column, *options.other_columns)
    chosen = (names.key(str(choice)) for choice in choices if choice is not None)
    known = {*_TOKEN_TITLES, *names.TAGS, *(name for name in chosen if not name.isdigit())}
    last = shape.columns[-1]
    spans = all(map(is_span_cell, shape.items(shape.fitting[-1], last)))
    for row in shape.rows:
        if len(row.cells) > last:
            cells = [row.cells[at] for at in shape.columns]
            if any(map(is_list, cells)) or is_span_cell(cells[-1].rpartition(" ")[2]):
                return None
            named = known & {*map(names.key, cells)}
            unlike = row is not shape.fitting[0] and (spans or last in shape.lists)
            return row if named or unlike else None
    return None


def _by_token(shape: _Shape, header: Row | None, source: Source) -> Sample:
    """The sample with a token on each row, so that the rules for such tables apply."""
    rows = []
    for row in shape.fitting:
        for items in zip(*(shape.items(row, at) for at in shape.columns), strict=True):
            cells = dict(zip(shape.columns, items, strict=True))
            rows.append(row._replace(cells=[cells.get(at, "") for at in range(max(cells) + 1)]))
    sample = Sample(rows, header, source)
    sample.free = list(shape.columns)
    return sample


def _are_tags(sample: Sample, at: int) -> bool:
    cells = sample.columns[at]
    named = names.key(sample.titles[at]) in names.TAGS
    numbered = bool(sample.header) and _are_numbers(cells)
    return named or numbered or at in sample.spans or holds_parts_of_speech(cells)


def _are_numbers(cells: Sequence[str]) -> bool:
    return all(map(str.isdecimal, cells))


def _describe(
    shape: _Shape,
    sample: Sample,
    token: int,
    tags: dict[str, int],
    options: ReadOptions,
    found: Findings,
) -> SentenceTable:
    header, separator = sample.header, shape.dialect.separator
    found.format = "tsv" if separator == "\t" else "csv"
    first = header or next(row for row in shape.rows if len(row.cells) > shape.columns[-1])
    for row in shape.rows:
        if not header and row.line < first.line:
            message = f"skipped as a title or header: {quoted(row.raw.rstrip())}"
            found.report(sample.source, row.line, "title", message)
    numbered = options.labelled and any(_are_numbers(sample.columns[at]) for at in tags.values())
    if numbered and not options.tag_names:
        message = "the tags are numbers, and were read as plain tags. Name them with --tag-names."
        found.report(sample.source, None, "numbers", message)
    document = sample.take(sample.named(names.DOCUMENTS, range(sample.width)))
    note_columns(sample, shape.dialect, token, tags, found)
    used = (token, *tags.values(), document)
    found.unread = [column_name(at, header) for at in range(sample.width) if at not in used]
    return SentenceTable(
        format=found.format,
        dialect=shape.dialect,
        header=header,
        first_line=first.line + bool(header),
        token=token,
        tags=tags,
        document=document,
        features=find_features(sample, tags, options),
        lists=shape.lists,
    )
