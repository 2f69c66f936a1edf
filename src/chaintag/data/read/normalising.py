"""Normalises a file's tags (spelling, mapped types, scheme), and reports those that look wrong."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence

import numpy as np

from chaintag.data.partial import (
    UNKNOWN,
    could_be_span_tag,
    detect_tagset,
    is_open,
    is_partial,
    prefix_first,
    respelt,
    settled,
)
from chaintag.data.read.findings import Findings, Problem
from chaintag.data.read.record import Record
from chaintag.data.read.source import Source
from chaintag.data.tagset import TagArray, TagSet, find_spans, join_tag, possible_schemes, split_tag
from chaintag.data.terminal import quoted
from chaintag.errors import ChaintagError

TypeMap = Mapping[str, str | None]

# A file that is one sentence of more lines than this has probably lost its blank lines.
_LONG_SENTENCE = 300


def normalise_tags(
    records: list[Record],
    source: Source,
    found: Findings,
    mapping: TypeMap,
    tag_names: Sequence[str] | None,
    *,
    partial: bool,
) -> tuple[TagSet, list[Problem]]:
    """Rewrites the records' tags, and returns their tag set and what looks wrong with them.

    `partial` allows partial labels. A record with a stray tag is skipped, and leaves the list.
    """
    numbered = {str(number): name for number, name in enumerate(tag_names or ())}
    array = TagArray.of(record.tags for record in records)
    renamed = _whole_tags(array, mapping)
    array = _respell(records, array, numbered | renamed)
    if _skip_strays(records, array, source, found):
        array = _respell(records, TagArray.of(record.tags for record in records), {})
    opened: dict[int, Sequence[str]] = {}
    if is_partial(array):
        opened = _set_aside(records, array, allowed=partial)
        array = _respell(records, TagArray.of(record.tags for record in records), {})
    if array.names == ("_",):
        raise source.lacks(None, 'the tag column holds only "_". Choose another with --column.')
    tagset = every = TagSet.detect(array)
    if opened:
        every = detect_tagset(TagArray.of(_reopened(records, opened, {})))
        tagset = TagSet(array.names, every.scheme)
    problems = list(ill_formed(records, array, tagset, skipped=opened))
    type_map = {old: new for old, new in mapping.items() if old not in renamed}
    for old in sorted({old for old, new in type_map.items() if new} - {*every.types}):
        message = f"--map-types names {old}, which is not a type here"
        problems.append(Problem(source.name, None, "map", message))
    if tagset.marks_spans and type_map:
        array, tagset = _map_types(records, tagset, type_map)
    problems += suspect_names(records, array, tagset)
    if opened:
        for record, tags in zip(records, _reopened(records, opened, type_map), strict=True):
            record.tags = tags
        names = detect_tagset(TagArray.of(record.tags for record in records)).tags
        tagset = TagSet(names, tagset.scheme)
    return tagset, problems


def _skip_strays(records: list[Record], array: TagArray, source: Source, found: Findings) -> bool:
    """Skips each record that has another tag among span tags, such as "0". Says if any had."""
    known = TagArray.of(settled(r.tags) for r in records) if is_partial(array) else array
    if known.first_stray() is None:
        return False
    strays = {tag for tag in known.names if not split_tag(tag)}
    sound = []
    for record in records:
        if strays.isdisjoint(record.tags):
            sound.append(record)
            continue
        at, tag = next(pair for pair in enumerate(record.tags) if pair[1] in strays)
        message = f"{quoted(tag)} is not O or a span tag such as B-PER, as the other tags are"
        found.skip(source.error(record.lines[at] if record.lines else record.line, message))
    records[:] = sound
    if not sound:
        raise found.skipped[0]
    return True


def _set_aside(
    records: Sequence[Record], array: TagArray, *, allowed: bool
) -> dict[int, Sequence[str]]:
    """Puts O for each partial label, and returns the tags of the records that had any."""
    places = np.flatnonzero(np.array(list(map(is_open, array.names)))[array.ids])
    if not allowed:
        tag = quoted(array.names[array.ids[places[0]]])
        message = f"{tag} is a partial label. Only training can use one: this needs every tag."
        raise ChaintagError(str(problem_at(records, array, int(places[0]), "partial", message)))
    opened = {number: records[number].tags for number in array.sentences_of(places).tolist()}
    for number, tags in opened.items():
        records[number].tags = settled(tags)
    return opened


def _reopened(
    records: Sequence[Record], opened: Mapping[int, Sequence[str]], mapping: TypeMap
) -> Iterator[Sequence[str]]:
    """Each record's tags, with the partial labels that were set aside put back."""
    for number, record in enumerate(records):
        pairs = zip(opened.get(number, record.tags), record.tags, strict=True)
        yield [respelt(old, mapping) if is_open(old) else new for old, new in pairs]


def _whole_tags(array: TagArray, mapping: TypeMap) -> dict[str, str]:
    """The part of a mapping that renames whole tags: those that have no type to rename."""
    plain = possible_schemes(array.names) == ["plain"] and array.first_stray() is None
    named = (tag for tag in array.names if tag in mapping)
    return {tag: mapping[tag] or "O" for tag in named if plain or not split_tag(tag)}


def _respell(records: Sequence[Record], array: TagArray, renamed: Mapping[str, str]) -> TagArray:
    """Renames whole tags, and spells span tags in one way: b_PER and PER-B are B-PER."""
    names = {tag: renamed.get(tag) or tag.strip() or tag for tag in array.names}
    turned = prefix_first(names.values())
    names = {tag: turned.get(new, new) for tag, new in names.items()}
    if possible_schemes(names.values()) != ["plain"]:
        names = {tag: join_tag(*(split_tag(new) or ("O", None))) for tag, new in names.items()}
    if all(tag == new for tag, new in names.items()):
        return array
    for record in records:
        record.tags = tuple(map(names.__getitem__, record.tags))
    return TagArray.of(record.tags for record in records)


def _map_types(
    records: Sequence[Record], tagset: TagSet, mapping: TypeMap
) -> tuple[TagArray, TagSet]:
    """Renames or drops the types of span tags, keeping every other span's edges."""

    def mapped(kind: str) -> str | None:
        return (mapping[kind] or None) if kind in mapping else kind

    names = {
        tag: "O" if kind is None or mapped(kind) is None else join_tag(tag[0], mapped(kind))
        for tag, kind in zip(tagset.tags, tagset.tag_types, strict=True)
    }
    # Spans that touch and now share a type must stay two, which IO cannot say.
    target = TagSet((), "IOB1" if tagset.scheme == "IO" else tagset.scheme)
    scheme = tagset.scheme
    for record in records:
        spans = [(a, b, mapped(kind)) for a, b, kind in find_spans(record.tags)]
        kept = [(a, b, kind) for a, b, kind in spans if kind is not None]
        record.tags = [names[tag] for tag in record.tags]
        if find_spans(record.tags) != kept:
            record.tags, scheme = target.encode(kept, len(record.tags)), target.scheme
    array = TagArray.of(record.tags for record in records)
    return array, TagSet(array.names, scheme)


def problem_at(
    records: Sequence[Record], array: TagArray, position: int, kind: str, message: str
) -> Problem:
    """A problem on the line of the token at this position of the array."""
    sentence, token = array.place(position)
    record = records[sentence]
    return Problem(record.file, record.lines[token] if record.lines else record.line, kind, message)


def ill_formed(
    records: Sequence[Record], array: TagArray, tagset: TagSet, skipped: Container[int]
) -> Iterator[Problem]:
    """The spans that break the scheme, outside the `skipped` sentences."""
    spans = tagset.locate(array)
    for start, end, kind in np.column_stack(spans[:3])[~spans.well_formed].tolist():
        sentence, at = array.place(start)
        if sentence in skipped:
            continue
        tags = " ".join(records[sentence].tags[at : at + end - start])
        words = " ".join((records[sentence].tokens or ())[at : at + end - start])
        message = (
            f"{quoted(tags)} is ill-formed in {tagset.scheme}; "
            f"conlleval's rule reads {quoted(words)} as one {tagset.types[kind]} span"
        )
        yield problem_at(records, array, start, "ill-formed", message)


def suspect_names(records: Sequence[Record], array: TagArray, tagset: TagSet) -> Iterator[Problem]:
    """The types and tags that look like slips, such as two that differ only in case."""
    counts = array.counts()
    firsts = np.unique(array.ids, return_index=True)[1].tolist()
    kinds = tagset.tag_types if tagset.marks_spans else tagset.tags
    totals: dict[str, int] = defaultdict(int)
    first_at: dict[str, int] = {}
    for tag, kind, position in zip(tagset.tags, kinds, firsts, strict=True):
        if kind is not None:
            totals[kind] += counts[tag]
            first_at[kind] = min(position, first_at.get(kind, position))
    usual: dict[str, str] = {}
    for kind in sorted(totals, key=lambda kind: (-totals[kind], first_at[kind])):
        if (other := usual.setdefault(kind.casefold(), kind)) != kind:
            message = (
                f"{quoted(kind)} and {quoted(other)} differ only in case, and were read as two. "
                f"To merge them, pass --map-types {kind}={other}"
            )
            yield problem_at(records, array, first_at[kind], "case", message)
    if tagset.marks_spans:
        for kind in tagset.types:
            parts = kind.split("|")
            alike = (part in ("", "0", *totals) or could_be_span_tag(part) for part in parts)
            if kind == UNKNOWN or (len(parts) > 1 and any(alike)):
                message = (
                    f"{quoted(kind)} was read as a type. For a partial label, write ? alone, or "
                    "whole tags with bars between: B-ORG|B-LOC"
                )
                yield problem_at(records, array, first_at[kind], "choice", message)
        return
    # Among features such as Number=Sing, "_" stands for none.
    if "_" in counts and not any("=" in tag for tag in counts):
        message = f'the tag is "_", which marks an empty column ({counts["_"]:,} times in all)'
        yield problem_at(records, array, first_at["_"], "underscore", message)
    if 2 * counts.get("O", 0) > len(array.ids) and counts.keys() != {"O", UNKNOWN}:
        example = ",".join(f"{tag}=I-{tag}" for tag in tagset.tags[1:])[:200]
        message = (
            "most tags are O but the others have no prefix, so they were read as plain tags. "
            f"To read them as spans, pass --map-types {example}"
        )
        yield Problem(records[0].file, None, "prefix", message)


def has_lost_its_breaks(record: Record, format: str) -> bool:
    """Whether a file's only sentence looks like several that have run together."""
    if format == "csv" and "." in (record.tokens or ())[:-1]:
        return True
    return len(set(record.lines or ())) > _LONG_SENTENCE
