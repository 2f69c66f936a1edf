"""The description of a file: all that sniffing settles, and that its parser then follows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from chaintag.data.partial import is_span_cell
from chaintag.data.read.cells import Levels, MiscKey
from chaintag.data.read.findings import Problem
from chaintag.data.read.rows import Dialect, Row
from chaintag.data.terminal import quoted


@dataclass(frozen=True, kw_only=True)
class Description:
    """A file's format. A subclass adds what that format's parser needs to know.

    `columns`, `unread` and `problems` are for the user, and start the file's `Findings`.
    `conllu_column` names the column of CoNLL-U that is read, such as "xpos" or "misc:NER".
    """

    format: str
    columns: Mapping[str, str] = field(default_factory=dict)
    unread: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    conllu_column: str | None = None


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Which column of a table holds what, counting from 0.

    `index` numbers a sentence's tokens, and `misc` may flag its last with EndOfSentence.
    """

    token: int
    tag: int | None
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
    With `merges_layers`, the tags are those of the outermost entities in any of the `layers`.
    With `keeps_levels`, each of those is a row of tags. `span_column` is one with span tags that
    is read, if any is: the same for every layer, so that all agree on which rows are tokens.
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
    layers: Levels | None
    merges_layers: bool
    keeps_levels: bool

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
    tag: int | None
    document: int | None
    features: Mapping[str, int]
    lists: frozenset[int]


@dataclass(frozen=True, kw_only=True)
class EmptyTable(Description):
    """A table that is to be tagged, and has only blank lines."""


@dataclass(frozen=True, kw_only=True)
class NumberedColumns(Description):
    """CoNLL-U or Universal NER, whose rows start with a word's number. Columns count from 0.

    With `misc`, the tag is only that key's value in its column.
    """

    widths: range
    token: int
    tag: int
    misc: MiscKey | None
    features: Mapping[str, int]


@dataclass(frozen=True, kw_only=True)
class TaggedWords(Description):
    """Lines of words such as Ada/NNP, each of `width` parts. Parts count from 0, the word."""

    first_line: int
    separator: str
    width: int
    token: int
    tag: int
    features: Mapping[str, int]


@dataclass(frozen=True, kw_only=True)
class WebAnnoFile(Description):
    """WebAnno TSV, whose rows have `width` columns. `tag` counts from 0.

    Where that column holds no spans but a tag for each token, it is `plain`. `unlabelled` is the
    type of a span that has no label, if its layer never gives one.
    """

    declarations: tuple[str, ...]
    width: int
    tag: int = 0
    plain: bool = False
    unlabelled: str | None = None


@dataclass(frozen=True, kw_only=True)
class JsonFile(Description):
    """JSON records, either `by_line` or in values that may span lines."""

    by_line: bool


def column_name(column: int, header: Row | None) -> str:
    """A column as messages name it: its number from 1, and any title."""
    title = header.cells[column : column + 1] if header else []
    return " ".join([f"column {column + 1}", *map(quoted, title)])
