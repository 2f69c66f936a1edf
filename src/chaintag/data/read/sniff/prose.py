"""Tells tokens from raw text: columns from prose, and a token on each row from a text on each."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from chaintag.data.read import names
from chaintag.data.read.findings import Findings
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.rows import DELIMITERS, Dialect, Row, is_docstart
from chaintag.data.read.sniff.sample import (
    holds_parts_of_speech,
    holds_span_tags,
    holds_texts,
    usual_width,
)
from chaintag.data.read.sniff.sentence_rows import find_sentence_table
from chaintag.data.read.sniff.structure import ANY_SEPARATOR, find_dialect, find_header
from chaintag.data.read.source import Source
from chaintag.errors import ChaintagError

# No row of columns has more characters than this.
_LONGEST_ROW = 20_000
# The share of the rows that must have the same number of cells.
_EVEN_SHARE = 0.8
# Blank lines part sentences only if there are this many rows to each. Prose may be double-spaced.
_ROWS_PER_SENTENCE = 3
# A lone column holds tokens if it has this many rows, of no more bytes than this on average.
_FEWEST_TOKENS = 4
_TOKEN_BYTES = 14
# A last column in capitals is taken for tags only over this many rows.
_FEWEST_CAPITAL_TAGS = 11

LANGUAGE_CODE = re.compile(r"[a-z]{2,6}(-[a-z]+)*:(?!//.)(?=.)", re.DOTALL)
_SENTENCES_WITH_CODES = 200

_IDS = (*names.SENTENCES, "id", "index")
# Ids group the rows into sentences if the distinct ones are at most this share of the rows.
_DISTINCT_ID_SHARE = 3 / 4


def has_columns(source: Source, lines: Sequence[str], options: ReadOptions) -> bool:
    """Whether the first lines are rows of columns. They are prose unless the evidence is good."""
    if options.column is not None or options.token_column is not None:
        return True
    if not any(map(str.strip, lines)) or max(map(len, lines)) > _LONGEST_ROW:
        return False
    if find_sentence_table(source, lines, options, Findings("csv")):
        return True
    dialect = find_dialect(lines, ANY_SEPARATOR)
    try:
        rows = list(dialect.rows(lines, source))
    except ChaintagError:
        return False
    data = [row.cells for row in rows if row.cells and not row.raw.startswith("# ")]
    if any(is_docstart(cells[0]) for cells in data):
        return True
    width, count = usual_width(data)
    if dialect.separator != " " and width > 1 and find_header(rows, options):
        return True
    if count < 2 or count < _EVEN_SHARE * len(data):
        return False
    columns = list(zip(*(cells for cells in data if len(cells) == width), strict=True))
    grouped = 0 < sum(not row.cells for row in rows[:-1]) <= count / _ROWS_PER_SENTENCE
    if width == 1:
        words = columns[0]
        short = len("".join(words).encode()) <= _TOKEN_BYTES * count and " " not in "".join(words)
        return short and count >= _FEWEST_TOKENS and (grouped or bool({*words} & {*".,!?。，"}))
    if any(_shows_span_tags(column) for column in columns) or {*columns[-1]} == {"O"}:
        return True
    if dialect.separator in DELIMITERS or any(map(holds_texts, columns)):
        return False
    capitals = ["".join(column).isupper() for column in columns]
    capital_tags = grouped and count >= _FEWEST_CAPITAL_TAGS and capitals[-1] and not all(capitals)
    return dialect.separator == "\t" or capital_tags or any(map(holds_parts_of_speech, columns))


def _shows_span_tags(column: Sequence[str]) -> bool:
    """Whether these are surely span tags, and not words of prose such as "I" or "e-mail"."""
    distinct = set(column)
    outside = bool(distinct & {"O", "o"})
    typed = any(tag[:1].isupper() and tag[1:2] == "-" for tag in distinct)
    return holds_span_tags(column) and len(distinct) > 1 and (outside or typed)


def text_column(
    header: Row, sample: Sequence[Row], options: ReadOptions, dialect: Dialect
) -> int | None:
    """The column of raw text, in a table that has a text on each row and not a token."""
    titles = header.cells
    if options.token_column is not None:
        at = names.position(options.token_column, titles)
    else:
        known = names.ranked(titles, (*names.TOKENS, *names.TEXTS))
        at = titles.index(known[0]) if known else None
    rows = [row.cells for row in sample if row.line > header.line]
    body = [cells for cells in rows if len(cells) > (at or 0)]
    if len(titles) > 1:
        body = [cells for cells in body if len(cells) > 1 or not cells[0].startswith("#")]
    if at is None or holds_span_tags([cells[-1] for cells in body]):
        return None
    if holds_texts([cells[at] for cells in body]):
        return at
    # A name, or a sentence of Chinese, has no space, so the lack of one shows nothing.
    name = names.key(titles[at])
    says_tokens = name in names.TOKENS and name not in names.TEXTS
    if options.labelled or says_tokens or dialect.separator == " ":
        return None
    if len(titles) == 1 and name in names.TEXTS:
        return at
    return None if _shows_tokens(titles, rows, at) else at


def _shows_tokens(titles: Sequence[str], rows: Sequence[Sequence[str]], text: int) -> bool:
    """Whether the rows have tokens' tags, or ids or blank rows that group them into sentences."""
    filled = [at for at, cells in enumerate(rows) if cells]
    has_row_ids = False
    for at, title in enumerate(titles):
        column = [rows[row][at] if at < len(rows[row]) else "" for row in filled]
        if at != text and (holds_span_tags(column) or holds_parts_of_speech(column)):
            return True
        if names.key(title) in _IDS:
            if len(set(column) - {""}) <= _DISTINCT_ID_SHARE * len(column):
                return True
            has_row_ids = True
    blanks = filled[-1] - filled[0] + 1 - len(filled) if filled else 0
    return not has_row_ids and 0 < blanks < len(filled) - 1


def language_codes(sentences: Iterable[Sequence[str] | None]) -> str | None:
    """The first code, if every token starts with its sentence's language, as WikiANN's en:Ada does.

    It takes sentences only until one shows that they do not.
    """
    first, count = None, 0
    for tokens in islice(sentences, _SENTENCES_WITH_CODES):
        codes = {match and match[0] for match in map(LANGUAGE_CODE.match, tokens or [""])}
        if None in codes or len(codes) > 1:
            return None
        first, count = first or codes.pop(), count + len(tokens or ())
    return first if count > 1 else None
