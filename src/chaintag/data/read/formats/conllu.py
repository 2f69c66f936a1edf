"""Reads CoNLL-U, and Universal NER's .iob2, which is laid out in the same way."""

import re
from collections.abc import Iterable, Iterator, Sequence

from chaintag.data.read import names
from chaintag.data.read.cells import Place, values_by_key
from chaintag.data.read.description import NumberedColumns
from chaintag.data.read.findings import Findings
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import Frame, Record, TagRows, align
from chaintag.data.read.rows import WORD_ID, exact_cells, split_cells
from chaintag.data.read.source import Source
from chaintag.data.sentence import Multiword, Sentence
from chaintag.data.terminal import quoted

_FORM = names.CONLLU.index("form")
_USUAL_IDS = frozenset(map(str, range(200)))  # These need no pattern.
_TEXT = re.compile(r"#\s*text\s*= ?(.*)", re.DOTALL)
_NEW_DOCUMENT = re.compile(r"#\s*newdoc\b")


def parse(
    source: Source, description: NumberedColumns, options: ReadOptions, found: Findings
) -> Iterator[Record]:
    needed = [description.token, *(p.column for p in description.tags.values() if options.labelled)]
    keys: set[str] = set()  # of MISC
    record, ended, text, document, new_document = None, True, None, None, False
    faulty = has_words = False
    waiting: list[str] = []
    words: list[list[str]] = []
    lines: list[int] = []
    ranges: list[list[str]] = []
    frame = Frame(description.format, "\t", [])
    rows: list[str] = []

    def finished(record: Record) -> Record:
        _read_words(record, words, description)
        if not options.labelled:
            frame.pieces.append("".join(waiting))
            waiting.clear()
            record.frame = frame
            return record
        for layer, place in description.tags.items():
            record.layers[layer] = _tags(words, place, keys, nested=options.nested)
        if record.text is not None:
            record.offsets = align(record.tokens or (), record.text)
        return record

    for number, raw in enumerate(source.lines(), source.first_line):
        cells = split_cells(raw)
        if not cells:
            # The block of an empty text has no words, and its text is not the next one's.
            ended, text, ranges = True, text or None, []
        elif cells[0].startswith("#"):
            new_document = new_document or bool(_NEW_DOCUMENT.match(raw))
            text = match[1].rstrip("\r\n\t") if (match := _TEXT.match(raw)) else text
        elif (flaw := _flaw(cells, description.widths, needed)) or cells[0].isdigit():
            # A faulty range belongs to the sentence whose first word follows it.
            if ended or (cells[0] == "1" and has_words):
                if record and not faulty:
                    yield finished(record)
                if new_document:
                    document = (document or 0) + bool(record)
                words, lines, rows = [], [], []
                frame = Frame(description.format, "\t", [], rows=rows, numbered=description)
                record = Record(source.name, number, text=text, document=document, lines=lines)
                ended, text, new_document, faulty = False, None, False, False
            has_words = cells[0].isdigit() or bool(lines)
            if flaw:
                if not faulty:
                    found.skip(source.error(number, f"{flaw}: {quoted(raw.rstrip())}"))
                faulty = True
                continue
            if ranges and record:
                first = len(words)
                record.multiwords += _multiword(ranges.pop(), cells[0], first, description.token)
            words.append(cells)
            lines.append(number)
            if not options.labelled:
                rows.append(row := raw.rstrip("\r\n"))
                frame.pieces.append("".join(waiting))
                waiting.clear()
                raw = raw[len(row) :]
        elif "-" in cells[0]:
            ranges = [cells]
        if not options.labelled:
            waiting.append(raw)
    if record and not faulty:
        last = finished(record)
        if options.labelled and not found.skipped:
            _drop_absent_keys(description, keys, source, options, found)
        yield last


def retag(
    lines: Sequence[str], description: NumberedColumns, sentences: Iterable[Sentence]
) -> list[str]:
    """The lines that the sentences were read from, with the tags that they have now."""
    lines = list(lines)
    for sentence in sentences:
        numbers = [(sentence.line_of(token) or 0) - 1 for token in range(len(sentence.tokens))]
        bodies = [lines[at].rstrip("\r\n") for at in numbers]
        rows = list(map(exact_cells, bodies))
        for place, own in zip(
            description.tags.values(), sentence.annotations.values(), strict=False
        ):
            place.write(rows, own.levels(), marks_spans=own.spans is not None, sparse=True)
        for at, cells, body in zip(numbers, rows, bodies, strict=True):
            lines[at] = "\t".join(cells) + lines[at][len(body) :]
    return lines


def _flaw(cells: list[str], widths: range, needed: Sequence[int]) -> str | None:
    """Why a row cannot be read, if it cannot. The `needed` columns must not be blank."""
    if len(cells) not in widths or not (cells[0] in _USUAL_IDS or WORD_ID.fullmatch(cells[0])):
        return (
            f"expected a word's number and {widths.start - 1} more columns, "
            f"but found {len(cells)} columns"
        )
    whole = "" not in cells or all(cells[at] for at in needed)
    return None if whole or not cells[0].isdigit() else "the token or tag is missing"


def _multiword(cells: list[str], number: str, at: int, token_at: int) -> tuple[Multiword, ...]:
    """The multiword token of a row such as 2-3, if it starts at word `number`, at index `at`."""
    first, _, last = cells[0].partition("-")
    size = int(last) - int(first) + 1
    is_sound = first == number and size > 1 and cells[token_at] and token_at == _FORM
    return (Multiword(at, at + size, cells[token_at]),) if is_sound else ()


def _read_words(
    record: Record, words: Sequence[Sequence[str]], description: NumberedColumns
) -> None:
    """Gives the record its tokens and features, and keeps the multiword tokens that fit them."""
    record.tokens = [cells[description.token] for cells in words]
    record.columns = {n: [cells[at] for cells in words] for n, at in description.features.items()}
    if record.multiwords:
        ends = [*(multiword.start for multiword in record.multiwords[1:]), len(words)]
        pairs = zip(record.multiwords, ends, strict=True)
        record.multiwords = tuple(multiword for multiword, end in pairs if multiword.end <= end)


def _tags(words: Sequence[Sequence[str]], place: Place, keys: set[str], *, nested: bool) -> TagRows:
    """The words' tags in one place. `keys` gains the keys of MISC that they have."""
    column, key = [cells[place.column] for cells in words], place.key
    if key is None:
        return [column]
    values = list(map(values_by_key, column))
    keys.update(*values)
    outer = [tag if (tag := own.get(key.name) or "_") != "_" else key.absent for own in values]
    inner = list(map(key.inner_tags, values)) if nested else []
    levels = sorted({level for tags in inner for level in tags})
    return [outer, *([tags.get(level, "O") for tags in inner] for level in levels)]


def _drop_absent_keys(
    description: NumberedColumns,
    keys: set[str],
    source: Source,
    options: ReadOptions,
    found: Findings,
) -> None:
    """Refuses a layer whose key of MISC no word has, or leaves it out if it may be missing."""

    def check(layer: str) -> None:
        key = description.tags[layer].key if layer in description.tags else None
        if key and key.name not in keys:
            del found.origins[layer]
            others = quoted(", ".join(sorted(keys - {""}))) if keys - {""} else "none"
            raise source.lacks(None, f"no word has {key.name}= in MISC. The keys there: {others}")

    options.each_layer(check)
