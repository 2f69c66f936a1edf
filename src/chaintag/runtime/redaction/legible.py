"""A text as a person would read it, so that no escape, tag or line end hides a name."""

import base64
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from chaintag.data.tagset import Span
from chaintag.data.text.normalisation import PlainText
from chaintag.runtime.identifiers import TYPES, covered

# The type of what is removed unread: a data: URL, or base64.
DATA = "DATA"

_TAGS = r"</?(?:a|b|i|u|p|br|hr|em|strong|span|div|li|[ou]l|t[dhr]|h[1-6]|code|pre|su[bp]) ?/?>"
_COLOUR = r"\x1b\[[\d;]{0,20}m"  # a terminal's, as logs keep them
_MARKUP = re.compile(rf"{_TAGS}|(?m:^>[> ]*+)|[<>]|{_COLOUR}")
_ESCAPE = re.compile(
    r"\\u(?P<high>[dD][89abAB]\w\w)\\u(?P<low>[dD][c-fC-F]\w\w)|\\u(?P<code>[0-9a-fA-F]{4})"
    r"|\\(?P<space>[nrt])|\\(?P<mark>[\"'/])"
    r"|(?P<bytes>(?:%[0-9A-Fa-f]{2})++|(?:=[C-F][0-9A-F])(?:=[89AB][0-9A-F])++)"
    r"|(?<=[^\W\d_])(?:-|=(?=\n)) ?\n[ \t]{0,20}+(?=[a-zß-ÿ])"
)
_PATH = re.compile(r"""\b[A-Za-z]:\\|\\[^nrtu"'/]|[A-Z]{3}\\$""")
_MAY_ESCAPE = re.compile(r"[\\%=]|- ?\n")
_DATA_URL = re.compile(
    r"""(?i)\bdata:(?:\w++/[\w.+-]++)?(?:;[\w=.-]++){0,4}(?:(?<=;base64),[\w+/=%-]*+"""
    r"""(?:\s*\n\s*+[\w+/=%-]{20,}+)*+|(?<!:),[^"\n)]*+)"""
)
_BASE64 = re.compile(
    r"(?<![\w+/])(?:(?:[A-Za-z0-9+/]{40,}+[ \r]?\n[ \t>]*+)++(?:[A-Za-z0-9+/]++={0,2}(?= ?\r?$))?"
    r"|[A-Za-z0-9+/]{14,}+={0,2}(?![\w+/]))|=\?[\w-]{1,20}\?[bB]\?[\w+/=]++\?=",
    re.MULTILINE,
)
_MAY_BE_BASE64 = re.compile(r"[A-Z=][\w+/?=-]{8}(?<![a-z]{8})")
_SURELY_DATA, _LONGEST_STRING = 40, 300  # characters
# No entity's placeholder takes in a gap between columns, an empty line, a tag or a log's syntax.
_BARRIER = re.compile(rf'(?:[\t\f|="]|   |\n\s*?\n|{_TAGS}|{_COLOUR})[\s|=":,]*+')
_FOR_MODEL = str.maketrans("_=|\t‹›*", "  \f\f() ")
_HIDDEN = re.compile("\0+")
_KEY = re.compile(r"(?<![\w.])[a-z][\w.]*+=")
_SUFFIX = re.compile(r"\.(?:pdf|docx?|xlsx?|pptx?|txt|csv|jpe?g|png|zip|eml|html?)\b")


class Legible(PlainText):
    """A text with its escapes decoded, and its words whole where a line's end cut them.

    Angle brackets become ‹ and ›, so that nothing between them is skipped as HTML.
    """

    def __init__(self, source: str) -> None:
        self._source = source
        super().__init__(_without_markup(source))
        if _MAY_ESCAPE.search(self.text):
            self._rewrite(_ESCAPE, _unescaped)
        self.text = _without_markup(self.text)

    def for_model(self, hidden: Sequence[Span] = ()) -> str:
        """A text as long, with only the names in `user=Roth_Ida.pdf`, and "this" for each span.

        A model that meets a card's number takes it, and the words around it, for a date.
        """
        text = covered(self.text, hidden, "\0")
        text = (_KEY.sub(_spaces, text) if "=" in text else text).translate(_FOR_MODEL)
        text = _HIDDEN.sub(lambda run: ("this" * (len(run[0]) > 3)).ljust(len(run[0])), text)
        return _SUFFIX.sub(_spaces, text)

    def spans_in_source(self, spans: list[Span]) -> Iterator[Span]:
        places = self.in_source([span[:2] for span in spans])
        for (start, end), (_, _, kind) in zip(places, spans, strict=True):
            is_whole = kind in (DATA, *TYPES) and kind != "ADDRESS"
            for barrier in () if is_whole else _BARRIER.finditer(self._source, start, end):
                if before := self._source[start : barrier.start()].rstrip():
                    yield start, start + len(before), kind
                start = barrier.end()
            if start < end:
                yield start, end, kind


def encoded_data(text: str) -> Iterator[Span]:
    """What cannot be read, and so must not pass: data: URLs, and runs of base64."""
    if "ata:" in text or "ATA:" in text:
        yield from ((*match.span(), DATA) for match in _DATA_URL.finditer(text))
    for match in _BASE64.finditer(text) if _MAY_BE_BASE64.search(text) else ():
        if _is_base64(run := match[0].rstrip("\r\n\t >")):
            yield match.start(), match.start() + len(run), DATA


def _is_base64(run: str) -> bool:
    """Whether it is as mixed as random letters are or, if it is short, spells some text."""
    if run.startswith("=?"):
        return True
    capitals, small = sum(map(str.isupper, run)), sum(map(str.islower, run))
    if len(run) >= _SURELY_DATA:
        return ("\n" in run and capitals > 0) or (capitals > len(run) / 4 and small > 0)
    with suppress(ValueError):
        text = base64.b64decode(run + "==").decode()
        return capitals > 1 and small > 1 and "".join(text.split()).isprintable()
    return False


def _spaces(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _without_markup(text: str) -> str:
    if "<" not in text and ">" not in text and "\x1b" not in text:
        return text
    return _MARKUP.sub(_blanked, text)


def _blanked(match: re.Match[str]) -> str:
    is_quoting = match.string[match.start() - 1 : match.start()] in ("", "\n") and match[0] != "<"
    if len(match[0]) == 1 and not is_quoting:
        return "‹" if match[0] == "<" else "›"
    is_block = re.match(r"</?(?:p|br|hr|div|li|t[dhr]|h\d)\b", match[0])
    return ("\u2029" if is_block else "").ljust(len(match[0]))


def _may_be_in_path(escape: re.Match[str]) -> bool:
    r"""Before a small letter "\n" may be a path's, as in C:\Users\nancy, or else a string's."""
    text, at = escape.string, escape.start()
    if not text[escape.end() : escape.end() + 1].islower():
        return False
    line = text[max(at - _LONGEST_STRING, 0) : at + 1].rpartition("\n")[2]
    return '"' not in line or bool(_PATH.search(line))


def _unescaped(match: re.Match[str]) -> str:
    if match["space"] and _may_be_in_path(match):
        return match[0]
    try:
        if match["high"] or match["code"]:
            return bytes.fromhex(match[0].replace("\\u", "")).decode("utf-16-be")
        if match["bytes"]:
            return bytes.fromhex(re.sub("[%=]", "", match[0])).decode()
    except ValueError:
        return match[0]
    return {"n": "\n", "r": " ", "t": "\t"}.get(match["space"]) or match["mark"] or ""
