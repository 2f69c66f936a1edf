"""Reads a token on each row: CoNLL columns, CSV and TSV."""

import re
from collections.abc import Iterator
from itertools import chain, islice, takewhile
from operator import not_

from chaintag.data.formats import names, tables
from chaintag.data.formats.rows import (
    DELIMITERS,
    SEPARATOR_NAMES,
    Dialect,
    Row,
    find_dialect,
    is_docstart,
    split_spaces,
    spreadsheet_row,
    unguarded,
)
from chaintag.data.formats.sniff.roles import Layout, find_layout
from chaintag.data.partial import could_be_span_tag
from chaintag.data.record import Findings, Frame, Record, Request
from chaintag.data.source import Source
from chaintag.data.terminal import quoted

_SAMPLE = 3000
_SETTING = re.compile(r"#+\s*[\w.:-]+( [\w.:-]+)?\s*=|#+\s*(newdoc|(begin|end) document)")
_NEW_DOCUMENT = re.compile(r"#+\s*(newdoc|begin document)")


def parse(source: Source, request: Request, found: Findings) -> Iterator[Record]:
    separators = {"tsv": "\t", "csv": DELIMITERS + "\t"}.get(found.format, DELIMITERS + " \t")
    head = source.head(_SAMPLE)
    if not request.labelled and len(head) < _SAMPLE and not any(map(str.strip, head)):
        return
    dialect = find_dialect(head, separators)
    if "csv" in (source.suffix, found.format) and _is_one_column(head, dialect):
        dialect = Dialect(",")  # One column shows no separator, but may still be quoted.
    rows = dialect.rows(source.lines(), source)
    sample = list(islice(rows, len(head)))
    is_table = dialect.separator in DELIMITERS or "tsv" in (source.suffix, found.format)
    header = tables.find_text_header(sample, request, is_table=is_table)
    if header and (text := tables.text_column(header, sample, request, dialect)) is not None:
        if request.labelled:
            raise source.error(header.line, "each row holds a whole text, but needs one token")
        yield from tables.texts(chain(sample, rows), header, text, source)
        return
    layout = find_layout(sample, request, source, found)
    tabular = dialect.separator == "\t" and (layout.sentence is not None or found.format == "tsv")
    found.format = "csv" if dialect.separator in DELIMITERS else "tsv" if tabular else "conll"
    found.columns["separator"] = SEPARATOR_NAMES[dialect.separator]
    for role, at in ("tokens", layout.token), ("tags", layout.tag), ("sentences", layout.sentence):
        if at is not None:
            found.columns[role] = layout.describe(at)
    used = (layout.token, layout.tag, layout.sentence, layout.document, layout.index)
    found.unread = [layout.describe(at) for at in range(layout.width) if at not in used]
    yield from _Reader(source, request, found, dialect, layout).sentences(chain(sample, rows))


def _is_one_column(head: list[str], dialect: Dialect) -> bool:
    if dialect.separator == " ":
        return len(split_spaces(head[0])) == 1
    return dialect.separator == "\t" and "\t" not in "".join(head)


class _Reader:
    """Groups rows into sentences. For tagging, it also keeps the lines to write back."""

    def __init__(
        self, source: Source, request: Request, found: Findings, dialect: Dialect, layout: Layout
    ) -> None:
        self.source, self.found, self.layout = source, found, layout
        self.separator = dialect.separator
        self.labelled = request.labelled
        self.further = {
            str(name): layout.further(name, source, request) for name in request.columns
        }
        self.spreadsheet = found.format != "conll"
        self.started = False
        self.ids: dict[int, str] = {}
        self.seen: set[tuple[str, ...]] = set()
        self.document: int | None = None
        self.new_document = False

    def sentences(self, rows: Iterator[Row]) -> Iterator[Record]:
        layout, labelled, width = self.layout, self.labelled, self.layout.width
        token_at, tag_at = layout.token, layout.tag or 0
        header = layout.header.cells if layout.header else None
        counted = (layout.sentence, layout.document, layout.index) != (None, None, None)
        record, ended, waiting = None, True, []
        tokens: list[str] = []
        tags: list[str] = []
        lines: list[int] = []
        pieces: list[str] = []
        for row in rows:
            line, raw, cells = row
            if not cells:
                ended = ended or layout.sentence is None
            elif line < layout.first_line or cells == header:
                if not labelled and (cells == header or line == layout.unknown_header):
                    raw = self._header_line(raw, cells)
                cells = []
            elif len(cells) != width or "" in cells or not cells[0][0].isalnum() or counted:
                cells = self._check(row, ended)
                ended = ended or self.new_document
            elif cells[0][0] == "D" and is_docstart(cells[0]):
                cells, ended, self.new_document = [], True, True
            if not cells:
                if not labelled:
                    waiting.append(raw)
                continue
            if (counted and self._starts_sentence(cells, line)) or ended:
                if record:
                    pieces.append("".join(waiting))
                    waiting.clear()
                    yield record
                tokens, tags, lines, pieces = [], [], [], []
                record = self._start(line, tokens, tags, lines, pieces)
                ended = False
            tokens.append(unguarded(cells[token_at]) if self.spreadsheet else cells[token_at])
            lines.append(line)
            if self.further and record:
                for name, at in self.further.items():
                    record.columns.setdefault(name, []).append(cells[at])
            if labelled:
                tags.append(unguarded(cells[tag_at]) if self.spreadsheet else cells[tag_at])
            else:
                before, after = self._around_tag(raw, cells)
                pieces.append("".join([*waiting, before]))
                waiting = [after]
            if self.spreadsheet and "\n" in tokens[-1]:
                raise self.source.error(
                    line, 'a quotation mark swallows the next rows. Write the token " as """".'
                )
        if record:
            pieces.append("".join(waiting))
            yield record

    def _start(
        self, line: int, tokens: list[str], tags: list[str], lines: list[int], pieces: list[str]
    ) -> Record:
        if self.new_document:
            # Sentences before the first mark, if there are any, are document 0.
            self.document = (self.document or 0) + self.started
        self.new_document, self.started = False, True
        frame = None if self.labelled else Frame(self.found.format, self.separator, pieces)
        return Record(
            self.source.name, line, tokens, tags, document=self.document, lines=lines, frame=frame
        )

    def _starts_sentence(self, cells: list[str], line: int) -> bool:
        layout, ids = self.layout, self.ids
        starts = False
        for at in layout.document, layout.sentence:
            if at is not None and cells[at].strip() and cells[at] != ids.get(at):
                ids[at], starts = cells[at], True
                self.new_document = self.new_document or at == layout.document
        if starts and self.labelled and layout.sentence is not None:
            name = (ids.get(layout.document or 0, ""), ids.get(layout.sentence, ""))
            if name in self.seen:
                message = f"the sentence id {quoted(name[1])} was used before; this is read as new"
                self.found.report(self.source, line, "sentence id", message)
            self.seen.add(name)
        if layout.index is not None:
            # Counting starts again where a spreadsheet has dropped the blank rows.
            number, previous = cells[layout.index].removesuffix(".0"), ids.get(layout.index)
            starts = starts or (number in ("0", "1") and (previous, number) != ("0", "1"))
            ids[layout.index] = number
        return starts

    def _check(self, row: Row, between_sentences: bool) -> list[str]:
        """The cells of a row that may be no token, or a faulty one. Empty if it is no token."""
        line, raw, cells = row
        layout, width = self.layout, self.layout.width
        if any(is_docstart(cells[at]) for at in (0, layout.token) if at < len(cells)):
            self.new_document = True
            return []
        if row.is_hashed and self._is_comment(row, between_sentences):
            self.new_document = self.new_document or bool(_NEW_DOCUMENT.match(raw))
            return []
        if len(cells) == 1 and width > 1 and cells[0].isspace():
            return []
        if len(cells) < width and self.separator == "\t" and self._fits(split_spaces(raw)):
            return split_spaces(raw)
        if (
            len(cells) < width
            and (not self.labelled or (layout.header and self.separator != " "))
            and (self.separator != " " or layout.token == 0)
        ):
            cells = cells + [""] * (width - len(cells))
        if len(cells) != width:
            hint = (
                "If a token holds a space, separate the columns with tabs."
                if len(cells) > width and self.separator == " "
                else "Every row needs its token and its tag, and the same columns as the others."
            )
            raise self.source.error(
                line,
                f"expected {width} columns, as on line {layout.model_line}, but found "
                f"{len(cells)}: {quoted(raw.rstrip())}\n{hint}",
            )
        for role, at in ("token", layout.token), ("tag", layout.tag if self.labelled else None):
            if at is not None and not cells[at]:
                message = f"the {role} in {layout.describe(at)} is missing: {quoted(raw.rstrip())}"
                raise self.source.error(line, message)
        return cells

    def _fits(self, cells: list[str]) -> bool:
        """Whether these cells are beyond doubt a token's row."""
        whole = len(cells) == self.layout.width and self.layout.marks_spans
        return whole and could_be_span_tag(cells[self.layout.tag or 0])

    def _is_comment(self, row: Row, between_sentences: bool) -> bool:
        """A line that starts with # is a token wherever it can be one."""
        layout, raw, cells = self.layout, row.raw.lstrip('"'), row.cells
        if self._fits(cells) or self._fits(split_spaces(raw)):
            return False
        if layout.index == 0:
            return self.separator == " " or len(cells) != layout.width
        if _SETTING.match(raw) and (self.separator == " " or len(cells) == 1):
            return True
        if layout.width == 1:
            return raw.startswith("# ") and len(raw.split()) > 1
        if len(cells) == layout.width and not layout.marks_spans:
            return False
        if self.separator != " " and len(cells) > 1:
            return between_sentences and " " in cells[0]
        words = split_spaces(raw)
        if len(words) > layout.width:
            return True
        # "#monday NN" is a token that has lost its tag, and must not vanish.
        remark = not words[0].strip("#" + DELIMITERS) or (self.separator != " " and len(words) > 1)
        return between_sentences and remark

    def _header_line(self, raw: str, cells: list[str]) -> str:
        titles = names.before_prediction(cells)
        if titles != cells:
            raw = self.separator.join(titles) + raw[len(raw.rstrip("\r\n")) :]
        return "predicted".join(self._around_tag(raw, titles))

    def _around_tag(self, raw: str, cells: list[str]) -> tuple[str, str]:
        """What stands before and after a prediction that is added as the row's last column."""
        body = raw.rstrip("\r\n")
        ending = raw[len(body) :] or "\n"
        if self.spreadsheet:
            return spreadsheet_row(body, cells, self.separator) + self.separator, ending
        missing = sum(1 for _ in takewhile(not_, reversed(cells)))
        return body.rstrip(" \t") + self.separator * (1 + missing), ending
