"""What a text's layout says about its tokens: cells, words broken over a line, nicknames, links.

A tokeniser follows these rules only if it `reads_layout`.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence

import regex

from chaintag.data.text.markup import rendered

Pairs = list[tuple[int, int]]

_BEFORE_A_HYPHEN = "well|self|non|anti|half|long|short|high|low"  # as in "well-known"
# A hyphen at a line's end, between letters of one case. In "pre-\nand post-war" it ends a word.
BROKEN_WORD = regex.compile(
    rf"[-\u00ad\u2010](?= ?\r?\n)(?<!(?i:\b(?:{_BEFORE_A_HYPHEN})|-\w{{1,9}}).)"
    r"(?:(?<=\p{L}\p{Ll}.) ?\r?\n[ \t]*+(?!(?:and|or|to)\b)(?=\p{Ll}{2})"
    r"|(?<=\p{Lu}{2}.) ?\r?\n[ \t]*+(?=\p{Lu}{2}))(?!\p{L}++-\p{L})"
)
# Tabs after a cell. Those after a label and its colon, and those that indent a line, end none.
_CELL_END = re.compile(r"(?<=[^\s:]) *+\t")
_CLOSING_TAG = re.compile(r"</([A-Za-z]++)")
_DOMAINS = (
    "com org net edu gov int info biz io ai app dev uk us ca au nz in ie za eu de fr es it nl"
)
_IN_PATH = r"[^\s<>\"«»“”()\[\]]"
# From a link's last dot. Its path has brackets only in pairs, and does not end in a stop.
_LINK_END = re.compile(
    rf"\.(?:{'|'.join(_DOMAINS.split())})(?![\w-]|\.\w)"
    rf"(?:(?::[0-9]{{1,5}})?/(?:(?:{_IN_PATH}|\({_IN_PATH}*+\))*(?:[\w/=#]|\({_IN_PATH}*+\)))?)?"
)
_HOST = regex.compile(r"[A-Za-z0-9](?:[A-Za-z0-9]|[.-](?=[A-Za-z0-9])){0,250}", regex.REVERSE)


def unbroken(tokens: Sequence[str]) -> Sequence[str]:
    """The tokens, with any that is hyphenated over a line as the whole word."""
    if "\n" not in "".join(tokens):
        return tokens
    return [BROKEN_WORD.sub("", token) for token in tokens]


def with_cells_ended(text: str) -> str:
    """The text with a paragraph's end for each tab that ends a cell, so that no entity crosses."""
    if "\t" not in text:
        return text
    return _CELL_END.sub(lambda tab: "\u2029".rjust(len(tab[0])), text)


def sparing_nicknames(text: str) -> Callable[[re.Match[str]], str]:
    """As `rendered`, but "<Mark>" is a chat's speaker unless the text closes such a tag."""
    closed = {name.lower() for name in _CLOSING_TAG.findall(text)}

    def render(match: re.Match[str]) -> str:
        name = match["name"] or ""
        is_nickname = match[0] == f"<{name}>" and len(name) > 2 and name.istitle()
        return match[0] if is_nickname and name.lower() not in closed else rendered(match)

    return render


def with_whole_links(text: str, offsets: Pairs) -> Pairs:
    """The tokens, with those of each link joined, whether or not it starts with "https://"."""
    tokens: Pairs = []
    done = 0
    for found in _LINK_END.finditer(text):
        if not (host := _HOST.match(text, max(found.start() - 251, 0), found.start())):
            continue
        first = max(bisect_left(offsets, (host.start() + 1,)) - 1, done)
        end = bisect_left(offsets, (found.end(),))
        if end - first > 1:
            tokens += [*offsets[done:first], (offsets[first][0], offsets[end - 1][1])]
            done = end
    return tokens + offsets[done:] if done else offsets
