"""Parses a file of any format into records, and settles the tags of each layer."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from math import inf

from chaintag.data.annotation import EMPTY, are_lemmas
from chaintag.data.read.findings import Findings, Problem
from chaintag.data.read.normalising import TypeMap, has_lost_its_breaks, normalise_tags
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import Record, check_token_sizes, field_column
from chaintag.data.read.registry import FORMATS, load
from chaintag.data.read.sniff.format import describe
from chaintag.data.read.source import LineError, Source
from chaintag.data.tagset import TagArray, TagSet
from chaintag.errors import ChaintagError

# Without --skip-bad, reading goes on past this many bad records, to learn if the flag would help.
_MOST_TRIED = 10_000

# Whether a column holds lemmas is judged by this many first sentences.
_SAMPLE_SENTENCES = 200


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


@dataclass
class Labelling:
    """A file's records with one column's tags, normalised, and what was found on the way."""

    records: list[Record]
    tagset: TagSet
    found: Findings


def read_labelling(
    source: Source, options: ReadOptions, mapping: TypeMap, *, partial: bool
) -> Labelling:
    """Reads `options.column`, or the column that sniffing chooses."""
    found, parsed = parse(source, options)
    records: list[Record] = []
    problems: list[Problem] = []
    try:
        records += (_packed(record) for record in parsed if record.tokens)
        if not records:
            raise source.error(None, "the file is empty: it has no tokens")
        if all(tag == EMPTY for record in records for tag in record.tags) and options.other_columns:
            raise source.lacks(None, f'--column {options.column}: it holds only "_"')
        found.holds_lemmas = _holds_lemmas(records, options, found)
        if found.holds_lemmas and (options.other_columns or not mapping):
            tagset = TagSet(TagArray.of(record.tags for record in records).names, "plain")
        else:
            tagset, problems = _normalised(records, source, found, mapping, options, partial)
    except ChaintagError:
        if found.skipped and not (options.skip_bad and records):
            raise found.skipped[0] from None
        raise
    _check_left_out(found.skipped, records, options)
    found.problems += problems
    if len(records) == 1 and has_lost_its_breaks(records[0], found.format):
        message = "the whole file is one sentence. Part sentences by blank lines or an id column."
        found.report(source, None, "one sentence", message)
    return Labelling(records, tagset, found)


def left_out(
    errors: Sequence[LineError], records: Sequence[Record], source: Source
) -> list[Problem]:
    """The count of bad records, and a problem for each."""
    if not errors:
        return []
    message = f"skipped {_count(errors, records)}, which could not be read"
    return [
        # A kind for each file, so that no count is folded into another's warning.
        Problem(source.name, None, f"count in {source.name}", message),
        *(
            Problem(e.file, e.line, "skipped", f"skipped: {e.cause.splitlines()[0]}")
            for e in errors
        ),
    ]


def _holds_lemmas(records: Sequence[Record], options: ReadOptions, found: Findings) -> bool:
    """Whether the tags are words, which are not respelt. A lone column is known by its name."""
    sample = islice(records, _SAMPLE_SENTENCES if options.other_columns else 0)
    pairs = (pair for r in sample for pair in zip(r.tokens or (), r.tags, strict=True))
    is_given = any(tag != EMPTY for record in records for tag in record.tags)
    return is_given and are_lemmas(found.conllu_column or str(options.column), pairs)


def _normalised(
    records: list[Record],
    source: Source,
    found: Findings,
    mapping: TypeMap,
    options: ReadOptions,
    partial: bool,
) -> tuple[TagSet, list[Problem]]:
    """`normalise_tags`, to which each inner level of entities is a record of its own."""
    if not any(record.inner for record in records):
        return normalise_tags(records, source, found, mapping, options.tag_names, partial=partial)
    levels = [[r, *(replace(r, tags=row) for row in r.inner)] for r in records]
    rows = [row for each in levels for row in each]
    result = normalise_tags(rows, source, found, mapping, options.tag_names, partial=partial)
    sound = set(map(id, rows))
    for record, *inner in levels:
        record.inner = [row.tags for row in inner]
    records[:] = [each[0] for each in levels if sound.issuperset(map(id, each))]
    if not records:
        raise found.skipped[0]
    return result


def _check_left_out(
    errors: Sequence[LineError], records: Sequence[Record], options: ReadOptions
) -> None:
    """Raises unless the bad records may be left out."""
    if not errors:
        return
    count, is_most = _count(errors, records), len(errors) > _sound(records)
    if is_most and options.skip_bad:
        raise ChaintagError(f"{errors[0]}\n{count} cannot be read: too many to leave out.")
    if is_most:
        raise errors[0]
    if not options.skip_bad:
        raise ChaintagError(
            f"{errors[0]}\nTo leave out what cannot be read ({count}), pass --skip-bad."
        )


def _count(errors: Sequence[LineError], records: Sequence[Record]) -> str:
    return f"{len(errors):,} of {len(errors) + _sound(records):,} records"


def _sound(records: Sequence[Record]) -> int:
    """How many of the file's records were read. The sentences of one text came from one."""
    return 1 + sum(b.text is None or b.text is not a.text for a, b in pairwise(records))


def _packed(record: Record) -> Record:
    """The record with tuples of shared strings, which save memory and garbage collection."""
    record.tokens = tuple(map(sys.intern, record.tokens or ()))
    record.tags = tuple(map(sys.intern, record.tags))
    lines = record.lines
    counts_up = not lines or lines[-1] - lines[0] == len(lines) - 1
    record.lines = (
        range(record.line, record.line + len(record.tokens)) if counts_up else tuple(lines or ())
    )
    return record
