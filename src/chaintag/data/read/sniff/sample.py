"""A table's first rows by column, and rules for what a column holds: tags, texts or numbers."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from chaintag.data.partial import named_by, prefix_first
from chaintag.data.read import names
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.rows import Row, is_docstart
from chaintag.data.read.source import Source
from chaintag.data.tagset import possible_schemes, split_tag
from chaintag.data.terminal import quoted

MAX_COLUMNS = 1000
PROSE = "this looks like plain text, which has no tag column"
FILLERS = {"", "_", "-"}

_NUMBERED = re.compile(r"(?:[A-Za-z]+[:_ -]*)?[0-9]{1,15}")
# A sentence's number and a token's, as in WebAnno TSV 2.
_PLACE = re.compile(r"[0-9]+-[0-9]+")
_PART_OF_SPEECH = re.compile(
    r"AD[JPV]|AUX|[CS]?CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SYM|VERB|X"
    r"|NNP?S?|VB[DGNPZ]?|(JJ|RB)[RS]?|[PW]?DT|(PRP|WP)\$?|IN|TO|CC|CD|MD|POS|RP|WRB|EX|UH|\W+"
)
_PHRASES = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "INTJ", "LST", "NC", "VC", "PC"}
# The shares of a column's cells that make it one of span tags, parts of speech or texts.
_SPAN_TAG_SHARE = 2 / 3
_PART_OF_SPEECH_SHARE = 0.9
_TEXT_SHARE = 1 / 2
# The share of a column's numbers that must count up in an index, or repeat in sentence ids.
_NUMBERING_SHARE = 1 / 2
# From this many cells on, one may be odd: a header in unknown words, or a spreadsheet's #N/A.
_CELLS_FOR_ONE_ODD = 4
# Longer cells are not tried as tags, or as numbers.
_LONGEST_TAG = 998
_LONGEST_NUMBER = 15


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

    def chosen_tags(self, options: ReadOptions) -> dict[str, int]:
        """Takes each layer's chosen column, or else the one that `tag` added for it."""

        def find(layer: str) -> int:
            choice = options.column_of(layer)
            predicted = names.predicted_title(str(choice))
            is_gold = options.as_gold or options.side == "gold"
            has_own = names.position(str(choice), self.titles) is not None
            if predicted in self.titles and not (is_gold and has_own):
                return self.titles.index(predicted)
            return self.chosen(choice, "--column")[0]

        tags = {} if options.column is None else options.each_layer(find)
        self.free = [at for at in self.free if at not in tags.values()]
        return tags

    def named(self, wanted: Sequence[str], among: Sequence[int]) -> list[int]:
        """The columns that have one of the wanted titles, the most wanted first."""
        order = names.ranked(self.titles, wanted)
        return [at for title in order for at in among if self.titles[at] == title]

    def filled(self) -> list[int]:
        """The free columns that hold more than blanks and placeholders."""
        return [at for at in self.free if set(self.columns[at]) - FILLERS]


def usual_width(rows: Iterable[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells, the greater on a tie, and how many rows have it."""
    widths = Counter(map(len, rows))
    return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


def holds_span_tags(values: Sequence[str]) -> bool:
    turned = prefix_first(value for value in values if len(value) <= _LONGEST_TAG)
    known = named_by(turned.get(value, value) for value in values)
    if values and not known:
        return True
    tags = [value for value in known if len(value) <= _LONGEST_TAG and split_tag(value)]
    mostly = len(tags) >= _SPAN_TAG_SHARE * len(known) > 0
    return mostly and possible_schemes(set(tags)) != ["plain"]


def span_types(values: Iterable[str]) -> set[str]:
    """The types that the span tags among these cells name."""
    return {part[1] for part in map(split_tag, set(values)) if part and part[1]}


def holds_only_tags(values: Sequence[str]) -> bool:
    """Whether every cell is O or a span tag with a type, so that none can be a token."""
    typed = (value == "O" or bool(span_types([value])) for value in values)
    return all(typed) and bool(span_types(values))


def holds_tag_sequences(values: Sequence[str]) -> bool:
    """Whether most cells have several span tags with spaces between, as a sentence's would."""
    cells = (value.split() for value in values if " " in value)
    sequences = sum(all(map(split_tag, tags)) for tags in cells)
    return sequences > _TEXT_SHARE * len(values)


def holds_chunks(values: Iterable[str]) -> bool:
    """Whether these are the span tags of phrases, which stand beside entities in CoNLL-2003."""
    types = span_types(values)
    return "NP" in types or 2 * len(types & _PHRASES) > len(types)


def holds_parts_of_speech(values: Sequence[str]) -> bool:
    known = [value for value in values if _PART_OF_SPEECH.fullmatch(value)]
    return len(known) >= _PART_OF_SPEECH_SHARE * len(values) and any(map(str.isalpha, known))


def holds_texts(values: Sequence[str]) -> bool:
    return sum(" " in value for value in values) > _TEXT_SHARE * len(values)


def numbering(cells: Sequence[str]) -> str | None:
    """Whether a column counts tokens ("index"), names sentences, or is some "other" number."""
    values = [cell.removesuffix(".0") for cell in cells]
    filled = [value for value in values if value]
    if all(map(_PLACE.fullmatch, filled)):
        return "other"
    odd = sum(not _NUMBERED.fullmatch(value) for value in filled)
    if len(values) < 2 or odd > (len(filled) >= _CELLS_FOR_ONE_ODD):
        return None
    numbers = [int(v) if v.isdecimal() and len(v) <= _LONGEST_NUMBER else None for v in values]
    counted = sum(a is not None and b == a + 1 for a, b in pairwise(numbers))
    if counted >= _NUMBERING_SHARE * len(values):
        return "index"
    if sum(b in (a, "") for a, b in pairwise(values)) >= _NUMBERING_SHARE * (len(values) - 1):
        return "sentence"
    return "other" if None not in numbers else None
