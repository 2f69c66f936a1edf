"""Reads sentences from a labelled file, or from the (text, spans) pairs that a program gives."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from typing import Any

from chaintag.data.annotation import (
    MAX_LEVELS,
    RULE,
    TOO_DEEP,
    UNNAMED,
    Annotation,
    in_order,
    level_tags,
    levels_of,
    lies_within,
    settle,
)
from chaintag.data.partial import is_open
from chaintag.data.read.findings import Findings, Problem
from chaintag.data.read.formats.spans import tag_text
from chaintag.data.read.normalising import TypeMap
from chaintag.data.read.options import ColumnChoice, ReadOptions, column_names
from chaintag.data.read.parsing import Labelling, left_out, read_labelling
from chaintag.data.read.record import MarkedText, Record, read_marks
from chaintag.data.read.registry import FORMATS
from chaintag.data.read.several_columns import is_title, joint_findings, read_columns
from chaintag.data.read.sniff.offsets import CHARACTERS, in_characters
from chaintag.data.read.source import MissingColumn, Source
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagSet, find_spans
from chaintag.data.terminal import printable, quoted
from chaintag.errors import ChaintagWarning


@dataclass(frozen=True)
class Corpus:
    """A file's sentences, and how they were read. `skipped` counts the records left out.

    `conllu_column` names the column of CoNLL-U that was read, such as "xpos" or "misc:NER".
    With several layers, that and `tagset` are the first's, and `tagsets` has each one's.
    `width` counts the columns of a table with a token on each row.
    """

    sentences: list[Sentence]
    tagset: TagSet
    format: str
    columns: Mapping[str, str]
    unread: Sequence[str]
    problems: Sequence[Problem]
    skipped: int = 0
    file: str = ""
    conllu_column: str | None = None
    tagsets: Mapping[str, TagSet] | None = None
    width: int = 0

    @property
    def marks_characters(self) -> bool:
        """Whether the labels are spans of raw text, to which the tokens were then fitted."""
        return FORMATS[self.format].marks_characters or "spans" in self.columns

    @property
    def summary(self) -> str:
        """One line that says how the file was read, and above all which column."""
        role = next((role for role in ("tags", "spans") if role in self.columns), None)
        origin = f", {role} from {self.columns[role]}" if role else ""
        return f"{self.file}: read as {self.format}{origin}"


def read(
    source: str | PathLike[str],
    *,
    format: str | None = None,
    column: ColumnChoice = None,
    token_column: str | int | None = None,
    encoding: str = "utf-8",
    map_types: TypeMap | None = None,
    tag_names: Sequence[str] | None = None,
    columns: Sequence[str | int] = (),
    skip_bad: bool = False,
    nested: bool = False,
) -> list[Sentence]:
    """Reads a labelled file, or standard input for "-", in any format of docs/formats.md.

    A column is a name, or a number from 1. Several, in a list or with commas between them, are
    read as layers. `nested` keeps the entities that lie inside others. `map_types` renames types,
    or drops those that it maps to None. `tag_names` names integer tags, in order. `columns` are
    kept too, for a model that takes them as features. `skip_bad` leaves out the records that
    cannot be read, unless most cannot. Their count is warned of, as is whatever looks wrong.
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
            skip_bad=skip_bad,
            nested=nested,
            partial=True,
        )
    warn_of(corpus.problems)
    return corpus.sentences


def read_corpus(
    source: Source,
    *,
    format: str | None = None,
    column: ColumnChoice = None,
    token_column: str | int | None = None,
    map_types: TypeMap | None = None,
    tag_names: Sequence[str] | None = None,
    columns: Sequence[str | int] = (),
    skip_bad: bool = False,
    nested: bool = False,
    missing_ok: bool = False,
    conllu_column: str | None = None,
    side: str | None = None,
    as_gold: bool = False,
    partial: bool = False,
) -> Corpus:
    """Reads as `read` does, but returns the problems. `partial` allows partial labels.

    With `missing_ok`, the columns that the file lacks are left out. If it has none of them, it is
    read as if none had been named. `ReadOptions` explains the other arguments.
    """
    mapping = map_types or {}
    dropped = frozenset(old for old, new in mapping.items() if not new)
    options = ReadOptions(
        format=format,
        token_column=token_column,
        tag_names=tag_names,
        dropped_types=dropped,
        side=side,
        as_gold=as_gold,
        columns=columns,
        skip_bad=skip_bad,
        conllu_column=conllu_column,
        nested=nested,
    )
    asked = column_names(column)
    if len(asked) > 1 and isinstance(column, str) and is_title(column, source):
        asked = [column]
    layers: dict[str, Labelling] = {}
    if len(asked) > 1:
        layers = read_columns(
            source, asked, options, mapping, partial=partial, missing_ok=missing_ok
        )
    elif asked:
        source.keep = source.keep or missing_ok
        chosen = options._replace(column=asked[0])
        with suppress(*[MissingColumn] * missing_ok):
            layers = {asked[0]: read_labelling(source, chosen, mapping, partial=partial)}
    in_layers = len(layers) > 1 or (len(asked) > 1 and missing_ok and bool(layers))
    layers = layers or {"": read_labelling(source, options, mapping, partial=partial)}
    return _corpus(layers, source, nested=nested, in_layers=in_layers)


def warn_of(problems: Iterable[Problem]) -> None:
    """Gives one warning for each kind of problem."""
    kinds = defaultdict(list)
    for problem in problems:
        kinds[problem.kind].append(problem)
    for first, *rest in kinds.values():
        more = f" ({len(rest):,} more like it; `chaintag inspect` lists them)" if rest else ""
        warnings.warn(printable(f"{first}{more}"), ChaintagWarning, stacklevel=3)


def _corpus(
    layers: Mapping[str, Labelling], source: Source, *, nested: bool, in_layers: bool
) -> Corpus:
    """The corpus of these layers, which have the same sentences. Only `in_layers` names them."""
    first, found = next(iter(layers.values())), joint_findings(list(layers.values()))
    records = first.records
    for layer in layers.values():
        if nested and layer.tagset.marks_spans:
            for own in layer.records:
                nest(own, layer.tagset.scheme, source, found)
    first_document = 0 if records[-1].document is not None else None
    named = layers if in_layers else {UNNAMED: first}
    sentences = [
        _sentence(record, {name: _labels(own, at) for name, own in named.items()}, first_document)
        for at, record in enumerate(records)
    ]
    tagsets = {name: layer.tagset for name, layer in layers.items()} if in_layers else None
    problems = [*left_out(found.skipped, records, source), *found.problems]
    described = found.format, found.columns, found.unread, problems, len(found.skipped)
    return Corpus(
        sentences, first.tagset, *described, source.name, found.conllu_column, tagsets, found.width
    )


def _labels(layer: Labelling, at: int) -> Annotation:
    record = layer.records[at]
    return Annotation(tuple(record.tags), scheme=layer.tagset.scheme, spans=record.spans)


def _sentence(
    record: Record, labels: dict[str, Annotation], first_document: int | None
) -> Sentence:
    return Sentence(
        tuple(record.tokens or ()),
        annotations=labels,
        offsets=record.offsets,
        document=first_document if record.document is None else record.document,
        file=record.file,
        line=record.line,
        text=record.text,
        lines=record.lines if isinstance(record.lines, tuple) else None,
        columns={name: tuple(values) for name, values in record.columns.items()} or None,
        id=record.id,
        multiwords=record.multiwords,
    )


class PairReader:
    """Reads the pairs of one collection, which messages call `name`."""

    def __init__(self, name: str, *, nested: bool = False) -> None:
        self.name, self.found, self.nested = name, Findings("spans"), nested

    def sentences(self, text: str, spans: Any, number: int) -> list[Sentence]:
        """Item `number`, cut as a file's text is. `spans` may be spaCy's {"entities": spans}."""
        source = Source(f"item {number} of {self.name}")
        items = spans.get("entities") if isinstance(spans, Mapping) else spans
        if not isinstance(items, Iterable) or isinstance(items, str | Mapping):
            wanted = 'a list of (start, end, type), or {"entities": that list}'
            raise source.error(None, f"after a text comes {wanted}, not {spans!r:.80}")
        marks = read_marks(list(items), None, source)
        marked = in_characters(MarkedText(Record("", 0, text=text), marks, source), CHARACTERS)
        records = list(tag_text(marked, ReadOptions(nested=self.nested), self.found))
        for record in records if self.nested else ():
            nest(record, "BIO", source, self.found)
        return [
            Sentence(
                tuple(r.tokens or ()), tuple(r.tags), r.offsets, number, text=text, spans=r.spans
            )
            for r in records
        ]

    def warn(self) -> None:
        """Warns of what looked wrong, once for each kind of problem."""
        warn_of(self.found.problems)


def nest(record: Record, scheme: str, source: Source, found: Findings) -> None:
    """Gathers the entities of the record's rows of tags in `spans`, and tags the outermost."""
    if not record.inner:
        record.spans = tuple(find_spans(record.tags))
        return
    rows, tokens = [record.tags, *record.inner], record.tokens or ()
    kept, dropped = settle((span for row in rows for span in find_spans(row)), levels=MAX_LEVELS)
    for span, rival in dropped:
        line = record.lines[span[0]] if record.lines else record.line
        if lies_within(span, rival):
            raise source.error(line, TOO_DEEP)
        loser, winner = (f"{k} {quoted(' '.join(tokens[a:b]))}" for a, b, k in (span, rival))
        found.report(source, line, "overlap", f"{loser} crosses {winner} and was dropped: {RULE}")
    record.spans, record.inner = tuple(in_order(kept)), ()
    if find_spans(record.tags) != list(next(iter(levels_of(kept)), [])):
        record.tags = level_tags(kept, len(tokens), scheme)[0]
    partial = {at: tag for row in rows for at, tag in enumerate(row) if tag != "O" and is_open(tag)}
    record.tags = [partial.get(at, tag) for at, tag in enumerate(record.tags)]
