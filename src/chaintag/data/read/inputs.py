"""Streams what is to be tagged, from a file of any format, labelled or not."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

from chaintag.data.read.findings import Findings
from chaintag.data.read.options import UNITS, ReadOptions
from chaintag.data.read.parts import PartSource, cut_into_parts
from chaintag.data.read.record import Frame, Record
from chaintag.data.read.source import Source
from chaintag.data.sentence import Columns, Sentence
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError

if TYPE_CHECKING:
    from chaintag.data.read.description import Description

# How far to look for the first mark of a document.
_LOOKAHEAD_TOKENS = 16_384


class Input(NamedTuple):
    """A raw text or a sentence's tokens.

    `fields` are a JSON record's other fields, and `frame` the lines that the tokens came in.
    """

    content: str | tuple[str, ...]
    file: str | None = None
    line: int | None = None
    document: int | None = None
    fields: Mapping[str, Any] | None = None
    frame: Frame | None = None
    columns: Columns = None
    is_plain_text: bool = False  # so its lines are the file's

    @property
    def place(self) -> str:
        """The file, and the line if it has lines."""
        return f"{self.file}:{self.line}" if self.line else str(self.file)

    @property
    def text_or_tokens(self) -> str | tuple[str, ...] | Sentence:
        """What a tagger takes."""
        if isinstance(self.content, str) or (not self.columns and self.document is None):
            return self.content
        return Sentence(self.content, document=self.document, file=self.file, columns=self.columns)

    def sentences(self, tokenizer: Tokenizer, document: int | None = None) -> Iterator[Sentence]:
        """The input as sentences. Those that are cut from a raw text are given `document`."""
        if not isinstance(text := self.content, str):
            yield Sentence(text, document=self.document, file=self.file, columns=self.columns)
            return
        words = tokenizer.split_words(text)
        for first, end in words.sentences:
            yield Sentence(words.tokens[first:end], document=document, file=self.file)


class UnreadPart(NamedTuple):
    """Part of a large file of columns, which any process can read."""

    file: str
    line: int
    text: str
    description: "Description"
    options: ReadOptions

    def read(self) -> Iterator[Input]:
        return self.inputs_in(io.StringIO(self.text, newline=""))

    def inputs_in(self, lines: Iterable[str]) -> Iterator[Input]:
        from chaintag.data.read.parsing import records_in

        source, found = PartSource(self.file, self.line, lines), Findings(self.description.format)
        for record in records_in(source, self.description, self.options, found):
            if record.document is not None:
                record.document += self.line  # which no earlier part has reached
            yield _input(record, found)


def all_read(items: Iterable[Input | UnreadPart]) -> Iterator[Input]:
    for item in items:
        yield from item.read() if isinstance(item, UnreadPart) else [item]


def read_inputs(source: str | PathLike[str] | Source, **options: Any) -> Iterator[Input]:
    """Each text or sentence of a file. The options are those of `inputs_or_parts`."""
    return all_read(inputs_or_parts(source, **options))


def inputs_or_parts(
    source: str | PathLike[str] | Source,
    *,
    format: str | None = None,
    unit: str = "line",
    token_column: str | int | None = None,
    column: str | int | None = None,
    encoding: str = "utf-8",
    columns: Sequence[str | int] = (),
    read_ahead: bool = True,
    added_titles: Sequence[str] = ("predicted",),
) -> Iterator[Input | UnreadPart]:
    """Yields each text or sentence of a file, or of standard input for "-".

    Of a large file of columns it reads only the start, and yields the rest in parts.
    `unit` is what makes one text in plain text. `column` is where a table or Universal NER has
    its old tags. Without `read_ahead`, the sentences before the first mark of a document are in
    none. `added_titles` name the columns of tags that a table will gain.
    """
    # Imported here, since a text that is given directly needs no parser.
    from chaintag.data.read.parsing import records_in, without_language_codes
    from chaintag.data.read.reading import warn_of
    from chaintag.data.read.sniff.format import describe

    if unit not in UNITS:
        raise ChaintagError(f"unknown unit {unit!r}: use one of {', '.join(UNITS)}")
    options = ReadOptions(
        format=format,
        labelled=False,
        column=column,
        token_column=token_column,
        unit=unit,
        columns=columns,
        added_titles=added_titles,
    )
    with source if isinstance(source, Source) else Source(source, encoding) as opened:
        description, found = describe(opened, options)
        parse = partial(records_in, description=description, options=options, found=found)
        is_cut = read_ahead and description.can_be_cut
        parts = cut_into_parts(opened, parse) if is_cut else iter(())
        # The first records tell if the file has documents, and if its tokens have language codes.
        # So parts are read here until those records are out, and all of them if there are codes.
        is_settled = False

        def first_lines() -> Iterator[str]:
            for part in parts:
                yield from part.lines
                if is_settled:
                    return

        start = PartSource(opened.name, 1, first_lines()) if is_cut else opened
        records = without_language_codes(parse(start), opened, found)
        for record in _with_first_document(records) if read_ahead else records:
            is_settled = is_settled or all(each.kind != "language" for each in found.problems)
            yield _input(record, found)
        for line, lines in parts:
            part = UnreadPart(opened.name, line, "", description, options)
            is_whole = isinstance(lines, list)
            yield from [part._replace(text="".join(lines))] if is_whole else part.inputs_in(lines)
        warn_of(found.problems)


def _input(record: Record, found: Findings) -> Input:
    return Input(
        (record.text or "") if record.tokens is None else tuple(record.tokens),
        record.file,
        record.line,
        record.document,
        record.fields,
        record.frame,
        record.columns or None,
        found.format in ("text", "brat"),
    )


def _with_first_document(records: Iterable[Record]) -> Iterator[Record]:
    """The records, with those before the first mark of a document in document 0, as `read` has."""
    rest, held, tokens = iter(records), [], 0
    for record in rest:
        held.append(record)
        if record.document is not None:
            for earlier in held[:-1]:
                earlier.document = 0
            break
        if record.tokens is None or (tokens := tokens + len(record.tokens) + 1) > _LOOKAHEAD_TOKENS:
            break
    yield from held
    yield from rest
