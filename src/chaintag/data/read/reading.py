"""Reads sentences from a labelled file, or from the (text, spans) pairs that a program gives."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from typing import Any

from chaintag.collector import without_collection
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
from chaintag.data.read.parsing import left_out, read_layers
from chaintag.data.read.record import MarkedText, Record, read_marks
from chaintag.data.read.registry import FORMATS
from chaintag.data.read.sniff.offsets import CHARACTERS, in_characters
from chaintag.data.read.source import MissingColumn, Source
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagArray, TagSet, find_spans
from chaintag.data.terminal import quoted
from chaintag.errors import warn


@dataclass(frozen=True)
class Corpus:
    """A file's sentences, and how they were read. `skipped` counts the records left out.

    `conllu_column` names the column of CoNLL-U that was read, such as "xpos" or "misc:NER".
    That and `tagset` are the first layer's, and `tagsets` has each layer's by its name.
    `width` counts the columns of a table with a token on each row.
    """

    sentences: list[Sentence]
    tagsets: Mapping[str, TagSet]
    format: str
    columns: Mapping[str, str]
    unread: Sequence[str]
    problems: Sequence[Problem]
    skipped: int = 0
    file: str = ""
    conllu_column: str | None = None
    width: int = 0

    @property
    def tagset(self) -> TagSet:
        return next(iter(self.tagsets.values()))

    @property
    def layer_names(self) -> list[str]:
        """The layers that have a name. A single column has none."""
        return list(filter(None, self.tagsets))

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
    corpus = read_file(
        source,
        format=format,
        column=column,
        token_column=token_column,
        encoding=encoding,
        map_types=map_types,
        tag_names=tag_names,
        columns=columns,
        skip_bad=skip_bad,
        nested=nested,
        partial=True,
    )
    warn_of(corpus.problems)
    return corpus.sentences


def read_file(path: str | PathLike[str], *, encoding: str = "utf-8", **choices: Any) -> Corpus:
    """`read_corpus` for a file that is not yet open."""
    with Source(path, encoding) as source:
        return read_corpus(source, **choices)


def read_corpus(
    source: Source,
    *,
    column: ColumnChoice = None,
    map_types: TypeMap | None = None,
    partial: bool = False,
    **choices: Any,
) -> Corpus:
    """Reads as `read` does, but returns the problems. `partial` allows partial labels.

    The `choices` are fields of `ReadOptions`. With `missing_ok`, the columns that the file lacks
    are left out. If it has none of them, it is read as if none had been named.
    """
    mapping = map_types or {}
    dropped = frozenset(old for old, new in mapping.items() if not new)
    options = ReadOptions(dropped_types=dropped, **choices)
    asked = column_names(column)
    if len(asked) > 1 and isinstance(column, str) and _is_title(column, source):
        asked = [column]
    if asked:
        source.keep = source.keep or options.missing_ok
        chosen = options._replace(column=asked[0], other_columns=asked[1:])
        with suppress(*[MissingColumn] * options.missing_ok):
            return _corpus(source, chosen, mapping, partial=partial)
    return _corpus(source, options, mapping, partial=partial)


def warn_of(problems: Iterable[Problem]) -> None:
    """Gives one warning for each kind of problem."""
    kinds = defaultdict(list)
    for problem in problems:
        kinds[problem.kind].append(problem)
    for first, *rest in kinds.values():
        more = f" ({len(rest):,} more like it; `chaintag inspect` lists them)" if rest else ""
        warn(f"{first}{more}")


def _is_title(choice: str, source: Source) -> bool:
    """Whether a choice with commas in it is one column's own title, or one field's name."""
    if (not source.is_stdin and source.path.is_dir()) or any(
        entry.magic and source.first_bytes.startswith(entry.magic) for entry in FORMATS.values()
    ):
        return False
    first = "".join(source.head(1))
    return f'"{choice}"' in first or ("\t" in first and choice in first.rstrip().split("\t"))


@without_collection()
def _corpus(source: Source, options: ReadOptions, mapping: TypeMap, *, partial: bool) -> Corpus:
    records, tagsets, found = read_layers(source, options, mapping, partial=partial)
    if options.nested:
        _join_levels(records, tagsets)
    is_named = len(tagsets) > 1 or options.missing_ok
    names = {layer: _name(layer, found) if is_named else UNNAMED for layer in tagsets}
    first_document = 0 if records[-1].document is not None else None
    sentences = []
    for record in records:
        labels = {
            names[layer]: _annotation(record, layer, tagset.scheme, source, options, found)
            for layer, tagset in tagsets.items()
        }
        sentences.append(_sentence(record, labels, first_document))
    return Corpus(
        sentences,
        {names[layer]: tagset for layer, tagset in tagsets.items()},
        found.format,
        found.columns,
        found.unread,
        [*left_out(found.skipped, records, source), *found.problems],
        skipped=len(found.skipped),
        file=source.name,
        conllu_column=found.conllu_columns.get(next(iter(tagsets))),
        width=found.width,
    )


def _name(layer: str, found: Findings) -> str:
    """A layer's name: its column as it was asked for, or CoNLL-U's own name for that."""
    title = found.conllu_columns.get(layer)
    if not (layer and title) or title.lower() == f"misc:{layer.lower()}":
        return layer
    return f"misc:{key}" if (key := layer.partition(":")[2]) else title


def _join_levels(records: Sequence[Record], tagsets: dict[str, TagSet]) -> None:
    """Makes all the layers that mark spans levels of the first of them."""
    layers = [layer for layer, tagset in tagsets.items() if tagset.marks_spans]
    if len(layers) > 1:
        first, *others = layers
        for record in records:
            record.layers[first] = [row for layer in layers for row in record.layers[layer]]
        tags = TagArray.of([tagsets[first].tags, *(tagsets.pop(n).tags for n in others)]).names
        tagsets[first] = TagSet(tags, tagsets[first].scheme)


def _annotation(
    record: Record, layer: str, scheme: str, source: Source, options: ReadOptions, found: Findings
) -> Annotation:
    """One layer of a record. With `options.nested`, the entities of all its rows are gathered."""
    rows, tokens = record.layers[layer], record.tokens or ()
    tags = rows[0]
    if not options.nested or scheme == "plain":
        return Annotation(tuple(tags), scheme=scheme)
    kept, dropped = settle((span for row in rows for span in find_spans(row)), levels=MAX_LEVELS)
    for span, rival in dropped:
        line = record.lines[span[0]] if record.lines else record.line
        if lies_within(span, rival):
            raise source.error(line, TOO_DEEP)
        loser, winner = (f"{k} {quoted(' '.join(tokens[a:b]))}" for a, b, k in (span, rival))
        found.report(source, line, "overlap", f"{loser} crosses {winner} and was dropped: {RULE}")
    if find_spans(tags) != list(next(iter(levels_of(kept)), [])):
        tags = level_tags(kept, len(tokens), scheme)[0]
    partial = {at: tag for row in rows for at, tag in enumerate(row) if tag != "O" and is_open(tag)}
    tags = tuple(partial.get(at, tag) for at, tag in enumerate(tags))
    return Annotation(tags, scheme=scheme, spans=tuple(in_order(kept)))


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
        options, sentences = ReadOptions(nested=self.nested), []
        for record in tag_text(marked, options, self.found):
            own = _annotation(record, UNNAMED, "BIO", source, options, self.found)
            tokens = tuple(record.tokens or ())
            labels = {UNNAMED: own}
            sentences.append(
                Sentence(
                    tokens, offsets=record.offsets, document=number, text=text, annotations=labels
                )
            )
        return sentences

    def warn(self) -> None:
        """Warns of what looked wrong, once for each kind of problem."""
        warn_of(self.found.problems)
