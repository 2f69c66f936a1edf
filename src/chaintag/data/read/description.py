"""The description of a file: all that sniffing settles, and that its parser then follows."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from chaintag.data.partial import is_span_cell
from chaintag.data.read.cells import Levels, Place
from chaintag.data.read.rows import Dialect, Row
from chaintag.data.terminal import quoted


@dataclass(frozen=True, kw_only=True, eq=False)
class Description:
    """A file's format. A subclass adds what that format's parser needs to know.

    Where a field is named `tags`, it says where each layer is, by the layer's name.
    """

    format: str

    @property
    def can_be_cut(self) -> bool:
        """Whether a blank line leaves the parser knowing nothing but the document that it is in."""
        return False


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Which column of a table holds what, counting from 0.

    `index` numbers a sentence's tokens, and `misc` may flag its last with EndOfSentence.
    """

    token: int
    tags: Mapping[str, int]
    sentence: int | None
    document: int | None
    index: int | None
    misc: int | None


@dataclass(frozen=True, kw_only=True)
class TokenTable(Description):
    """CoNLL columns, CSV or TSV with a token on each row.

    The data start on `first_line`, after any title and header. `unknown_header` is the line of a
    header whose words say nothing about the columns. `model_line` has the right number of
    columns, for messages to point at. In a `spreadsheet`, an apostrophe may guard a cell.
    `levels` are the columns of nested entities, and `nested` names the layer that is read from
    them all: as a row of tags for each or, with `only_outermost`, as the outermost entities.
    `span_column` is a column of span tags that is read, which tells tokens from comments.
    """

    dialect: Dialect
    spreadsheet: bool
    width: int
    header: Row | None
    unknown_header: int | None
    first_line: int
    model_line: int
    roles: Roles
    features: Mapping[str, int]
    span_column: int | None
    levels: Levels | None
    nested: str | None
    only_outermost: bool

    @property
    def can_be_cut(self) -> bool:
        has_ids = (self.roles.sentence, self.roles.document) != (None, None)
        return not (has_ids or self.dialect.may_span_lines)

    def fits(self, cells: Sequence[str]) -> bool:
        """Whether these cells are certainly a token's row: all are there, with a span tag."""
        at = self.span_column
        return len(cells) == self.width and at is not None and is_span_cell(cells[at])


@dataclass(frozen=True, kw_only=True)
class TextTable(Description):
    """A table with a raw text on each row, in the column `text`."""

    dialect: Dialect
    header: Row
    text: int


@dataclass(frozen=True, kw_only=True)
class SentenceTable(Description):
    """A table with a sentence's tokens and tags on each row, from `first_line` on.

    The columns in `lists` hold printed lists, and the others items with spaces between them.
    """

    dialect: Dialect
    header: Row | None
    first_line: int
    token: int
    tags: Mapping[str, int]
    document: int | None
    features: Mapping[str, int]
    lists: frozenset[int]


@dataclass(frozen=True, kw_only=True)
class EmptyTable(Description):
    """A table that is to be tagged, and has only blank lines."""


@dataclass(frozen=True, kw_only=True, eq=False)
class NumberedColumns(Description):
    """CoNLL-U or Universal NER, whose rows start with a word's number. Columns count from 0.

    `first_rows` has the cells of the first words, which show where the file keeps its entities.
    """

    widths: range
    token: int
    tags: Mapping[str, Place]
    first_rows: Sequence[Sequence[str]]
    features: Mapping[str, int]

    @property
    def can_be_cut(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class TaggedWords(Description):
    """Lines of words such as Ada/NNP, each of `width` parts. Parts count from 0, the word."""

    first_line: int
    separator: str
    width: int
    token: int
    tags: Mapping[str, int]
    features: Mapping[str, int]


class WebAnnoFeature(NamedTuple):
    """A feature of one of WebAnno's span layers. `name` is "" if the layer has no features."""

    layer: str
    name: str

    @property
    def title(self) -> str:
        return f"{self.layer}.{self.name}".rstrip(".")


@dataclass(frozen=True, kw_only=True)
class WebAnnoFile(Description):
    """WebAnno TSV: one document, or several that were joined and may declare different layers.

    `documents` has the feature in each column of each document, or None where no label can be.
    The features in `plain` give a tag for each token, not spans. The WebAnno layers in `unlabelled`
    never give a label, so their own name is the type of their spans.
    """

    documents: Sequence[Sequence[WebAnnoFeature | None]]
    tags: Mapping[str, WebAnnoFeature]
    plain: Container[WebAnnoFeature]
    unlabelled: Container[str]


@dataclass(frozen=True, kw_only=True)
class JsonFile(Description):
    """JSON records, either `by_line` or in values that may span lines."""

    by_line: bool


def column_name(column: int, header: Row | None) -> str:
    """A column as messages name it: its number from 1, and any title."""
    title = header.cells[column : column + 1] if header else []
    return " ".join([f"column {column + 1}", *map(quoted, title)])
