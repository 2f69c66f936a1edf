"""Parses a file of any format into records, and settles the tags of each layer."""

import sys
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise, tee
from math import inf

from chaintag.data.annotation import EMPTY, UNNAMED, are_lemmas
from chaintag.data.read.description import Description
from chaintag.data.read.findings import Findings, Problem
from chaintag.data.read.normalising import TypeMap, has_lost_its_breaks, normalise_tags
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import Record, check_token_sizes, field_column
from chaintag.data.read.registry import FORMATS, load
from chaintag.data.read.sniff.format import describe
from chaintag.data.read.sniff.prose import LANGUAGE_CODE, language_codes
from chaintag.data.read.source import LineError, Source
from chaintag.data.tagset import TagArray, TagSet
from chaintag.errors import ChaintagError

# Without --skip-bad, reading goes on past this many bad records, to learn if the flag would help.
_MOST_TRIED = 10_000

# Whether a column holds lemmas is judged by this many first sentences.
_SAMPLE_SENTENCES = 200


def parse(source: Source, options: ReadOptions) -> tuple[Findings, Iterator[Record]]:
    """The file's findings and records. The findings are complete once the records are read."""
    description, found = describe(source, options)
    if options.labelled:
        found.most_skipped = inf if options.skip_bad else _MOST_TRIED
    records = records_in(source, description, options, found)
    return found, without_language_codes(records, source, found)


def records_in(
    source: Source, description: Description, options: ReadOptions, found: Findings
) -> Iterator[Record]:
    """The sound records of a file that is described so."""
    for record in load(FORMATS[description.format].parse)(source, description, options, found):
        try:
            check_token_sizes(record, source)
            for name in map(str, options.columns):
                if name not in record.columns:
                    record.columns[name] = field_column(record, name, source)
        except ChaintagError as error:
            found.skip(error)
        else:
            yield record


def read_layers(
    source: Source, options: ReadOptions, mapping: TypeMap, *, partial: bool
) -> tuple[list[Record], dict[str, TagSet], Findings]:
    """The file's records with their tags normalised, each layer's tag set, and the findings.

    A record that is bad in one layer is left out of all.
    """
    found, parsed = parse(source, options)
    records: list[Record] = []
    tagsets: dict[str, TagSet] = {}
    problems: list[list[Problem]] = []  # of each layer that is normalised
    try:
        records += (_packed(record) for record in parsed if record.tokens)
        if not records:
            raise source.error(None, "the file is empty: it has no tokens")
        for layer in _layers_present(records, source, options, found):
            if _holds_lemmas(records, layer, options, found) and (layer or not mapping):
                lemmas = TagArray.of(record.layers[layer][0] for record in records)
                tagsets[layer] = TagSet(lemmas.names, "plain")
            else:
                names = options.tag_names_of(layer)
                tagsets[layer], own = _normalised(
                    records, layer, source, found, mapping, names, partial
                )
                problems.append(own)
    except ChaintagError:
        if found.skipped and not (options.skip_bad and records):
            raise found.skipped[0] from None
        raise
    _check_left_out(found.skipped, records, options)
    # A type that --map-types names need be in only one layer.
    found.problems += (
        problem
        for problem in dict.fromkeys(chain.from_iterable(problems))
        if problem.kind != "map" or all(problem in own for own in problems)
    )
    if len(records) == 1 and has_lost_its_breaks(records[0], found.format):
        message = "the whole file is one sentence. Part sentences by blank lines or an id column."
        found.report(source, None, "one sentence", message)
    return records, tagsets, found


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


def without_language_codes(
    records: Iterator[Record], source: Source, found: Findings
) -> Iterator[Record]:
    """The records, with "Ada" for "en:Ada" if all tokens are written so."""
    records, first = tee(records)
    code = language_codes(None if record.offsets else record.tokens for record in first)
    del first  # Or it would hold on to every record.
    if code:
        message = f'every token starts with a language\'s code such as "{code}", which was removed'
        found.report(source, None, "language", message)
    for record in records:
        if code and record.tokens:
            matches = zip(record.tokens, map(LANGUAGE_CODE.match, record.tokens), strict=True)
            record.tokens = [token[match.end() :] if match else token for token, match in matches]
        yield record


def _layers_present(
    records: Sequence[Record], source: Source, options: ReadOptions, found: Findings
) -> list[str]:
    """The layers that the file has, of those that were chosen. Raises for one that it must have."""

    def origin(layer: str) -> str:
        if layer and UNNAMED in records[0].layers:
            raise source.lacks(None, f"--column {layer}: this file has only one set of labels")
        if layer and layer not in found.origins:
            raise source.lacks(None, f"--column {layer}: no record has such labels")
        if layer and not _has_tags(records, layer):
            raise source.lacks(None, f'--column {layer}: it holds only "_"')
        return found.origins.get(layer, "")

    origins = options.each_layer(origin)
    layers: dict[str, str] = {}
    for layer, place in origins.items():
        if (earlier := layers.setdefault(place, layer)) != layer:
            raise source.error(None, f"--column: {earlier} and {layer} are the same column")
    for role in found.columns.keys() & {"tags", "spans"} if any(origins.values()) else ():
        found.columns[role] = ", ".join(origins.values())
    return list(origins)


def _has_tags(records: Sequence[Record], layer: str) -> bool:
    return any(tag != EMPTY for record in records for tag in record.layers[layer][0])


def _holds_lemmas(
    records: Sequence[Record], layer: str, options: ReadOptions, found: Findings
) -> bool:
    """Whether the tags are words, which are not respelt. A lone column is known by its name."""
    sample = islice(records, _SAMPLE_SENTENCES if layer else 0)
    pairs = (pair for r in sample for pair in zip(r.tokens or (), r.layers[layer][0], strict=True))
    name = found.conllu_columns.get(layer) or str(options.column_of(layer))
    return _has_tags(records, layer) and are_lemmas(name, pairs)


def _normalised(
    records: list[Record],
    layer: str,
    source: Source,
    found: Findings,
    mapping: TypeMap,
    tag_names: Sequence[str] | None,
    partial: bool,
) -> tuple[TagSet, list[Problem]]:
    """`normalise_tags` for one layer, to which each level of entities is a record of its own."""
    levels = [
        [Record(r.file, r.line, r.tokens, tags, lines=r.lines) for tags in r.layers[layer]]
        for r in records
    ]
    rows = list(chain.from_iterable(levels))
    result = normalise_tags(rows, source, found, mapping, tag_names, partial=partial)
    sound = set(map(id, rows))
    for record, own in zip(records, levels, strict=True):
        record.layers[layer] = [row.tags for row in own]
    records[:] = [
        r for r, own in zip(records, levels, strict=True) if sound.issuperset(map(id, own))
    ]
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
    layers = record.layers or {UNNAMED: [record.tags]}
    record.layers = {n: [tuple(map(sys.intern, row)) for row in rows] for n, rows in layers.items()}
    lines = record.lines
    counts_up = not lines or lines[-1] - lines[0] == len(lines) - 1
    record.lines = (
        range(record.line, record.line + len(record.tokens)) if counts_up else tuple(lines or ())
    )
    return record
