"""Tells the end of a heading or a list line from the end of a hard-wrapped line."""

import re
import unicodedata

# Prose is wrapped at a width between these. A longer line is a whole paragraph.
_NARROWEST, _WIDEST = 24, 160
# Few headings and items of a list are this wide.
_WIDE = 60
# A line is full if it would pass this share of the width with the next word. It is below 1 since
# text from a page was wrapped by the widths of its letters.
_FULL = 0.8
# How many characters ahead a full stop shows that lines are prose.
_REACH = 600

_ITEM = re.compile(r"[-*+•◦‣▪●○■·–|] |•|#{1,6} |\(?(?:[0-9]{1,2}|[a-z])\) |[0-9]{1,2}\. |[-=_*]{3}")
_HEADING = re.compile(r"#{1,6} |[-=_*]{3}")
_PROSE_STOP = re.compile(r"(\n[ \t]*+\n|\u2029)|[.!?。！？।۔։።؟](?![0-9A-Za-z])")
_UNFINISHED = "a an and at by for from in of on or the to with & da de del der do du van von"
_UNFINISHED_WORDS = frozenset(_UNFINISHED.split())


def line_ends_sentence(
    text: str, at: int, *, began: int, lower_case: bool, before_opener: bool
) -> bool:
    """Whether the line feed at `at` ends a sentence.

    began: where the sentence began.
    lower_case: whether the sentence began in lower case, so that case tells nothing.
    before_opener: whether the next word is one that starts sentences, such as "The".
    """
    start = _line_start(text, at)
    line = text[start:at].strip()
    following = text[at + 1 : at + 2 * _WIDEST].partition("\n")[0].strip()
    if not line or not following or _ITEM.match(following) or _HEADING.match(line):
        return True
    if "\t" in line:
        return True  # a row of a table
    if line.endswith(":") and len(line) < _NARROWEST:
        return True
    if following[0].islower() and not lower_case:
        return False
    if line.rpartition(" ")[2] in _UNFINISHED_WORDS:
        return False
    runs_on = began < start
    if line.endswith(":") or (not runs_on and _is_heading(line, following, before_opener)):
        return True
    previous = text[_line_start(text, start - 1) : start].strip() if start else ""
    width = max(_width(line), _width(following), min(_width(previous), 2 * _width(line)))
    word = following.partition(" ")[0][:_NARROWEST]
    if not _NARROWEST <= width <= _WIDEST or _width(line) + 1 + len(word) < _FULL * width:
        return True
    if runs_on or (width >= _WIDE and ("," in line or lower_case)):
        return False
    stop = _PROSE_STOP.search(text, at, at + _REACH)
    return not stop or bool(stop[1])


def _line_start(text: str, end: int) -> int:
    """Where the line that ends here starts, or a place that is too far back for wrapped prose."""
    farthest = max(end - 2 * _WIDEST, 0)
    return max(
        text.rfind("\n", farthest, end) + 1, text.rfind("\u2029", farthest, end) + 1, farthest
    )


def _is_heading(line: str, following: str, before_opener: bool) -> bool:
    """Whether a new sentence plainly follows a line, or else each of its words has a capital."""
    if "," in line or line.count("(") > line.count(")"):
        return False
    if before_opener and following[0] != "I" and len(line) < _WIDE:
        return True
    if line == line.lower() or (line.isupper() and following.isupper()):
        return False
    return not any(word[0].islower() for word in line.split())


def _width(line: str) -> int:
    """Columns, of which a Chinese or Japanese character takes two."""
    if line.isascii():
        return len(line)
    return len(line) + sum(unicodedata.east_asian_width(character) == "W" for character in line)
