"""Tells a comment in a table from a token that starts with #."""

import re

from chaintag.data.read.description import TokenTable
from chaintag.data.read.formats.rows import DELIMITERS, Row, split_spaces

_SETTING = re.compile(r"#+\s*[\w.:-]+( [\w.:-]+)?\s*=|#+\s*(newdoc|(begin|end) document)")


def is_comment(row: Row, table: TokenTable, *, between_sentences: bool) -> bool:
    """Whether a row that starts with # is a comment. It is a token wherever it can be one."""
    separator, raw, cells = table.dialect.separator, row.raw.lstrip('"'), row.cells
    if table.fits(cells) or table.fits(split_spaces(raw)):
        return False
    if table.roles.index == 0:
        return separator == " " or len(cells) != table.width
    if _SETTING.match(raw) and (separator == " " or len(cells) == 1):
        return True
    if table.width == 1:
        return raw.startswith("# ") and len(raw.split()) > 1
    if len(cells) == table.width and table.span_column is None:
        return False
    if separator != " " and len(cells) > 1:
        return between_sentences and " " in cells[0]
    words = split_spaces(raw)
    if len(words) > table.width:
        return True
    # "#monday NN" is a token that has lost its tag, and must not vanish.
    remark = not words[0].strip("#" + DELIMITERS) or (separator != " " and len(words) > 1)
    return between_sentences and remark
