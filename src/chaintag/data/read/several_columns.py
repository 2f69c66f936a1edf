"""Reads several columns of a file as layers: each as if alone, and then side by side."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, pairwise

from chaintag.data.read.findings import Findings, Problem
from chaintag.data.read.formats.spans import cut_at
from chaintag.data.read.normalising import TypeMap
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.parsing import Labelling, read_labelling
from chaintag.data.read.record import Record
from chaintag.data.read.registry import FORMATS
from chaintag.data.read.source import MissingColumn, Source
from chaintag.data.tagset import TagArray, TagSet, split_tag
from chaintag.errors import ChaintagError

_ROLES = ("tags", "spans")

_Place = tuple[str, int, int | None]


def read_columns(
    source: Source,
    columns: Sequence[str],
    options: ReadOptions,
    mapping: TypeMap,
    *,
    partial: bool,
    missing_ok: bool,
) -> dict[str, Labelling]:
    """Each layer by its name, all with the same sentences. `missing_ok` leaves out those lacked.

    With `options.nested`, the columns that mark spans are the levels of one layer.
    """
    source.keep = True
    layers: dict[str, Labelling] = {}
    origins: dict[str, str] = {}
    for column in columns:
        others = tuple(other for other in columns if other != column)
        # Each column's numbers stand for other tags, so one list of names can serve only one.
        names = options.tag_names if column == columns[0] else None
        chosen = options._replace(column=column, other_columns=others, tag_names=names)
        try:
            labelling = read_labelling(source, chosen, mapping, partial=partial)
            origin = _origin(labelling.found, column, source)
        except MissingColumn:
            if missing_ok:
                continue
            raise
        if (earlier := origins.setdefault(origin, column)) != column:
            raise source.error(None, f"--column: {earlier} and {column} are the same column")
        layers[_name(column, labelling.found)] = labelling
    if layers:
        _line_up(list(layers.values()), source)
    return _with_one_nested_layer(layers) if options.nested else layers


def is_title(choice: str, source: Source) -> bool:
    """Whether a choice with commas in it is one column's own title, or one field's name."""
    if (not source.is_stdin and source.path.is_dir()) or any(
        entry.magic and source.first_bytes.startswith(entry.magic) for entry in FORMATS.values()
    ):
        return False
    first = "".join(source.head(1))
    return f'"{choice}"' in first or ("\t" in first and choice in first.rstrip().split("\t"))


def joint_findings(layers: Sequence[Labelling]) -> Findings:
    """One report on the file, from those on its columns."""
    reports = [layer.found for layer in layers]
    if len(reports) == 1:
        return reports[0]
    first = reports[0]
    columns = {role: at for report in reports for role, at in report.columns.items()}
    for role in columns.keys() & _ROLES:
        columns[role] = ", ".join(r.columns[role] for r in reports if role in r.columns)
    problems = list(dict.fromkeys(p for report in reports for p in report.problems))
    return replace(
        first,
        columns=columns,
        unread=[name for name in first.unread if all(name in r.unread for r in reports)],
        problems=[p for p in problems if p.kind != "map" or _is_everywhere(p, reports)],
        skipped=list({(e.file, e.line): e for r in reports for e in r.skipped}.values()),
    )


def _is_everywhere(problem: Problem, reports: Sequence[Findings]) -> bool:
    """Whether each layer has this problem, apart from lemmas, whose tags are never mapped."""
    return all(problem in report.problems for report in reports if not report.holds_lemmas)


def _origin(found: Findings, column: str, source: Source) -> str:
    """Where the labels were read from. A format with one set of labels ignores the choice."""
    if "tags" not in found.columns and found.columns.get("spans") != column:
        raise source.lacks(None, f"--column {column}: this file has only one set of labels")
    return found.columns.get("tags") or column


def _name(column: str, found: Findings) -> str:
    """A layer's name: the column as it was asked for, or CoNLL-U's own name for it."""
    if found.conllu_column is None or found.conllu_column.lower() == f"misc:{column.lower()}":
        return column
    return f"misc:{key}" if (key := column.partition(":")[2]) else found.conllu_column


def _line_up(layers: Sequence[Labelling], source: Source) -> None:
    """Gives every layer the same sentences, with the same tokens."""
    readings = [layer.records for layer in layers]
    marks_spans = [layer.tagset.marks_spans for layer in layers]
    skipped = sum(len(layer.found.skipped) for layer in layers)
    sentences = list(side_by_side(readings, marks_spans, skipped, source))
    if not sentences:
        raise ChaintagError(f"{source.name}: no sentence can be read in all of these columns")
    for layer, records in zip(layers, zip(*sentences, strict=True), strict=True):
        layer.records = list(records)


def _with_one_nested_layer(layers: dict[str, Labelling]) -> dict[str, Labelling]:
    """The layers, with all those that mark spans as levels of the first of them."""
    names = [name for name, layer in layers.items() if layer.tagset.marks_spans]
    if len(names) < 2:
        return layers
    levels = [layers[name] for name in names]
    outer = levels[0]
    for record, *others in zip(*(level.records for level in levels), strict=True):
        record.inner = [*record.inner, *(row for r in others for row in (r.tags, *r.inner))]
    tags = TagArray.of(level.tagset.tags for level in levels).names
    merged = Labelling(outer.records, TagSet(tags, outer.tagset.scheme), joint_findings(levels))
    return {n: merged if n == names[0] else at for n, at in layers.items() if n not in names[1:]}


def side_by_side(
    readings: Sequence[Sequence[Record]], marks_spans: Sequence[bool], skipped: int, source: Source
) -> Iterator[Sequence[Record]]:
    """For each sentence, its record in every reading, all with the same tokens.

    A sentence that a reading has left out as bad is left out of all. `skipped` counts those.
    """
    by_place = [_by_place(records) for records in readings]
    places = dict.fromkeys(chain.from_iterable(by_place))
    lacking = [place for place in places if not all(place in each for each in by_place)]
    if len(lacking) > skipped:
        raise _mismatch(lacking[0], source)
    for place in lacking:
        del places[place]
    for place in places:
        versions = [each[place] for each in by_place]
        if any(_tokens(version) != _tokens(versions[0]) for version in versions[1:]):
            if not all(record.offsets for version in versions for record in version):
                raise _mismatch(place, source)
            versions = _cut_alike(versions, marks_spans)
        yield from zip(*versions, strict=True)


def _by_place(records: Sequence[Record]) -> dict[_Place, list[Record]]:
    """The sentences that came from each line, of which a text or a document has several."""
    grouped: dict[_Place, list[Record]] = {}
    for place, group in groupby(records, lambda r: (r.file, r.line, r.document)):
        grouped.setdefault(place, []).extend(group)
    return grouped


def _tokens(records: Sequence[Record]) -> list[Sequence[str] | None]:
    return [record.tokens for record in records]


def _mismatch(place: _Place, source: Source) -> Exception:
    message = "the columns do not label the same tokens. Name the tokens with --token-column."
    return source.error(place[1], message)


def _cut_alike(versions: Sequence[list[Record]], marks_spans: Sequence[bool]) -> list[list[Record]]:
    """One text's sentences in each reading, whose spans had cut it in different ways.

    A token is cut wherever a reading cuts it, and a sentence ends only where all end one.
    """
    offsets = [[pair for r in version for pair in r.offsets or ()] for version in versions]
    pieces = cut_at(offsets[0], chain.from_iterable(chain.from_iterable(offsets)))
    starts = set.intersection(*({(r.offsets or ())[0][0] for r in v} for v in versions))
    bounds = sorted({0, len(pieces), *(bisect_left(pieces, (start,)) for start in starts)})
    return [
        _recut(version, own, pieces, bounds, marks_spans=spans)
        for version, own, spans in zip(versions, offsets, marks_spans, strict=True)
    ]


def _recut(
    records: Sequence[Record],
    offsets: Sequence[tuple[int, int]],
    pieces: Sequence[tuple[int, int]],
    bounds: Sequence[int],
    *,
    marks_spans: bool,
) -> list[Record]:
    """A text's records over these pieces of its tokens, with sentences between these bounds."""
    owners = [bisect_left(offsets, (start + 1,)) - 1 for start, _ in pieces]

    def spread(rows: Iterator[Sequence[str]], *, as_spans: bool) -> list[str]:
        values = list(chain.from_iterable(rows))
        return [
            f"I{values[owner][1:]}"
            if as_spans and owner == before and (split_tag(values[owner]) or "O")[0] == "B"
            else values[owner]
            for before, owner in pairwise([None, *owners])
            if owner is not None
        ]

    first, text = records[0], records[0].text or ""
    depth = max(len(record.inner) for record in records)
    padded = [[r.tags, *r.inner, *[["O"] * len(r.tags)] * (depth - len(r.inner))] for r in records]
    tags, *inner = (spread(iter(rows), as_spans=marks_spans) for rows in zip(*padded, strict=True))
    columns = {n: spread((r.columns[n] for r in records), as_spans=False) for n in first.columns}
    lines = [line for record in records for line in record.lines or ()]
    return [
        replace(
            first,
            tokens=tuple(text[start:end] for start, end in pieces[a:b]),
            tags=tags[a:b],
            inner=[row[a:b] for row in inner],
            offsets=tuple(pieces[a:b]),
            lines=tuple(lines[owner] for owner in owners[a:b]),
            columns={name: values[a:b] for name, values in columns.items()},
        )
        for a, b in pairwise(bounds)
    ]
