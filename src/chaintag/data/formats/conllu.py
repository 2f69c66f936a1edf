"""Reads CoNLL-U, and Universal NER's .iob2, which is laid out in the same way."""

import re
from collections.abc import Iterator, Sequence

from chaintag.data.formats import names
from chaintag.data.formats.rows import split_spaces, split_tabs
from chaintag.data.record import Findings, Frame, Record, Request, align
from chaintag.data.source import Source
from chaintag.data.terminal import quoted

COLUMNS = {
    "conllu": ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"),
    "iob2": ("id", "token", "tag", "extra", "annotator"),
}
_TAG = {"conllu": "upos", "iob2": "tag"}
# A word's number, a range of words that are written as one, or an empty node.
ID = re.compile(r"[0-9]{1,9}([-.][0-9]{1,9})?")
_TEXT = re.compile(r"#\s*text\s*= ?(.*)", re.DOTALL)
_NEW_DOCUMENT = re.compile(r"#\s*newdoc\b")


def is_named_conllu(file: str | None) -> bool:
    return ".conllu" in (file or "").lower()


def parse(source: Source, request: Request, found: Findings) -> Iterator[Record]:
    titles = COLUMNS[found.format]
    if request.side:
        raise source.error(None, "this file has one set of tags. Give the predictions as a second.")
    token_at = _column(request.token_column, 2, "--token-column", titles, source)
    tag_at = _column(request.column, _TAG[found.format], "--column", titles, source)
    further = {str(c): _column(c, c, "columns", titles, source) for c in request.columns}
    if request.labelled and tag_at in further.values():
        raise source.error(None, f"{titles[tag_at]} holds the tags, so it cannot be a feature")
    for role, at in ("tokens", token_at), ("tags", tag_at):
        found.columns[role] = f'column {at + 1} "{titles[at]}"'
    if found.format == "conllu":
        found.unread = [title for at, title in enumerate(titles) if at not in (0, token_at, tag_at)]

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
        elif len(cells) != len(titles) or not ID.fullmatch(cells[0]):
            raise source.error(
                number,
                f"expected a word's number and {len(titles) - 1} more columns, but found "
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
                frame = None if request.labelled else Frame(found.format, "\t", pieces)
                record = Record(
                    source.name, number, tokens, tags, text, None, document, lines, frame=frame
                )
                ended, text, new_document = False, None, False
            if not cells[token_at] or (request.labelled and not cells[tag_at]):
                raise source.error(number, f"the token or tag is missing: {quoted(raw.rstrip())}")
            tokens.append(cells[token_at])
            lines.append(number)
            if further and record:
                for name, at in further.items():
                    record.columns.setdefault(name, []).append(cells[at])
            if request.labelled:
                tags.append(cells[tag_at])
                continue
            body = raw.rstrip("\r\n")
            exact = body.split("\t") if "\t" in body else cells
            pieces.append("".join(waiting) + "\t".join([*exact[:tag_at], ""]))
            waiting, raw = [], "\t".join(["", *exact[tag_at + 1 :]]) + raw[len(body) :]
        if not request.labelled:
            waiting.append(raw)
    if record:
        yield _finish(record, pieces, waiting)


def _column(
    choice: str | int | None, default: str | int, option: str, titles: Sequence[str], source: Source
) -> int:
    at = names.position(default if choice is None else choice, titles)
    if at is None:
        raise source.error(None, f"{option} {choice}: no such column among {', '.join(titles)}")
    return at


def _finish(record: Record, pieces: list[str], waiting: list[str]) -> Record:
    if record.frame:
        pieces.append("".join(waiting))
        waiting.clear()
    elif record.text is not None:
        record.offsets = align(record.tokens or (), record.text)
    return record
