"""Reads a token on each row: CoNLL columns, CSV and TSV."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import not_

from chaintag.data.annotation import MAX_LEVELS, TOO_DEEP
from chaintag.data.read import names
from chaintag.data.read.description import TokenTable, column_name
from chaintag.data.read.findings import Findings
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import Frame, Record
from chaintag.data.read.rows import (
    MARK_STARTS,
    NEW_DOCUMENT,
    Row,
    is_docstart,
    split_spaces,
    spreadsheet_cell,
    spreadsheet_row,
    unguarded,
)
from chaintag.data.read.sniff.structure import is_comment
from chaintag.data.read.source import Source
from chaintag.data.tagset import TagSet, find_spans, split_tag
from chaintag.data.terminal import quoted
from chaintag.errors import ChaintagError

_NUMBERED = re.compile(r"(?:[A-Za-z]+[:_ -]*)?([0-9]{1,15})(?:\.0)?")


class _DocumentIds:
    """Follows a table's column of documents, in which a wrong cell would split a sentence."""

    def __init__(self, source: Source, found: Findings) -> None:
        self.source, self.found = source, found
        self.seen: set[str] = set()
        self.document = self.sentence = self.first_sentence = ""
        self.rows = 0  # of this document
        self.may_have_split = False  # Whether nothing but its id marked this document's start.

    def check(self, document: str, sentence: str | None, line: int, *, ended: bool) -> None:
        """Takes a row's ids. `sentence` is None without such a column, and blank cells repeat.

        Raises if the document changes where no sentence can start. `ended` says that one has ended.
        """
        goes_on = not ended and sentence in (None, "", self.sentence)
        self.sentence = sentence or self.sentence
        self.first_sentence = self.first_sentence or self.sentence
        if document in ("", self.document):
            self.rows += 1
            return
        change = f"the document changes from {quoted(self.document)} to {quoted(document)}"
        # Each document may number its sentences anew, and have only one.
        is_wrong = self.sentence != self.first_sentence or document in self.seen
        is_lone = self.rows == 1 and (goes_on or self.may_have_split)
        self.seen.add(document)
        self.document, self.rows, self.may_have_split = document, 1, goes_on
        if goes_on and is_wrong and sentence is not None:
            raise self.source.error(line, f"{change} inside the sentence {quoted(self.sentence)}")
        if is_lone or (goes_on and is_wrong):
            message = f"{change}, which was read as a new sentence. Is a cell of that column wrong?"
            self.found.report(self.source, line, "document id", message)


class _SentenceIds:
    """Follows a table's column of sentences, in which a wrong cell would split one."""

    def __init__(self, source: Source, found: Findings) -> None:
        self.source, self.found = source, found
        self.numbers: list[int | None] = []  # of the last three sentences, None for a mere name
        self.sentence, self.line, self.rows = "", 0, 0

    def check(self, sentence: str, line: int) -> None:
        """Takes a row's id, and reports a lone row above it whose id breaks the count."""
        if self.rows and sentence in ("", self.sentence):
            self.rows += 1
            return
        number = int(numbered[1]) if (numbered := _NUMBERED.fullmatch(sentence)) else None
        if self.rows == 1 and number is not None:
            *before, own = self.numbers
            is_wrong = before[-1] == number - 1 if before else number <= 1 < (own or 0)
            if own is None or is_wrong:
                self._report()
        self.numbers = [*self.numbers[-2:], number]
        self.sentence, self.line, self.rows = sentence, line, 1

    def finish(self) -> None:
        """Reports a lone last row whose id neither goes on with the count nor starts it again."""
        match self.numbers:
            case [int(earlier), int(before), own] if self.rows == 1 and before == earlier + 1:
                if own not in (0, 1, before + 1):
                    self._report()

    def _report(self) -> None:
        message = f"only this row has the sentence id {quoted(self.sentence)}. Is it wrong?"
        self.found.report(self.source, self.line, "sentence id", message)


class TokenReader:
    """Groups a table's rows into sentences. For tagging, it also keeps the lines to write back."""

    def __init__(
        self, source: Source, table: TokenTable, options: ReadOptions, found: Findings
    ) -> None:
        self.source, self.table, self.found = source, table, found
        self.separator, self.spreadsheet = table.dialect.separator, table.spreadsheet
        self.labelled, self.added_titles = options.labelled, options.added_titles
        self.started = False
        self.ids: dict[int, str] = {}
        self.seen: set[tuple[str, ...]] = set()
        self.document: int | None = None
        self.new_document = False
        self.flagged_end = False
        self.document_ids = _DocumentIds(source, found)
        self.sentence_ids = _SentenceIds(source, found)

    def sentences(self) -> Iterator[Record]:
        table, roles, labelled = self.table, self.table.roles, self.labelled
        width, levels = table.width, table.levels
        header = table.header.cells if table.header else None
        counted = {roles.sentence, roles.document, roles.index, roles.misc} != {None}
        record, ended, waiting = None, True, []
        fault: ChaintagError | None = None
        rows: list[list[str]] = []
        lines: list[int] = []
        pieces: list[str] = []
        nested: list[list[str]] = []
        for row in table.dialect.rows(self.source.lines(), self.source):
            line, raw, cells = row
            error = None
            if levels:
                cells = levels.filled(cells)
            if not cells:
                ended = ended or roles.sentence is None
            elif line < table.first_line or cells == header:
                if not labelled and (cells == header or line == table.unknown_header):
                    raw = self._header_line(raw, cells)
                cells = []
            elif (
                len(cells) != width
                or "" in cells
                or counted
                or cells[0][0] in MARK_STARTS
                or (roles.token and not cells[0][0].isalnum())
            ):
                try:
                    cells = self._check(Row(line, raw, cells), ended)
                except ChaintagError as caught:
                    cells, error = self._ids_of(cells), caught
                ended = ended or self.new_document
            if not cells:
                if not labelled:
                    waiting.append(raw)
                continue
            if counted:
                try:
                    ended = self._starts_sentence(cells, line, ended=ended) or ended
                except ChaintagError as caught:
                    error = error or caught
            if ended:
                if record and not fault:
                    yield self._finish(record, rows, nested, waiting)
                rows, nested, lines, pieces = [], [], [], []
                record = self._start(line, lines, pieces)
                ended, fault = False, None
            if self.spreadsheet and "\n" in cells[roles.token]:
                message = 'a quotation mark swallows the next rows. Write the token " as """".'
                error = self.source.error(line, message)
            if error and not fault:
                self.found.skip(fault := error)
            rows.append(cells)
            lines.append(line)
            if not labelled:
                if levels and len(row.cells) < len(cells):
                    raw = self._with_blank_levels(row, cells)
                before, after = self._around_tag(raw, cells)
                pieces.append("".join(waiting) + before)
                waiting = [after]
            elif levels and table.nested is not None:
                nested.append(levels.tags(row.cells))
        self.sentence_ids.finish()
        if record and not fault:
            yield self._finish(record, rows, nested, waiting)

    def _finish(
        self, record: Record, rows: list[list[str]], nested: list[list[str]], waiting: list[str]
    ) -> Record:
        """Fills the record from its rows. `nested` has each row's tag in each level."""
        table = self.table

        def column(at: int) -> list[str]:
            cells = [row[at] for row in rows]
            return list(map(unguarded, cells)) if self.spreadsheet else cells

        record.tokens = column(table.roles.token)
        record.columns = {name: [row[at] for row in rows] for name, at in table.features.items()}
        if record.frame:
            record.frame.pieces.append("".join(waiting))
            waiting.clear()
            return record
        for layer, at in table.roles.tags.items():
            if layer != table.nested or not table.levels:
                record.layers[layer] = [column(at)]
            elif table.only_outermost:
                record.layers[layer] = [outermost(nested)]
            elif max(map(len, nested)) > MAX_LEVELS:
                raise self.source.error(record.line, TOO_DEEP)
            else:
                record.layers[layer] = table.levels.levels(nested)
        return record

    def _ids_of(self, cells: list[str]) -> list[str]:
        """A faulty row's cells, blank where they cannot be trusted to name its sentence."""
        width = self.table.width
        sure = cells if len(cells) == width else cells[: self.table.roles.token]
        return sure + [""] * (width - len(sure))

    def _start(self, line: int, lines: list[int], pieces: list[str]) -> Record:
        if self.new_document:
            # Sentences before the first mark, if there are any, are document 0.
            self.document = (self.document or 0) + self.started
        self.new_document, self.started = False, True
        frame = (
            None
            if self.labelled
            else Frame(self.table.format, self.separator, pieces, self.spreadsheet)
        )
        return Record(self.source.name, line, document=self.document, lines=lines, frame=frame)

    def _starts_sentence(self, cells: list[str], line: int, *, ended: bool) -> bool:
        """Whether a row's ids, number or flag start a sentence. Raises for a wrong document."""
        roles, ids = self.table.roles, self.ids
        sentence = None if roles.sentence is None else cells[roles.sentence].strip()
        if sentence is not None and self.labelled:
            self.sentence_ids.check(sentence, line)
        if roles.document is not None:
            self.document_ids.check(cells[roles.document].strip(), sentence, line, ended=ended)
        starts = False
        for at in roles.document, roles.sentence:
            if at is not None and cells[at].strip() and cells[at] != ids.get(at):
                ids[at], starts = cells[at], True
                self.new_document = self.new_document or at == roles.document
        if starts and self.labelled and roles.sentence is not None:
            name = (ids.get(roles.document or 0, ""), ids.get(roles.sentence, ""))
            if name in self.seen:
                message = f"the sentence id {quoted(name[1])} was used before; this is read as new"
                self.found.report(self.source, line, "sentence id", message)
            self.seen.add(name)
        if roles.index is not None:
            # Counting starts again where a spreadsheet has dropped the blank rows.
            number, previous = cells[roles.index].removesuffix(".0"), ids.get(roles.index)
            starts = starts or (number in ("0", "1") and (previous, number) != ("0", "1"))
            ids[roles.index] = number
        if roles.misc is not None:
            # HIPE's flag is set by a program, and so may fall inside an entity.
            at = self.table.span_column
            inside = at is not None and cells[at].startswith("I-")
            starts = starts or (self.flagged_end and not inside)
            self.flagged_end = "EndOfSentence" in cells[roles.misc]
        return starts

    def _check(self, row: Row, between_sentences: bool) -> list[str]:
        """Checks an unusual row. Returns its cells, or none for a comment or a document's mark."""
        line, raw, cells = row
        table, roles, width = self.table, self.table.roles, self.table.width
        if is_docstart(cells[0]) or (
            0 < roles.token < len(cells) and is_docstart(cells[roles.token])
        ):
            self.new_document = True
            return []
        if row.is_hashed and is_comment(row, table, between_sentences=between_sentences):
            self.new_document = self.new_document or bool(NEW_DOCUMENT.match(raw))
            return []
        if len(cells) == 1 and width > 1 and cells[0].isspace():
            return []
        if len(cells) < width and self.separator == "\t" and table.fits(split_spaces(raw)):
            return split_spaces(raw)
        if (
            len(cells) < width
            and (not self.labelled or (table.header and self.separator != " "))
            and (self.separator != " " or roles.token == 0)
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
                f"expected {width} columns, as on line {table.model_line}, but found "
                f"{len(cells)}: {quoted(raw.rstrip())}\n{hint}",
            )
        if "" not in cells:
            return cells
        tags = [("tag", at) for at in roles.tags.values() if self.labelled]
        for role, at in ("token", roles.token), *tags:
            if not cells[at]:
                column = column_name(at, table.header)
                message = f"the {role} in {column} is missing: {quoted(raw.rstrip())}"
                raise self.source.error(line, message)
        return cells

    def _header_line(self, raw: str, cells: list[str]) -> str:
        titles = names.before_prediction(cells, self.added_titles)
        if titles != cells:
            raw = self.separator.join(titles) + raw[len(raw.rstrip("\r\n")) :]
        added = [spreadsheet_cell(title, self.separator) for title in self.added_titles]
        return self.separator.join(added).join(self._around_tag(raw, titles))

    def _with_blank_levels(self, row: Row, cells: list[str]) -> str:
        """A ragged row with the levels that it lacks, so that the predictions line up."""
        body = row.raw.rstrip("\r\n")
        parts = [body.rstrip(" \t" + self.separator), *cells[len(row.cells) :]]
        return self.separator.join(parts) + row.raw[len(body) :]

    def _around_tag(self, raw: str, cells: list[str]) -> tuple[str, str]:
        """What stands before and after a prediction that is added as the row's last column."""
        body = raw.rstrip("\r\n")
        ending = raw[len(body) :] or "\n"
        if self.spreadsheet:
            return spreadsheet_row(body, cells, self.separator) + self.separator, ending
        missing = 0 if cells[-1] else sum(1 for _ in takewhile(not_, reversed(cells)))
        return body.rstrip(" \t") + self.separator * (1 + missing), ending


def outermost(rows: Sequence[Sequence[str]]) -> list[str]:
    """The tags of a sentence's outermost entities, given each token's tag in each layer.

    Of entities that overlap, the longest wins, and then the one in the last layer.
    """
    layers: list[dict[int, str]] = [{} for _ in range(max(map(len, rows)))]
    for at, row in enumerate(rows):
        for layer, tag in zip(layers, row, strict=False):
            if tag != "O":
                layer[at] = tag
    found = [(span, layer) for layer in reversed(layers) for span in _spans(layer)]
    tags, kept = ["O"] * len(rows), []
    for (start, end, kind), layer in sorted(found, key=lambda pair: pair[0][0] - pair[0][1]):
        # An entity that is no shorter cannot lie strictly inside this one.
        if tags[start] == tags[end - 1] == "O":
            tags[start:end] = [layer[at] for at in range(start, end)]
            kept.append((start, end, kind))
    if find_spans(tags) != sorted(kept):
        tags = TagSet((), "BIO").encode(kept, len(rows))  # Two that touch would have run together.
    # A partial label, or a slip that is yet to be reported, must not be lost.
    unread = {at: tag for layer in layers for at, tag in layer.items() if not split_tag(tag)}
    return [unread.get(at, tag) for at, tag in enumerate(tags)]


def _spans(layer: dict[int, str]) -> list[tuple[int, int, str]]:
    """A level's spans, given its tags other than O by position. Time grows with those alone."""
    places, tags = [], []
    for at, tag in layer.items():
        gap = at - 1 not in layer
        places += [at] * (1 + gap)
        tags += ["O"] * gap + [tag]
    return [(places[start], places[end - 1] + 1, kind) for start, end, kind in find_spans(tags)]
