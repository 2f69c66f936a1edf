"""Reads a labelled file into sentences, and says what looks wrong with its tags."""

import sys
import warnings
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np

from chaintag.data import formats
from chaintag.data.partial import (
    UNKNOWN,
    could_be_span_tag,
    detect_tagset,
    is_open,
    is_partial,
    respelt,
    settled,
)
from chaintag.data.record import Problem, Record, Request
from chaintag.data.sentence import Sentence
from chaintag.data.source import Source
from chaintag.data.tagset import (
    TagArray,
    TagSet,
    find_spans,
    join_tag,
    possible_schemes,
    split_tag,
)
from chaintag.data.terminal import printable, quoted
from chaintag.errors import ChaintagError, ChaintagWarning

TypeMap = Mapping[str, str | None]
_LONG_SENTENCE = 300


@dataclass(frozen=True)
class Corpus:
    """A file's sentences, and how they were read."""

    sentences: list[Sentence]
    tagset: TagSet
    format: str
    columns: Mapping[str, str]
    unread: Sequence[str]
    problems: Sequence[Problem]

    @property
    def marks_characters(self) -> bool:
        """Whether the labels are spans of raw text, to which the tokens were then fitted."""
        return self.format == "brat" or "spans" in self.columns


def read(
    source: str | PathLike[str],
    *,
    format: str | None = None,
    column: str | int | None = None,
    token_column: str | int | None = None,
    encoding: str = "utf-8",
    map_types: TypeMap | None = None,
    tag_names: Sequence[str] | None = None,
    columns: Sequence[str | int] = (),
) -> list[Sentence]:
    """Reads a labelled file, or standard input for "-", in any format of docs/formats.md.

    A column is a name, or a number from 1. `map_types` renames types, or drops those that it
    maps to None. `tag_names` names integer tags, in order. `columns` are kept too, for a model
    that takes them as features. What looks wrong is warned of.
    """
    with Source(source, encoding) as opened:
        corpus = read_corpus(
            opened,
            format=format,
            column=column,
            token_column=token_column,
            map_types=map_types,
            tag_names=tag_names,
            columns=columns,
            partial=True,
        )
    warn_of(corpus.problems)
    return corpus.sentences


def read_corpus(
    source: Source,
    *,
    format: str | None = None,
    column: str | int | None = None,
    token_column: str | int | None = None,
    map_types: TypeMap | None = None,
    tag_names: Sequence[str] | None = None,
    columns: Sequence[str | int] = (),
    side: str | None = None,
    as_gold: bool = False,
    partial: bool = False,
) -> Corpus:
    """`read`, with the problems returned and not warned of. `partial` allows partial labels."""
    mapping = map_types or {}
    dropped = frozenset(old for old, new in mapping.items() if not new)
    request = Request(
        True, column, token_column, tag_names, dropped, side, as_gold=as_gold, columns=columns
    )
    found, parsed = formats.parse(source, format, request)
    records = [_packed(record) for record in parsed if record.tokens]
    if not records:
        raise source.error(None, "the file is empty: it has no tokens")

    numbered = {str(number): name for number, name in enumerate(tag_names or ())}
    array = TagArray.of(record.tags for record in records)
    renamed = _whole_tags(array, mapping)
    array = _respell(records, array, numbered | renamed)
    opened: dict[int, Sequence[str]] = {}
    if is_partial(array):
        opened = _set_aside(records, array, allowed=partial)
        array = _respell(records, TagArray.of(record.tags for record in records), {})
    if array.names == ("_",):
        raise source.error(None, 'the tag column holds only "_". Choose another with --column.')
    if (stray := array.first_stray()) is not None:
        tag = quoted(array.names[array.ids[stray]])
        message = f"{tag} is not O or a span tag such as B-PER, as the other tags are"
        raise ChaintagError(str(_problem(records, array, stray, "stray", message)))
    tagset = every = TagSet.detect(array)
    if opened:
        every = detect_tagset(TagArray.of(_reopened(records, opened, {})))
        tagset = TagSet(array.names, every.scheme)
    problems = [*found.problems, *_ill_formed(records, array, tagset, skipped=opened)]
    type_map = {old: new for old, new in mapping.items() if old not in renamed}
    for old in sorted(type_map.keys() - {*every.types} - dropped):
        message = f"--map-types names {old}, which is not a type here"
        problems.append(Problem(source.name, None, "map", message))
    if tagset.marks_spans and type_map:
        array, tagset = _map_types(records, tagset, type_map)
    problems += _suspect_names(records, array, tagset)
    if opened:
        for record, tags in zip(records, _reopened(records, opened, type_map), strict=True):
            record.tags = tags
        names = detect_tagset(TagArray.of(record.tags for record in records)).tags
        tagset = TagSet(names, tagset.scheme)
    if len(records) == 1 and _has_lost_its_breaks(records[0], found.format):
        message = "the whole file is one sentence. Part sentences by blank lines or an id column."
        problems.append(Problem(source.name, None, "one sentence", message))

    first_document = 0 if records[-1].document is not None else None
    sentences = [_sentence(record, tagset.scheme, first_document) for record in records]
    return Corpus(sentences, tagset, found.format, found.columns, found.unread, problems)


def warn_of(problems: Iterable[Problem]) -> None:
    """One warning for each kind of problem."""
    kinds = defaultdict(list)
    for problem in problems:
        kinds[problem.kind].append(problem)
    for first, *rest in kinds.values():
        more = f" ({len(rest):,} more like it; `chaintag inspect` lists them)" if rest else ""
        warnings.warn(printable(f"{first}{more}"), ChaintagWarning, stacklevel=3)


def _packed(record: Record) -> Record:
    """Tuples of strings are no work for the garbage collector, and words recur."""
    record.tokens = tuple(map(sys.intern, record.tokens or ()))
    record.tags = tuple(map(sys.intern, record.tags))
    lines = record.lines
    counts_up = not lines or lines[-1] - lines[0] == len(lines) - 1
    record.lines = (
        range(record.line, record.line + len(record.tokens)) if counts_up else tuple(lines or ())
    )
    return record


def _set_aside(
    records: Sequence[Record], array: TagArray, *, allowed: bool
) -> dict[int, Sequence[str]]:
    """Puts O for each partial label, and returns the tags of the records that had any."""
    places = np.flatnonzero(np.array(list(map(is_open, array.names)))[array.ids])
    if not allowed:
        tag = quoted(array.names[array.ids[places[0]]])
        message = f"{tag} is a partial label. Only training can use one: this needs every tag."
        raise ChaintagError(str(_problem(records, array, int(places[0]), "partial", message)))
    opened = {number: records[number].tags for number in array.sentences_of(places).tolist()}
    for number, tags in opened.items():
        records[number].tags = settled(tags)
    return opened


def _reopened(
    records: Sequence[Record], opened: Mapping[int, Sequence[str]], mapping: TypeMap
) -> Iterator[Sequence[str]]:
    for number, record in enumerate(records):
        pairs = zip(opened.get(number, record.tags), record.tags, strict=True)
        yield [respelt(old, mapping) if is_open(old) else new for old, new in pairs]


def _has_lost_its_breaks(record: Record, format: str) -> bool:
    if format == "csv" and "." in (record.tokens or ())[:-1]:
        return True
    return len(set(record.lines or ())) > _LONG_SENTENCE


def _sentence(record: Record, scheme: str, first_document: int | None) -> Sentence:
    return Sentence(
        tuple(record.tokens or ()),
        tuple(record.tags),
        record.offsets,
        first_document if record.document is None else record.document,
        record.file,
        record.line,
        record.text,
        scheme,
        record.lines if isinstance(record.lines, tuple) else None,
        {name: tuple(values) for name, values in record.columns.items()} or None,
    )


def _whole_tags(array: TagArray, mapping: TypeMap) -> dict[str, str]:
    """The part of a mapping that renames whole tags: those that have no type to rename."""
    plain = possible_schemes(array.names) == ["plain"] and array.first_stray() is None
    named = (tag for tag in array.names if tag in mapping)
    return {tag: mapping[tag] or "O" for tag in named if plain or not split_tag(tag)}


def _respell(records: Sequence[Record], array: TagArray, renamed: Mapping[str, str]) -> TagArray:
    """Renames whole tags, and spells span tags in one way: b_PER is B-PER."""
    names = {tag: renamed.get(tag) or tag.strip() or tag for tag in array.names}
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


def _problem(
    records: Sequence[Record], array: TagArray, position: int, kind: str, message: str
) -> Problem:
    sentence, token = array.place(position)
    record = records[sentence]
    return Problem(record.file, record.lines[token] if record.lines else record.line, kind, message)


def _ill_formed(
    records: Sequence[Record], array: TagArray, tagset: TagSet, skipped: Container[int]
) -> Iterator[Problem]:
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
        yield _problem(records, array, start, "ill-formed", message)


def _suspect_names(records: Sequence[Record], array: TagArray, tagset: TagSet) -> Iterator[Problem]:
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
            yield _problem(records, array, first_at[kind], "case", message)
    if tagset.marks_spans:
        for kind in tagset.types:
            parts = kind.split("|")
            alike = (own in ("", "0", *totals) or could_be_span_tag(own) for own in parts)
            if kind == UNKNOWN or (len(parts) > 1 and any(alike)):
                message = (
                    f"{quoted(kind)} was read as a type. For a partial label, write ? alone, or "
                    "whole tags with bars between: B-ORG|B-LOC"
                )
                yield _problem(records, array, first_at[kind], "choice", message)
        return
    if "_" in counts:
        message = f'the tag is "_", which marks an empty column ({counts["_"]:,} times in all)'
        yield _problem(records, array, first_at["_"], "underscore", message)
    if 2 * counts.get("O", 0) > len(array.ids) and counts.keys() != {"O", UNKNOWN}:
        example = ",".join(f"{tag}=I-{tag}" for tag in tagset.tags[1:])[:200]
        message = (
            "most tags are O but the others have no prefix, so they were read as plain tags. "
            f"To read them as spans, pass --map-types {example}"
        )
        yield Problem(records[0].file, None, "prefix", message)
