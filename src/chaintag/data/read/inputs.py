"""Streams what is to be tagged, from a file of any format, labelled or not."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any, NamedTuple

from chaintag.data.read.options import UNITS, ReadOptions
from chaintag.data.read.record import Frame, Record
from chaintag.data.read.source import Source
from chaintag.data.sentence import Columns, Sentence
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError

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


def read_inputs(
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
) -> Iterator[Input]:
    """Yields each text or sentence of a file, or of standard input for "-".

    `unit` is what makes one text in plain text. `column` is where a table or Universal NER has
    its old tags. Without `read_ahead`, the sentences before the first mark of a document are in
    none. `added_titles` name the columns of tags that a table will gain.
    """
    # Imported here, since a text that is given directly needs no parser.
    from chaintag.data.read.parsing import parse
    from chaintag.data.read.reading import warn_of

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
        found, records = parse(opened, options)
        for record in _with_first_document(records) if read_ahead else records:
            content = (record.text or "") if record.tokens is None else tuple(record.tokens)
            yield Input(
                content,
                record.file,
                record.line,
                record.document,
                record.fields,
                record.frame,
                record.columns or None,
                found.format in ("text", "brat"),
            )
        warn_of(found.problems)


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
