"""Tells a file's format from its name and its first lines."""

import re
from collections.abc import Sequence

from chaintag.data.formats import conllu
from chaintag.data.formats.rows import (
    DELIMITERS,
    find_dialect,
    is_docstart,
    split_spaces,
    split_tabs,
    usual_width,
)
from chaintag.data.formats.sniff.roles import (
    find_header,
    holds_parts_of_speech,
    holds_span_tags,
    holds_texts,
)
from chaintag.data.record import Request
from chaintag.data.source import Source
from chaintag.errors import ChaintagError

SUFFIXES = {
    **{name: name for name in ("conll", "conllu", "iob2", "csv", "tsv", "jsonl", "parquet")},
    **dict.fromkeys(("iob", "bio", "bioes", "bilou", "bmes"), "conll"),
    **{"json": "jsonl", "ndjson": "jsonl", "ann": "brat"},
}
_SAMPLE = 60
_JSON = re.compile(r'\s*(\[\s*\[?\s*)?\{\s*"[^\n]*?"\s*:|\s*\[\s*\[\s*"')
_STANDOFF = re.compile(r"T\d+\t\S+ \d+ \d+[;\t]")


def detect(source: Source, request: Request) -> str:
    named = SUFFIXES.get(source.suffix)
    if named == "brat" or (not source.is_stdin and source.path.is_dir()):
        return "brat"
    if not request.labelled and not named and (request.unit != "line" or source.binary.isatty()):
        return "text"
    if named == "parquet" or source.first_bytes.startswith(b"PAR1\x15"):
        return "parquet"
    lines = source.head(_SAMPLE)
    if named == "jsonl" or _JSON.match("".join(line[:200] for line in lines)):
        return "jsonl"
    if lines and _STANDOFF.match(lines[0]):
        return "brat"
    if request.labelled and source.suffix == "txt" and source.path.with_suffix(".ann").is_file():
        return "brat"
    if numbered := _numbered_format(lines, named):
        return numbered
    # The name does not settle the separator: "CSV" is often saved with tabs, and TSV with spaces.
    return "conll" if named or request.labelled or _has_columns(source, lines, request) else "text"


def _numbered_format(lines: Sequence[str], named: str | None) -> str | None:
    split = split_spaces if named in conllu.COLUMNS and "\t" not in "".join(lines) else split_tabs
    rows = [split(line) for line in lines if line.strip() and not line.startswith("#")]
    if not rows:
        empty_texts = "# text =" in map(str.rstrip, lines)
        return named if named in conllu.COLUMNS else "conllu" if empty_texts else None
    width, _ = usual_width(rows)
    numbered = conllu.ID.fullmatch(rows[0][0]) if rows[0] else None
    fitting = [row for row in rows if len(row) == width]
    if numbered and named == "conllu" and width > 5:
        return "conllu"
    if numbered and width == 10 and all(row[6] == "_" or row[6].isdigit() for row in fitting):
        return "conllu"
    commented = named == "iob2" or any(line.startswith(("# text", "# sent_id")) for line in lines)
    if numbered and width == 5 and commented:
        spans = [holds_span_tags([row[at] for row in fitting]) for at in (2, 4)]
        return "iob2" if not spans[1] and (spans[0] or named == "iob2") else None
    return None


def _has_columns(source: Source, lines: Sequence[str], request: Request) -> bool:
    """Corpora and prose are both named .txt. It is prose unless there is good evidence."""
    if request.column is not None or request.token_column is not None:
        return True
    if not any(map(str.strip, lines)) or max(map(len, lines)) > 20_000:
        return False
    dialect = find_dialect(lines, DELIMITERS + " \t")
    try:
        rows = list(dialect.rows(lines, source))
    except ChaintagError:
        return False
    data = [row.cells for row in rows if row.cells and not row.raw.startswith("# ")]
    if any(is_docstart(cells[0]) for cells in data):
        return True
    width, count = usual_width(data)
    if dialect.separator != " " and width > 1 and find_header(rows, request):
        return True
    if count < 2 or count < 0.8 * len(data):
        return False
    columns = list(zip(*(cells for cells in data if len(cells) == width), strict=True))
    grouped = 0 < sum(not row.cells for row in rows[:-1]) <= count / 3
    if width == 1:
        words = columns[0]
        short = len("".join(words).encode()) <= 14 * count and " " not in "".join(words)
        return short and count > 3 and (grouped or bool({*words} & {*".,!?。，"}))
    if any(_shows_span_tags(column) for column in columns) or {*columns[-1]} == {"O"}:
        return True
    if dialect.separator in DELIMITERS or any(map(holds_texts, columns)):
        return False
    capitals = ["".join(column).isupper() for column in columns]
    own_tags = grouped and count > 10 and capitals[-1] and not all(capitals)
    return dialect.separator == "\t" or own_tags or any(map(holds_parts_of_speech, columns))


def _shows_span_tags(column: Sequence[str]) -> bool:
    """Lines that all start with "I" or "O", or all end in "e-mail", are still prose."""
    distinct = set(column)
    outside = bool(distinct & {"O", "o"})
    typed = any(tag[:1].isupper() and tag[1:2] == "-" for tag in distinct)
    return holds_span_tags(column) and len(distinct) > 1 and (outside or typed)
