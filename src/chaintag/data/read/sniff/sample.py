"""A table's first rows, arranged by column for the rules that give each column its role."""

from collections.abc import Iterable, Sequence

from chaintag.data.read.formats import names
from chaintag.data.read.formats.rows import Row, is_docstart
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.sniff.cells import holds_span_tags, usual_width
from chaintag.data.read.source import Source
from chaintag.data.terminal import quoted

MAX_COLUMNS = 1000
PROSE = "this looks like plain text, which has no tag column"
FILLERS = {"", "_", "-"}


class Sample:
    """The first rows of a table, and its cells by column.

    `body` is the rows below the header, `data` those of them that may be tokens, and `fitting`
    those of the usual width. `free` lists the columns that have no role yet.
    """

    def __init__(self, rows: Sequence[Row], header: Row | None, source: Source) -> None:
        self.source = source
        self.header = header
        self.body = [row for row in rows if not header or row.line > header.line]
        filled = [r for r in self.body if r.cells and not any(map(is_docstart, r.cells[:2]))]
        self.data = [row for row in filled if not row.is_hashed] or filled
        if not self.data:
            raise source.error(None, "the file is empty: it has no tokens")
        self.width = len(header.cells) if header else usual_width(r.cells for r in self.data)[0]
        self.fitting = [row for row in self.data if header or len(row.cells) == self.width]
        if self.width > MAX_COLUMNS:
            raise source.error(self.fitting[0].line, f"over {MAX_COLUMNS:,} columns: {PROSE}")
        self.titles = header.cells if header else [""] * self.width
        self.free = list(range(self.width))
        self.columns = [
            [row.cells[at] if at < len(row.cells) else "" for row in self.fitting]
            for at in self.free
        ]
        self._spans = {at for at in self.free if holds_span_tags(self.columns[at])}

    @property
    def spans(self) -> list[int]:
        """The free columns that hold span tags."""
        return [at for at in self.free if at in self._spans and self.width > 1]

    def take(self, candidates: Iterable[int]) -> int | None:
        """The first candidate, which is then no longer free."""
        at = next(iter(candidates), None)
        self.free = [other for other in self.free if other != at]
        return at

    def chosen(self, choice: str | int | None, option: str) -> list[int]:
        """The column that the user chose with this option, if any."""
        if choice is None:
            return []
        at = names.position(choice, self.titles)
        if at is None:
            titles = ", ".join(map(quoted, self.titles)) if self.header else "no header"
            message = (
                f"{option} {choice}: no such column. The file has {self.width}, with {titles}."
            )
            raise (self.source.lacks if option == "--column" else self.source.error)(None, message)
        return [at]

    def chosen_tags(self, options: ReadOptions) -> list[int]:
        """The column of tags that the user chose, if any, or else the one that `tag` added for it.

        The columns of the other layers are then no longer free.
        """
        for at in self.other_layers(options):
            self.take([at])
        predicted = names.predicted_title(str(options.column))
        if options.column is None or predicted not in self.titles:
            return self.chosen(options.column, "--column")
        own = names.position(options.column, self.titles)
        is_gold = (options.as_gold or options.side == "gold") and own is not None
        return [own or 0] if is_gold else [self.titles.index(predicted)]

    def other_layers(self, options: ReadOptions) -> list[int]:
        """The columns that are read as further layers."""
        places = (names.position(choice, self.titles) for choice in options.other_columns)
        return [at for at in places if at is not None]

    def named(self, wanted: Sequence[str], among: Sequence[int]) -> list[int]:
        """The columns that have one of the wanted titles, the most wanted first."""
        order = names.ranked(self.titles, wanted)
        return [at for title in order for at in among if self.titles[at] == title]

    def filled(self) -> list[int]:
        """The free columns that hold more than blanks and placeholders."""
        return [at for at in self.free if set(self.columns[at]) - FILLERS]
