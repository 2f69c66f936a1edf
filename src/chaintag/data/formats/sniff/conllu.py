"""Recognises and describes CoNLL-U and Universal NER, whose rows start with a word's number."""

from collections.abc import Sequence

from chaintag.data.formats import names
from chaintag.data.formats.conllu import ID
from chaintag.data.formats.description import NumberedColumns
from chaintag.data.formats.rows import split_spaces, split_tabs
from chaintag.data.formats.sniff.cells import holds_span_tags, usual_width
from chaintag.data.formats.table import format_of_suffix
from chaintag.data.options import ReadOptions
from chaintag.data.source import Source

COLUMNS = {
    "conllu": ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"),
    "iob2": ("id", "token", "tag", "extra", "annotator"),
}
_TAG = {"conllu": "upos", "iob2": "tag"}
_HEAD = COLUMNS["conllu"].index("head")
_UNER_TAG, _UNER_LAST = map(COLUMNS["iob2"].index, ("tag", "annotator"))


def is_conllu(source: Source, lines: Sequence[str], options: ReadOptions) -> bool:
    return _numbered_format(lines, format_of_suffix(source.suffix)) == "conllu"


def is_iob2(source: Source, lines: Sequence[str], options: ReadOptions) -> bool:
    return _numbered_format(lines, format_of_suffix(source.suffix)) == "iob2"


def describe(source: Source, format: str, options: ReadOptions) -> NumberedColumns:
    """Which of the format's fixed columns are to be read."""
    titles = COLUMNS[format]
    if options.side:
        raise source.error(None, "this file has one set of tags. Give the predictions as a second.")
    token_at = _column(options.token_column, 2, "--token-column", titles, source)
    tag_at = _column(options.column, _TAG[format], "--column", titles, source)
    further = {str(c): _column(c, c, "columns", titles, source) for c in options.columns}
    if options.labelled and tag_at in further.values():
        raise source.error(None, f"{titles[tag_at]} holds the tags, so it cannot be a feature")
    read = {"tokens": token_at, "tags": tag_at}
    unread = tuple(title for at, title in enumerate(titles) if at not in (0, token_at, tag_at))
    return NumberedColumns(
        format=format,
        columns={role: f'column {at + 1} "{titles[at]}"' for role, at in read.items()},
        unread=unread if format == "conllu" else (),
        width=len(titles),
        token=token_at,
        tag=tag_at,
        features=further,
    )


def _column(
    choice: str | int | None, default: str | int, option: str, titles: Sequence[str], source: Source
) -> int:
    at = names.position(default if choice is None else choice, titles)
    if at is None:
        raise source.error(None, f"{option} {choice}: no such column among {', '.join(titles)}")
    return at


def _numbered_format(lines: Sequence[str], named: str | None) -> str | None:
    """Which of the two formats the lines are in, if either. `named` is the suffix's format."""
    split = split_spaces if named in COLUMNS and "\t" not in "".join(lines) else split_tabs
    rows = [split(line) for line in lines if line.strip() and not line.startswith("#")]
    if not rows:
        empty_texts = "# text =" in map(str.rstrip, lines)
        return named if named in COLUMNS else "conllu" if empty_texts else None
    width, _ = usual_width(rows)
    numbered = ID.fullmatch(rows[0][0]) if rows[0] else None
    fitting = [row for row in rows if len(row) == width]
    if numbered and named == "conllu" and width > len(COLUMNS["iob2"]):
        return "conllu"
    heads = (row[_HEAD] == "_" or row[_HEAD].isdigit() for row in fitting)
    if numbered and width == len(COLUMNS["conllu"]) and all(heads):
        return "conllu"
    commented = named == "iob2" or any(line.startswith(("# text", "# sent_id")) for line in lines)
    if numbered and width == len(COLUMNS["iob2"]) and commented:
        spans = [holds_span_tags([row[at] for row in fitting]) for at in (_UNER_TAG, _UNER_LAST)]
        return "iob2" if not spans[1] and (spans[0] or named == "iob2") else None
    return None
