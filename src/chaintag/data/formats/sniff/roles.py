"""Works out, from a file's first rows, what each of its columns holds."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from chaintag.data.formats import names
from chaintag.data.formats.rows import Row, is_docstart, usual_width
from chaintag.data.partial import could_be_span_tag, named_by
from chaintag.data.record import Findings, Request
from chaintag.data.source import Source
from chaintag.data.tagset import possible_schemes, split_tag
from chaintag.data.terminal import quoted

MAX_COLUMNS = 1000
_HEADER_WITHIN = 20
_FILLERS = {"", "_", "-"}
_NUMBERED = re.compile(r"(?:[A-Za-z]+[:_ -]*)?[0-9]{1,15}")
_PART_OF_SPEECH = re.compile(
    r"AD[JPV]|AUX|[CS]?CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SYM|VERB|X"
    r"|NNP?S?|VB[DGNPZ]?|(JJ|RB)[RS]?|[PW]?DT|(PRP|WP)\$?|IN|TO|CC|CD|MD|POS|RP|WRB|EX|UH|\W+"
)
_ONE_SIDE = "expected a gold and a predicted column. Give the predictions as a second file."
_PROSE = "this looks like plain text, which has no tag column"


@dataclass(frozen=True)
class Layout:
    """Columns count from 0. The data start on `first_line`, after any title and header.

    `model_line` is a line that has the right number of columns, for messages to point at.
    `unknown_header` is the line of a header whose words say nothing about the columns.
    """

    width: int
    model_line: int
    first_line: int
    header: Row | None
    unknown_header: int | None
    token: int
    tag: int | None
    marks_spans: bool
    sentence: int | None
    document: int | None
    index: int | None

    def further(self, choice: str | int, source: Source, request: Request) -> int:
        """Where a column is that a model takes as a feature."""
        titles = self.header.cells if self.header else []
        at = names.position(choice, [*titles, *[""] * self.width][: self.width])
        if at is None:
            raise source.error(
                None,
                f"the model needs column {choice}, but no column has that name or number",
            )
        if at == self.tag and request.labelled:
            raise source.error(None, f"column {choice} holds the tags, so it cannot be a feature")
        return at

    def describe(self, column: int) -> str:
        name = self.header.cells[column : column + 1] if self.header else []
        return " ".join([f"column {column + 1}", *map(quoted, name)])


def find_header(rows: Sequence[Row], request: Request) -> Row | None:
    """The row that names the columns. Only titles may stand above it."""
    asked = {
        names.key(str(choice))
        for choice in (request.column, request.token_column)
        if choice is not None and not str(choice).isdigit()
    }
    known = {*names.TOKENS, *names.TAGS, *names.SENTENCES, *names.DOCUMENTS, "id", "index"}
    filled = [row for row in rows if row.cells][:_HEADER_WITHIN]
    width, _ = usual_width(row.cells for row in filled)
    if width == 1:
        # "text" is also a word, so it is a header only above texts.
        texts = sum(" " in row.cells[0] for row in filled) > len(filled) / 3
        lone = {"token", *asked, *(names.TEXTS if texts else ())}
        return filled[0] if names.key(filled[0].cells[0]) in lone else None
    for row in filled:
        if len(row.cells) < width or row.raw.startswith("# "):
            continue
        keys = {names.key(cell) for cell in row.cells}
        if split_tag(row.cells[-1]):
            break
        tagged = len(row.cells) > 2 and row.cells[-1] == "predicted"
        if len(keys & known) > 1 or keys & asked or tagged:
            return row
        if row is not filled[0] and not row.is_hashed:
            break
    return None


def holds_span_tags(values: Sequence[str]) -> bool:
    known = named_by(values)
    if values and not known:
        return True
    tags = [value for value in known if len(value) < 999 and split_tag(value)]
    return 3 * len(tags) >= 2 * len(known) > 0 and possible_schemes(set(tags)) != ["plain"]


def holds_parts_of_speech(values: Sequence[str]) -> bool:
    known = [value for value in values if _PART_OF_SPEECH.fullmatch(value)]
    return len(known) >= 0.9 * len(values) and any(map(str.isalpha, known))


def holds_texts(values: Sequence[str]) -> bool:
    return 2 * sum(" " in value for value in values) > len(values)


class _Sample:
    """The first rows, by column. `free` lists the columns that have no role yet."""

    def __init__(self, rows: Sequence[Row], request: Request, source: Source) -> None:
        self.source = source
        self.header = header = find_header(rows, request)
        self.body = [row for row in rows if not header or row.line > header.line]
        filled = [r for r in self.body if r.cells and not any(map(is_docstart, r.cells[:2]))]
        self.data = [row for row in filled if not row.is_hashed] or filled
        if not self.data:
            raise source.error(None, "the file is empty: it has no tokens")
        self.width = len(header.cells) if header else usual_width(r.cells for r in self.data)[0]
        self.fitting = [row for row in self.data if header or len(row.cells) == self.width]
        if self.width > MAX_COLUMNS:
            raise source.error(self.fitting[0].line, f"over {MAX_COLUMNS:,} columns: {_PROSE}")
        self.titles = header.cells if header else [""] * self.width
        self.free = list(range(self.width))
        self.columns = [
            [row.cells[at] if at < len(row.cells) else "" for row in self.fitting]
            for at in self.free
        ]
        self._spans = {at for at in self.free if holds_span_tags(self.columns[at])}

    @property
    def spans(self) -> list[int]:
        return [at for at in self.free if at in self._spans and self.width > 1]

    def take(self, candidates: Iterable[int]) -> int | None:
        at = next(iter(candidates), None)
        self.free = [other for other in self.free if other != at]
        return at

    def chosen(self, choice: str | int | None, option: str) -> list[int]:
        if choice is None:
            return []
        at = names.position(choice, self.titles)
        if at is None:
            titles = ", ".join(map(quoted, self.titles)) if self.header else "no header"
            message = (
                f"{option} {choice}: no such column. The file has {self.width}, with {titles}."
            )
            raise self.source.error(None, message)
        return [at]

    def named(self, wanted: Sequence[str], among: Sequence[int]) -> list[int]:
        order = names.ranked(self.titles, wanted)
        return [at for title in order for at in among if self.titles[at] == title]

    def filled(self) -> list[int]:
        return [at for at in self.free if set(self.columns[at]) - _FILLERS]


def find_layout(rows: Sequence[Row], request: Request, source: Source, found: Findings) -> Layout:
    """What the user chose comes first, then what the header says, then what the cells show."""
    sample = _Sample(rows, request, source)
    header, first = sample.header, sample.fitting[0]
    tag = sample.take(sample.chosen(request.column, "--column"))
    token = sample.take(
        sample.chosen(request.token_column, "--token-column")
        or sample.named(names.TOKENS, sample.free)
    )
    sentence = sample.take(sample.named(names.SENTENCES, sample.free))
    document = sample.take(sample.named(names.DOCUMENTS, sample.free))
    numbers = _take_numbers(sample, has_token=token is not None)
    if token is None:
        token = sample.take(_token_columns(sample))
    if token is None:
        raise source.error(None, "no column holds tokens. If one does, pass --token-column.")
    if request.side and len(sample.filled()) + (tag is not None) < 2:
        raise source.error(None, _ONE_SIDE)
    if tag is None:
        if request.labelled and "index" in numbers and len(sample.spans) > 1 and not header:
            message = "several columns hold span tags, and the last was read. See --column."
            found.report(source, None, "columns", message)
        tag = sample.take(_tag_columns(sample, request))
        if request.side and tag is None:
            raise source.error(None, _ONE_SIDE)
        if request.as_gold and tag is not None and names.is_prediction(sample.titles[tag]):
            message = f"the predictions in {quoted(sample.titles[tag])} were read as the gold tags"
            found.report(source, None, "gold", message)

    marks_spans = tag is not None and holds_span_tags(sample.columns[tag])
    if not (header or marks_spans) and 3 * len(sample.fitting) < 2 * len(sample.data):
        raise source.error(first.line, f"the lines differ in their number of columns: {_PROSE}")
    if request.labelled and tag is None:
        raise source.error(
            first.line,
            f"there is no tag column: {quoted(first.raw.rstrip())}. "
            "Each line needs a token and its tag; plain text can only be tagged.",
        )
    if request.labelled and tag == token:
        raise source.error(None, "--column and --token-column name the same column")
    unsure = (
        sample.columns if not header and request.token_column is None else [sample.columns[token]]
    )
    if not (request.labelled or marks_spans) and any(map(holds_texts, unsure)):
        raise source.error(
            first.line,
            "the rows hold whole texts, not tokens. Name their column by its header with "
            "--token-column, or pass --format text.",
        )

    start, unknown_header = (
        (header.line + 1, None) if header else _after_title(sample, tag if marks_spans else None)
    )
    for row in sample.data:
        if row.line < start:
            message = f"skipped as a title or header: {quoted(row.raw.rstrip())}"
            found.report(source, row.line, "title", message)
    return Layout(
        width=sample.width,
        model_line=(header or next((r for r in sample.fitting if r.line >= start), first)).line,
        first_line=start,
        header=header,
        unknown_header=unknown_header,
        token=token,
        tag=tag,
        marks_spans=marks_spans,
        sentence=numbers.get("sentence") if sentence is None else sentence,
        document=document,
        index=numbers.get("index"),
    )


def _take_numbers(sample: _Sample, *, has_token: bool) -> dict[str, int]:
    """Leading columns of numbers, by their role, unless nothing else could be the token."""
    first, last = sample.data[0].line, sample.data[-1].line
    parted = any(not row.cells and first < row.line < last for row in sample.body)
    roles: dict[str, int] = {}
    for at in sample.free[:3]:
        role = None if at in sample.spans else _numbering(sample.columns[at])
        others = set(sample.free) - {at, *sample.spans}
        if role is None or not (has_token or (others and (sample.width > 2 or role == "index"))):
            break
        # Where blank lines part the sentences, an id without a header may be a document's.
        roles.setdefault("other" if role == "sentence" and parted else role, at)
        sample.take([at])
    return roles


def _numbering(cells: Sequence[str]) -> str | None:
    """Whether a column counts tokens ("index"), names sentences, or is some "other" number."""
    values = [cell.removesuffix(".0") for cell in cells]
    filled = [value for value in values if value]
    if not filled:
        return "other"
    # One odd cell is allowed: a header in words not known here, or a spreadsheet's #N/A.
    if len(values) < 2 or sum(not _NUMBERED.fullmatch(v) for v in filled) > (len(filled) > 3):
        return None
    numbers = [int(v) if v.isdecimal() and len(v) < 16 else None for v in values]
    if 2 * sum(a is not None and b == a + 1 for a, b in pairwise(numbers)) >= len(values):
        return "index"
    if 2 * sum(b in (a, "") for a, b in pairwise(values)) >= len(values) - 1:
        return "sentence"
    return "other" if None not in numbers else None


def _token_columns(sample: _Sample) -> list[int]:
    """The first column that does not hold tags."""
    free = sample.filled() if len(sample.fitting) > 2 else sample.free
    words = [at for at in free if at not in sample.spans]
    if len(words) == 2 and not sample.spans:
        first, second = (sample.columns[at] for at in words)
        few = len(set(second)) > max(50, 3 * len(set(first)))
        if few or (holds_parts_of_speech(first) and not holds_parts_of_speech(second)):
            return words[1:]
    return words or (free if len(free) > 1 else [])


def _tag_columns(sample: _Sample, request: Request) -> list[int]:
    """The best first: span tags before others, a named column before the last."""
    rest, spans = sample.filled(), sample.spans
    predicted = sample.named(names.PREDICTED, rest[::-1])
    others = [at for at in rest if not names.is_prediction(sample.titles[at])]
    if request.side == "predicted":
        return predicted or rest[-1:]
    if request.side == "gold":
        prediction = (predicted or rest[-1:])[0]
        others = [at for at in reversed(others) if at != prediction]
        if prediction in spans:
            return [at for at in others if at in spans] or others
        if others and others[0] in spans:
            return [at for at in others if holds_parts_of_speech(sample.columns[at])] or others
        return others
    ranked = [
        *predicted,
        *sample.named(names.TAGS, spans),
        *reversed(spans),
        *sample.named(names.TAGS, rest),
    ]
    if request.as_gold and predicted:
        alike = (at for at in ranked if (at in spans) == (predicted[0] in spans))
        return [at for at in alike if at in others] or predicted
    return [*ranked, *reversed(rest)]


def _is_title(cell: str, sample: _Sample, column: int) -> bool:
    """Whether a word that heads a column of span tags is its name, and not a bare type."""
    parts = [split_tag(tag) for tag in named_by(sample.columns[column])]
    types = {part[1].casefold() for part in parts if part and part[1]}
    return (
        cell.isalpha() and parts.count(None) == 1 and bool(types) and cell.casefold() not in types
    )


def _after_title(sample: _Sample, span_tag: int | None) -> tuple[int, int | None]:
    """Skips a first line that stands alone and is no row, and a header in unknown words.

    Returns the line after them, and that header's.
    """
    first_line = 1
    for row, following in pairwise(sample.body):
        if not row.cells or row.is_hashed:
            continue
        whole = len(row.cells) == sample.width
        is_row = whole if span_tag is None else any(map(could_be_span_tag, row.cells))
        if is_row or is_docstart(row.cells[0]):
            break
        if not following.cells and " " in row.raw.strip() and first_line == 1:
            first_line = following.line
        elif whole and span_tag is not None and _is_title(row.cells[span_tag], sample, span_tag):
            return following.line, row.line
        else:
            break
    return first_line, None
