"""Reads a labelled file into sentences."""

import sys
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from os import PathLike

from chaintag.data.checks import has_lost_its_breaks
from chaintag.data.findings import Problem
from chaintag.data.formats.parsing import parse
from chaintag.data.formats.table import FORMATS
from chaintag.data.normalising import TypeMap, normalise_tags
from chaintag.data.options import ReadOptions
from chaintag.data.record import Record
from chaintag.data.sentence import Sentence
from chaintag.data.source import LineError, Source
from chaintag.data.tagset import TagSet
from chaintag.data.terminal import printable
from chaintag.errors import ChaintagError, ChaintagWarning


@dataclass(frozen=True)
class Corpus:
    """A file's sentences, and how they were read. `skipped` counts the records left out.

    `conllu_column` names the column of CoNLL-U that was read, such as "xpos" or "misc:NER".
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
    column: str | int | None = None,
    token_column: str | int | None = None,
    encoding: str = "utf-8",
    map_types: TypeMap | None = None,
    tag_names: Sequence[str] | None = None,
    columns: Sequence[str | int] = (),
    skip_bad: bool = False,
) -> list[Sentence]:
    """Reads a labelled file, or standard input for "-", in any format of docs/formats.md.

    A column is a name, or a number from 1. `map_types` renames types, or drops those that it
    maps to None. `tag_names` names integer tags, in order. `columns` are kept too, for a model
    that takes them as features. `skip_bad` leaves out the records that cannot be read, unless
    most cannot. Their count is warned of, as is whatever looks wrong.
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
    skip_bad: bool = False,
    conllu_column: str | None = None,
    side: str | None = None,
    as_gold: bool = False,
    partial: bool = False,
) -> Corpus:
    """Reads as `read` does, but returns the problems. `partial` allows partial labels.

    `ReadOptions` explains the other arguments.
    """
    mapping = map_types or {}
    dropped = frozenset(old for old, new in mapping.items() if not new)
    options = ReadOptions(
        format=format,
        column=column,
        token_column=token_column,
        tag_names=tag_names,
        dropped_types=dropped,
        side=side,
        as_gold=as_gold,
        columns=columns,
        skip_bad=skip_bad,
        conllu_column=conllu_column,
    )
    found, parsed = parse(source, options)
    records: list[Record] = []
    try:
        records += (_packed(record) for record in parsed if record.tokens)
        if not records:
            raise source.error(None, "the file is empty: it has no tokens")
        tagset, tag_problems = normalise_tags(
            records, source, found, mapping, tag_names, partial=partial
        )
    except ChaintagError:
        if found.skipped and not (skip_bad and records):
            raise found.skipped[0] from None
        raise
    problems = [*_left_out(found.skipped, records, source, options), *found.problems, *tag_problems]
    if len(records) == 1 and has_lost_its_breaks(records[0], found.format):
        message = "the whole file is one sentence. Part sentences by blank lines or an id column."
        problems.append(Problem(source.name, None, "one sentence", message))

    first_document = 0 if records[-1].document is not None else None
    sentences = [_sentence(record, tagset.scheme, first_document) for record in records]
    described = found.format, found.columns, found.unread, problems, len(found.skipped)
    return Corpus(sentences, tagset, *described, source.name, found.conllu_column)


def warn_of(problems: Iterable[Problem]) -> None:
    """Gives one warning for each kind of problem."""
    kinds = defaultdict(list)
    for problem in problems:
        kinds[problem.kind].append(problem)
    for first, *rest in kinds.values():
        more = f" ({len(rest):,} more like it; `chaintag inspect` lists them)" if rest else ""
        warnings.warn(printable(f"{first}{more}"), ChaintagWarning, stacklevel=3)


def _left_out(
    errors: Sequence[LineError], records: Sequence[Record], source: Source, options: ReadOptions
) -> list[Problem]:
    """The count of bad records, and a problem for each. Raises unless they may be left out."""
    if not errors:
        return []
    # The sentences of one text came from one record.
    sound = 1 + sum(b.text is None or b.text is not a.text for a, b in pairwise(records))
    count = f"{len(errors):,} of {len(errors) + sound:,} records"
    if len(errors) > sound and options.skip_bad:
        raise ChaintagError(f"{errors[0]}\n{count} cannot be read: too many to leave out.")
    if len(errors) > sound:
        raise errors[0]
    if not options.skip_bad:
        raise ChaintagError(
            f"{errors[0]}\nTo leave out what cannot be read ({count}), pass --skip-bad."
        )
    return [
        # A kind for each file, so that no count is folded into another's warning.
        Problem(
            source.name,
            None,
            f"count in {source.name}",
            f"skipped {count}, which could not be read",
        ),
        *(
            Problem(e.file, e.line, "skipped", f"skipped: {e.cause.splitlines()[0]}")
            for e in errors
        ),
    ]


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
        record.id,
    )
