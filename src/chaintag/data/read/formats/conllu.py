"""Reads CoNLL-U, and Universal NER's .iob2, which is laid out in the same way."""

import re
from collections.abc import Iterable, Iterator, Sequence

from chaintag.data.annotation import level_tags
from chaintag.data.read import names
from chaintag.data.read.cells import MiscKey, values_by_key
from chaintag.data.read.description import NumberedColumns
from chaintag.data.read.findings import Findings
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import Frame, Record, align
from chaintag.data.read.rows import WORD_ID, split_spaces, split_tabs
from chaintag.data.read.source import Source
from chaintag.data.sentence import Multiword, Sentence
from chaintag.data.terminal import quoted

_FORM = names.CONLLU.index("form")
_TEXT = re.compile(r"#\s*text\s*= ?(.*)", re.DOTALL)
_NEW_DOCUMENT = re.compile(r"#\s*newdoc\b")


def parse(
    source: Source, description: NumberedColumns, options: ReadOptions, found: Findings
) -> Iterator[Record]:
    further, faulty, has_words = description.features, False, False
    token_at, tag_at, misc = description.token, description.tag, description.misc
    keeps_cells = bool(options.added_titles) and description.format == "conllu"
    keys: set[str] = set()
    record, ended, text, document, new_document = None, True, None, None, False
    waiting: list[str] = []
    tokens: list[str] = []
    tags: list[str] = []
    lines: list[int] = []
    pieces: list[str] = []
    rows: list[list[str]] = []
    ranges: list[list[str]] = []
    inner: dict[int, dict[int, str]] = {}
    for number, raw in enumerate(source.lines(), 1):
        cells = split_tabs(raw) if "\t" in raw else split_spaces(raw)
        if not cells:
            # The block of an empty text has no words, and its text is not the next one's.
            ended, text, ranges = True, text or None, []
        elif cells[0].startswith("#"):
            new_document = new_document or bool(_NEW_DOCUMENT.match(raw))
            text = match[1].rstrip("\r\n\t") if (match := _TEXT.match(raw)) else text
        elif (flaw := _flaw(cells, description, options)) or cells[0].isdigit():
            # A faulty range belongs to the sentence whose first word follows it.
            if ended or (cells[0] == "1" and has_words):
                if record and not faulty:
                    yield _finish(record, pieces, waiting, inner)
                if new_document:
                    document = (document or 0) + bool(record)
                tokens, tags, lines, pieces, rows, inner = [], [], [], [], [], {}
                frame = (
                    None if options.labelled else Frame(description.format, "\t", pieces, rows=rows)
                )
                record = Record(
                    source.name, number, tokens, tags, text, None, document, lines, frame=frame
                )
                ended, text, new_document, faulty = False, None, False, False
            has_words = cells[0].isdigit() or bool(lines)
            if flaw:
                if not faulty:
                    found.skip(source.error(number, f"{flaw}: {quoted(raw.rstrip())}"))
                faulty = True
                continue
            if ranges and record:
                record.multiwords += _multiword(ranges.pop(), cells[0], len(tokens), token_at)
            tokens.append(cells[token_at])
            lines.append(number)
            if further and record:
                for name, at in further.items():
                    record.columns.setdefault(name, []).append(cells[at])
            if options.labelled and misc:
                values = values_by_key(cells[tag_at])
                keys.update(values)
                value = values.get(misc.name) or "_"
                tags.append(misc.absent if value == "_" else value)
                if options.nested and record and len(values) > (misc.name in values):
                    inner[len(tokens) - 1] = misc.inner_tags(values)
                continue
            if options.labelled:
                tags.append(cells[tag_at])
                continue
            if keeps_cells:
                rows.append(cells)
                before, raw = "", raw[len(raw.rstrip("\r\n")) :]
            else:
                before, raw = _around_tag(raw, description)
            pieces.append("".join(waiting) + before)
            waiting = []
        elif "-" in cells[0]:
            ranges = [cells]
        if not options.labelled:
            waiting.append(raw)
    if record and options.labelled and misc and misc.name not in keys and not found.skipped:
        others = quoted(", ".join(sorted(keys - {""}))) if keys - {""} else "none"
        raise source.lacks(None, f"no word has {misc.name}= in MISC. The keys there: {others}")
    if record and not faulty:
        yield _finish(record, pieces, waiting, inner)


def retag(
    lines: Sequence[str], description: NumberedColumns, sentences: Iterable[Sentence]
) -> list[str]:
    """The lines that the sentences were read from, with the tags that they have now."""
    lines, misc = list(lines), description.misc
    for sentence in sentences:
        for token, tag in enumerate(sentence.tags or ()):
            at = (sentence.line_of(token) or 0) - 1
            before, after = _around_tag(lines[at], description)
            # A word that lacks the key of MISC gains it only for another tag.
            if not misc or tag != misc.absent or lines[at].startswith(before):
                lines[at] = (
                    before + (tag.replace("|", "\\p") if misc and "=" in tag else tag) + after
                )
        if misc and sentence.spans is not None:
            _retag_inner_levels(lines, misc, sentence)
    return lines


def _retag_inner_levels(lines: list[str], key: MiscKey, sentence: Sentence) -> None:
    levels = level_tags(sentence.spans or (), len(sentence.tokens), sentence.scheme or "BIO")
    for token, tags in enumerate(zip(*levels, strict=True)):
        at = (sentence.line_of(token) or 0) - 1
        body = lines[at].rstrip("\r\n")
        start, _, cell = body.rpartition("\t" if "\t" in body else " ")
        cell = key.without_inner_levels(cell)
        for level, tag in enumerate(tags[1:], 1):
            cell = cell if tag == "O" else key.of_level(level).with_value(cell, tag)
        lines[at] = body[: len(start) + 1] + cell + lines[at][len(body) :]


def _around_tag(raw: str, description: NumberedColumns) -> tuple[str, str]:
    """What stands before and after the tag in a word's line."""
    body, at, misc = raw.rstrip("\r\n"), description.tag, description.misc
    cells = body.split("\t") if "\t" in body else split_spaces(body)
    before, after = misc.around(cells[at].strip(" ")) if misc else ("", "")
    return "\t".join([*cells[:at], before]), "\t".join([after, *cells[at + 1 :]]) + raw[len(body) :]


def _flaw(cells: list[str], description: NumberedColumns, options: ReadOptions) -> str | None:
    """Why a row cannot be read, if it cannot."""
    widths = description.widths
    if len(cells) not in widths or not WORD_ID.fullmatch(cells[0]):
        return (
            f"expected a word's number and {widths.start - 1} more columns, "
            f"but found {len(cells)} columns"
        )
    whole = cells[description.token] and (cells[description.tag] or not options.labelled)
    return None if whole or not cells[0].isdigit() else "the token or tag is missing"


def _multiword(cells: list[str], number: str, at: int, token_at: int) -> tuple[Multiword, ...]:
    """The token of a range's row, if the word with this number, the sentence's `at`, starts it."""
    first, _, last = cells[0].partition("-")
    size = int(last) - int(first) + 1
    is_sound = first == number and size > 1 and cells[token_at] and token_at == _FORM
    return (Multiword(at, at + size, cells[token_at]),) if is_sound else ()


def _finish(
    record: Record, pieces: list[str], waiting: list[str], inner: dict[int, dict[int, str]]
) -> Record:
    """`inner` has the tags of some words in the inner levels of entities."""
    size = len(record.tokens or ())
    if record.multiwords:
        ends = [*(multiword.start for multiword in record.multiwords[1:]), size]
        pairs = zip(record.multiwords, ends, strict=True)
        record.multiwords = tuple(multiword for multiword, end in pairs if multiword.end <= end)
    if inner:
        levels = sorted({level for tags in inner.values() for level in tags})
        record.inner = [
            [inner.get(at, {}).get(level, "O") for at in range(size)] for level in levels
        ]
    if record.frame:
        pieces.append("".join(waiting))
        waiting.clear()
    elif record.text is not None:
        record.offsets = align(record.tokens or (), record.text)
    return record
