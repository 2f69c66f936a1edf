"""Tables, by the cell: CSV and TSV files, and the rows of other kinds of document."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice, tee
from typing import NamedTuple

from chaintag.data.documents.document import Part, Piece, ReadingOptions, Slot
from chaintag.data.documents.fields import Choice, id_field
from chaintag.data.read.source import Source

_SAMPLE_ROWS = 50
_LONGEST_TITLE = 60
# A title has a letter, and neither an address nor a number longer than a year.
_TITLE = re.compile(r"#|(?!.*(?:@|\d{5}|\d[-/.]\d+[-/.]\d))(?=.*[^\W\d_]).+", re.DOTALL)
_USUAL_TITLE = re.compile(
    r"(?i)\b(?:id|name|date|e-?mail|phone|address|type|status|text|notes?|description|comments?"
    r"|amount|total|customer|number|title|subject|message|city|country)\b|_"
)
_NUMBER = re.compile(r"[-+$€£(]?\d[\d.,:/ ()%-]*")
_CELLS = {
    separator: re.compile(
        rf'(?P<raw> *+"(?P<quoted>(?:[^"]++|"")*+)" *+(?![^{separator}\r\n])|[^{separator}\r\n]*+)'
        rf"(?P<after>\r\n|[{separator}\r\n]|\Z)"
    )
    for separator in ",\t;|"
}


class TableRow(NamedTuple):
    line: int
    cells: Sequence[str]


def read(source: Source, options: ReadingOptions, left_out: list[str]) -> Iterator[Part]:
    separator, choice = _separator(source), Choice(options.fields)
    spelt, again = tee(_rows(source, separator))
    for (_, raws, ending), pieces in zip(
        spelt, pieces_of((row for row, _, _ in again), choice), strict=True
    ):
        for column, (raw, piece) in enumerate(zip(raws, pieces, strict=True)):
            if column:
                yield separator
            encode = partial(_cell, separator=separator, is_quoted=raw.lstrip()[:1] == '"')
            yield Slot.of(piece, encode, raw) if piece else raw
        yield ending
    choice.check(source)


def as_text(rows: Iterable[TableRow], choice: Choice) -> Iterator[Part]:
    """A table as plain text, with tabs between its cells."""
    rows, again = tee(rows)
    for row, pieces in zip(rows, pieces_of(again, choice), strict=True):
        for column, (cell, piece) in enumerate(zip(row.cells, pieces, strict=True)):
            if column:
                yield "\t"
            yield Slot.of(piece, _one_line) if piece else _one_line(cell)
        yield "\n"


def pieces_of(rows: Iterable[TableRow], choice: Choice) -> Iterator[list[Piece | None]]:
    """For each row, a piece for each cell that is to be read. Rows above the header are read."""
    rows = iter(rows)
    sample = list(islice(rows, _SAMPLE_ROWS))
    header = _header(sample)
    titles: list[str] = []
    chosen: list[bool] = []
    id_column = None
    for row in chain(sample, rows):
        if row is header:
            titles = [cell.strip() for cell in row.cells]
            chosen = [choice.takes([title]) for title in titles]
            id_column = titles.index(name) if (name := id_field(titles)) else None
            is_sure = _is_surely_header(row, sample)
            pieces = [Piece(c, row.line, is_content=not is_sure) if c else None for c in row.cells]
            if _may_open_form(titles):
                pieces[1] = Piece(row.cells[1], row.line, context=(titles[0],))
            yield pieces
            continue
        cells = row.cells
        row_id = cells[id_column] if id_column is not None and id_column < len(cells) else None
        # In a form, each value follows its label.
        is_form = not titles or sum(map(bool, titles)) <= 2
        yield [
            Piece(
                cell,
                row.line,
                titles[at] if at < len(titles) else "",
                (cells[at - 1],) if at and (is_form or cells[at - 1].endswith(":")) else (),
                row_id,
            )
            if cell.strip() and (at >= len(chosen) or chosen[at])
            else None
            for at, cell in enumerate(cells)
        ]


def _header(sample: Sequence[TableRow]) -> TableRow | None:
    """The first row that is about as full as the others, if its cells could be titles."""
    filled = [[cell.strip() for cell in row.cells if cell.strip()] for row in sample]
    widest = max(map(len, filled), default=0)
    for row, cells in zip(sample, filled, strict=True):
        if 2 * len(cells) > widest:
            fit = all(len(cell) <= _LONGEST_TITLE and _TITLE.fullmatch(cell) for cell in cells)
            return row if fit or sum(map(_is_usual_title, cells)) > 1 else None
    return None


def _may_open_form(cells: Sequence[str]) -> bool:
    """Whether what passes for a header may be a label and its value, as in "Customer,Ida Roth"."""
    return len(cells) == 2 and " " in cells[1] and not _is_usual_title(cells[1])


def _is_usual_title(cell: str) -> bool:
    return len(cell.split()) <= 2 and "@" not in cell and bool(_USUAL_TITLE.search(cell))


def _is_surely_header(header: TableRow, sample: Sequence[TableRow]) -> bool:
    """Whether it cannot be a row of data: by its words, or since numbers stand below them."""
    below = next((r.cells for r in sample if r.line > header.line and any(r.cells)), ())
    return any(map(_is_usual_title, header.cells)) or any(
        title and _NUMBER.fullmatch(cell) for title, cell in zip(header.cells, below, strict=False)
    )


def _separator(source: Source) -> str:
    """The one that gives the most rows of one width. The file's name settles a tie."""
    lines = source.head(4 * _SAMPLE_ROWS)

    def evenness(separator: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            widths.update(map(len, csv.reader(lines, delimiter=separator, skipinitialspace=True)))
        return max((count for width, count in widths.items() if width > 1), default=0)

    return max("\t,;|" if source.suffix == "tsv" else ",\t;|", key=evenness)


def _rows(source: Source, separator: str) -> Iterator[tuple[TableRow, list[str], str]]:
    """Each row, with its cells as the file spells them and its line end."""
    line = 1
    for text in _whole_rows(source, separator):
        raws, cells = [], []
        for match in _CELLS[separator].finditer(text):
            raws.append(match["raw"])
            cells.append(match["raw"] if (q := match["quoted"]) is None else q.replace('""', '"'))
            if (after := match["after"]) != separator:
                yield TableRow(line, cells), raws, after
                line += 1 + sum(raw.count("\n") for raw in raws)
                raws, cells = [], []
                if match.end() == len(text):
                    break


def _whole_rows(source: Source, separator: str) -> Iterator[str]:
    """The lines, joined where a quoted cell runs over several."""
    taken: list[str] = []
    number = 1

    def take() -> Iterator[str]:
        for line in source.lines():
            taken.append(line)
            yield line

    try:
        for _ in csv.reader(take(), delimiter=separator, skipinitialspace=True):
            yield "".join(taken)
            number += len(taken)
            taken.clear()
    except csv.Error as error:
        limit = csv.field_size_limit()
        cause = f"a quotation mark is never closed, or a cell has over {limit:,} characters"
        raise source.error(number, cause) from error


def _cell(text: str, *, separator: str, is_quoted: bool) -> str:
    needs_quotes = is_quoted or text[:1] == '"' or any(c in text for c in separator + "\r\n")
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text


def _one_line(cell: str) -> str:
    return " ".join(cell.split())
