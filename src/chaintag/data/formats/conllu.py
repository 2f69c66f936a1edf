"""Reads CoNLL-U, and Universal NER's .iob2, which is laid out in the same way."""

import re
from collections.abc import Iterator

from chaintag.data.findings import Findings
from chaintag.data.formats.description import NumberedColumns
from chaintag.data.formats.misc import values_by_key
from chaintag.data.formats.rows import split_spaces, split_tabs
from chaintag.data.options import ReadOptions
from chaintag.data.record import Frame, Record, align
from chaintag.data.source import Source
from chaintag.data.terminal import quoted

# A word's number, a range of words that are written as one, or an empty node.
ID = re.compile(r"[0-9]{1,9}([-.][0-9]{1,9})?")
_TEXT = re.compile(r"#\s*text\s*= ?(.*)", re.DOTALL)
_NEW_DOCUMENT = re.compile(r"#\s*newdoc\b")


def is_named_conllu(file: str | None) -> bool:
    return ".conllu" in (file or "").lower()


def parse(
    source: Source, description: NumberedColumns, options: ReadOptions, found: Findings
) -> Iterator[Record]:
    width, further = description.width, description.features
    token_at, tag_at, misc = description.token, description.tag, description.misc
    keys: set[str] = set()
    record, ended, text, document, new_document = None, True, None, None, False
    waiting: list[str] = []
    tokens: list[str] = []
    tags: list[str] = []
    lines: list[int] = []
    pieces: list[str] = []
    for number, raw in enumerate(source.lines(), 1):
        cells = split_tabs(raw) if "\t" in raw else split_spaces(raw)
        if not cells:
            # The block of an empty text has no words, and its text is not the next one's.
            ended, text = True, text or None
        elif cells[0].startswith("#"):
            new_document = new_document or bool(_NEW_DOCUMENT.match(raw))
            text = match[1].rstrip("\r\n\t") if (match := _TEXT.match(raw)) else text
        elif len(cells) != width or not ID.fullmatch(cells[0]):
            raise source.error(
                number,
                f"expected a word's number and {width - 1} more columns, but found "
                f"{len(cells)} columns: {quoted(raw.rstrip())}\n"
                "If the file has other columns, pass --format conll.",
            )
        elif cells[0].isdigit():
            if ended or cells[0] == "1":
                if record:
                    yield _finish(record, pieces, waiting)
                if new_document:
                    document = (document or 0) + bool(record)
                tokens, tags, lines, pieces = [], [], [], []
                frame = None if options.labelled else Frame(description.format, "\t", pieces)
                record = Record(
                    source.name, number, tokens, tags, text, None, document, lines, frame=frame
                )
                ended, text, new_document = False, None, False
            if not cells[token_at] or (options.labelled and not cells[tag_at]):
                raise source.error(number, f"the token or tag is missing: {quoted(raw.rstrip())}")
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
                continue
            if options.labelled:
                tags.append(cells[tag_at])
                continue
            body = raw.rstrip("\r\n")
            exact = body.split("\t") if "\t" in body else cells
            before, after = misc.around(cells[tag_at]) if misc else ("", "")
            pieces.append("".join(waiting) + "\t".join([*exact[:tag_at], before]))
            waiting, raw = [], "\t".join([after, *exact[tag_at + 1 :]]) + raw[len(body) :]
        if not options.labelled:
            waiting.append(raw)
    if record and options.labelled and misc and misc.name not in keys:
        others = quoted(", ".join(sorted(keys - {""}))) if keys - {""} else "none"
        raise source.error(None, f"no word has {misc.name}= in MISC. The keys there: {others}")
    if record:
        yield _finish(record, pieces, waiting)


def _finish(record: Record, pieces: list[str], waiting: list[str]) -> Record:
    if record.frame:
        pieces.append("".join(waiting))
        waiting.clear()
    elif record.text is not None:
        record.offsets = align(record.tokens or (), record.text)
    return record
