"""Works out, from a file's first rows, what each of its columns holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from chaintag.data.formats import names
from chaintag.data.formats.rows import Row, is_docstart, usual_width
from chaintag.data.record import Findings, Request
from chaintag.data.source import Source
from chaintag.data.tagset import possible_schemes, split_tag
from chaintag.data.terminal import quoted

_HEADER_WITHIN = 20
_NUMBERED = re.compile(r"(?:[A-Za-z]+[:_ -]*)?\d{1,15}(?:\.0)?")
_PARTS_OF_SPEECH = re.compile(
    r"AD[JPV]|AUX|[CS]?CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SYM|VERB|X"
    r"|NNP?S?|VB[DGNPZ]?|(JJ|RB)[RS]?|[PW]?DT|(PRP|WP)\$?|IN|TO|CC|CD|MD|POS|RP|WRB|EX|UH|\W+"
)


@dataclass(frozen=True)
class Layout:
    """Columns count from 0. The data start on line `first_line`, after any title and header."""

    width: int
    model_line: int
    first_line: int
    header: Row | None
    token: int
    tag: int | None
    marks_spans: bool
    sentence: int | None
    document: int | None
    index: int | None

    def describe(self, column: int) -> str:
        name = self.header.cells[column : column + 1] if self.header else []
        return " ".join([f"column {column + 1}", *map(quoted, name)])


def find_header(rows: Sequence[Row], request: Request) -> Row | None:
    """The row that names the columns. Only rows that hold no tags may stand above it."""
    asked = {
        names.key(str(choice))
        for choice in (request.column, request.token_column)
        if choice is not None and not str(choice).isdigit()
    }
    known = {*names.TOKENS, *names.TAGS, *names.SENTENCES, *names.DOCUMENTS, "id", "index"}
    filled = [row for row in rows if row.cells][:_HEADER_WITHIN]
    width, _ = usual_width(row.cells for row in filled)
    for row in filled:
        keys = {names.key(cell) for cell in row.cells}
        full = len(row.cells) >= width and not row.raw.startswith("#")
        if full and any(split_tag(cell) for cell in row.cells[-1:]):
            return None
        lone = width == 1 and row.cells[0].lower() in ("token", "tokens")
        if len(row.cells) >= width and (len(keys & known) > 1 or keys & asked or lone):
            return None if row.raw.startswith("# ") and row.cells[0] == "#" else row
        if full and row is not filled[0] and width > 1:
            return None
    return None


def holds_span_tags(values: Sequence[str]) -> bool:
    tags = [value for value in values if len(value) < 999 and split_tag(value)]
    return 3 * len(tags) >= 2 * len(values) > 0 and possible_schemes(set(tags)) != ["plain"]


def find_layout(rows: Sequence[Row], request: Request, source: Source, found: Findings) -> Layout:
    header = find_header(rows, request)
    body = [row for row in rows if not header or row.line > header.line]
    filled = [row for row in body if row.cells and not any(map(is_docstart, row.cells[:2]))]
    data = [row for row in filled if not row.raw.startswith("#")] or filled
    if not data:
        raise source.error(None, "the file is empty: it has no tokens")
    width = len(header.cells) if header else usual_width(row.cells for row in data)[0]
    fitting = [row for row in data if len(row.cells) == width or header] or data
    if width > 1000:
        raise source.error(fitting[0].line, f"{width:,} columns: {_PROSE}")
    columns = [[r.cells[at] if at < len(r.cells) else "" for r in fitting] for at in range(width)]
    titles = header.cells if header else [""] * width

    def chosen(choice: str | int | None, option: str) -> int | None:
        at = None if choice is None else names.position(choice, titles)
        if choice is not None and at is None:
            there = ", ".join(map(quoted, titles)) if header else "no header to name them"
            raise source.error(
                None, f"{option} {choice}: no such column. The file has {width}, with {there}."
            )
        return at

    def named(wanted: Sequence[str], among: Sequence[int]) -> list[int]:
        order = names.ranked(titles, wanted)
        return sorted(
            (a for a in among if titles[a] in order), key=lambda a: order.index(titles[a])
        )

    tag, token = chosen(request.column, "--column"), chosen(request.token_column, "--token-column")
    free = [at for at in range(width) if at not in (tag, token)]
    sentence = next(iter(named(names.SENTENCES, free)), None)
    document = next(iter(named(names.DOCUMENTS, free)), None)
    if token is None:
        token = next(iter(named(names.TOKENS, free)), None)
    free = [at for at in free if at not in (sentence, document, token)]
    spans = [at for at in free if holds_span_tags(columns[at])] if width > 1 else []

    # Leading numbers count tokens or sentences, unless nothing else could be the token.
    index = None
    blank_inside = any(not row.cells and data[0].line < row.line < data[-1].line for row in body)
    for at in free[:3]:
        last_chance = token is None and not set(free) - {at, *spans}
        role = None if last_chance or at in spans else _numbering(columns[at])
        if role is None:
            break
        if role == "index":
            index = at
        elif role == "sentence" and sentence is None and not blank_inside:
            sentence = at
        free.remove(at)

    if token is None:
        token = _token_column(free, spans, columns)
    if token is None:
        raise source.error(None, "no column is left for the tokens. Pass --token-column.")
    rest = [at for at in free if at != token and set(columns[at]) - {"", "_", "-"}]
    spans = [at for at in spans if at != token]
    if request.side and len(rest) + (tag is not None) < 2:
        raise source.error(
            None, "expected a gold and a predicted column. Give the predictions as a second file."
        )
    if request.side and tag is None:
        last = rest[-1]
        before = [at for at in (spans if last in spans else rest) if at != last] or rest[-2:-1]
        tag = last if request.side == "predicted" else before[-1]
    elif tag is None:
        candidates = (
            named(names.TAGS, spans) or spans[::-1] or named(names.TAGS, rest) or rest[::-1]
        )
        tag = next(iter(named(names.PREDICTED, rest) or candidates), None)
        if index is not None and len(spans) > 1 and not header and request.labelled:
            message = f"several columns hold span tags; the last, {spans[-1] + 1}, was read"
            found.report(source, None, "columns", message + ". Pass --column to choose.")
    if request.labelled and tag is None:
        raise source.error(
            fitting[0].line,
            f"there is no tag column: {quoted(fitting[0].raw.rstrip())}. "
            "Each line needs a token and its tag, with a tab or spaces between.",
        )
    if request.labelled and tag == token:
        raise source.error(None, "--column and --token-column name the same column")
    if not header and 3 * len(fitting) < 2 * len(data) and not spans:
        raise source.error(data[0].line, f"the lines differ in their number of columns: {_PROSE}")

    marks_spans = tag is not None and holds_span_tags(columns[tag])
    first_line = header.line + 1 if header else _after_title(body, width, tag, marks_spans)
    for row in body:
        if row.line < first_line and row.cells and not row.raw.startswith("#"):
            message = f"skipped as a title or header: {quoted(row.raw.rstrip())}"
            found.report(source, row.line, "title", message)
    model = header or next((row for row in fitting if row.line >= first_line), fitting[0])
    return Layout(
        width, model.line, first_line, header, token, tag, marks_spans, sentence, document, index
    )


_PROSE = "this looks like plain text, which has no tag column"


def _numbering(values: Sequence[str]) -> str | None:
    """Whether a column is empty, counts tokens ("index"), or names sentences ("sentence")."""
    filled = [value for value in values if value]
    if not filled:
        return "empty"
    # The first row may be a header in words that are not known here.
    if len(values) < 2 or not all(map(_NUMBERED.fullmatch, filled[len(filled) > 2 :])):
        return None
    steps = list(pairwise(values))
    if 2 * sum(a.isdigit() and b.isdigit() and int(b) == int(a) + 1 for a, b in steps) > len(steps):
        return "index"
    return "sentence" if 2 * sum(b in (a, "") for a, b in steps) >= len(steps) else None


def _token_column(free: list[int], spans: list[int], columns: list[list[str]]) -> int | None:
    """The first column that does not hold tags."""
    words = [at for at in free if at not in spans] or free
    if len(words) == 2 and not spans:
        first, second = (columns[at] for at in words)
        known = [all(map(_PARTS_OF_SPEECH.fullmatch, column)) for column in (first, second)]
        few = len(first) >= 50 and 3 * len(set(first)) < len(set(second))
        if few or (known == [True, False] and any(map(str.isalpha, first))):
            return words[1]
    return words[0] if words else None


def _after_title(body: Sequence[Row], width: int, tag: int | None, marks_spans: bool) -> int:
    """Skips a first line that stands alone and is no row, and a header in unknown words."""

    def is_row(row: Row) -> bool:
        if tag is not None and marks_spans:
            return any(map(split_tag, row.cells)) or any(map(is_docstart, row.cells))
        return len(row.cells) == width or is_docstart(row.cells[0])

    first_line = 1
    for row, following in pairwise(body):
        if not row.cells or row.raw.startswith("#"):
            continue
        if is_row(row):
            break
        title = not following.cells and " " in row.raw.strip() and first_line == 1
        header = len(row.cells) == width and marks_spans and row.cells[tag or 0].isalpha()
        if not (title or header):
            break
        first_line = following.line
        if not title:
            break
    return first_line
