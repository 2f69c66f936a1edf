"""Joins the readings of a file's columns, one by one, into records with a layer for each."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, pairwise

from chaintag.data.read.formats.spans import cut_at
from chaintag.data.read.record import Record
from chaintag.data.read.source import Source
from chaintag.data.tagset import split_tag

_Place = tuple[str, int, int | None]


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
