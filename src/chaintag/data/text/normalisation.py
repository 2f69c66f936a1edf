"""Normalisation: the text that the tokeniser cuts, and the words that a model sees.

Both come from the same steps, so a token of a raw text becomes the same word as it would in a list.
The text keeps double quotes and dashes, which show where tokens and sentences end.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Sequence

import numpy as np
import regex

from chaintag.data.text.conventions import UNSPACED
from chaintag.data.text.layout import BROKEN_WORD, sparing_nicknames
from chaintag.data.text.markup import MARKUP, rendered, unwrapped
from chaintag.kernels.strings import rows_beyond

Pairs = list[tuple[int, int]]


def characters_in(ranges: str) -> str:
    """The characters of some code points, written as in "00AD 200B-200F"."""
    bounds = ([int(code, 16) for code in part.split("-")] for part in ranges.split())
    return "".join(chr(code) for pair in bounds for code in range(pair[0], pair[-1] + 1))


def any_of(characters: str) -> str:
    """A pattern for at least these. Past U+FFFF it has one range, since `re` tries each in turn."""
    ranges: list[list[int]] = []
    for code in sorted(set(map(ord, characters))):
        if ranges and (ranges[-1][1] == code - 1 or ranges[-1][1] > 0xFFFF):
            ranges[-1][1] = code
        else:
            ranges.append([code, code])
    return "[" + "".join(f"{re.escape(chr(a))}-{re.escape(chr(b))}" for a, b in ranges) + "]"


_JOINERS, _ZERO_WIDTH_SPACE = "\u200c\u200d", "\u200b"
# What changes before a text is cut.
_IN_TEXT = {
    **dict.fromkeys(characters_in("00AD 061C 200B-200F 202A-202E 2060-206F FEFF FFF0-FFFB"), ""),
    **dict.fromkeys(characters_in("0000-0008 000E-001F 007F-0084 0086-00A0 1680 2000-200A"), " "),
    **dict.fromkeys(characters_in("202F 205F 3000 3164 FFA0"), " "),
    **dict.fromkeys(characters_in("000B 000D 0085 2028"), "\n"),
    "\f": "\u2029",
    **dict.fromkeys(characters_in("2010-2012 2212 FE63"), "-"),
    **dict.fromkeys("‘’‚‛ʼ´′", "'"),
}
# Ligatures, Arabic presentation forms, and full-width, half-width and mathematical letters.
_COMPATIBLE = characters_in(
    "0132-0133 01C4-01CC 01F1-01F3 FB00-FDF9 FE70-FEFC FF10-FF19 FF21-FF3A FF41-FF5A FF66-FF9F "
    "1D400-1D7FF"
)
# What changes besides in a word. The invisible ones here extend a character, as in an emoji.
_IN_WORDS = {
    **{c: plain for c in _COMPATIBLE if " " not in (plain := unicodedata.normalize("NFKC", c))},
    **dict.fromkeys(characters_in("034F 115F-1160 17B4-17B5 FE00-FE0F E0000-E01EF"), ""),
    **dict.fromkeys("“”„‟«»‹›″＂", '"'),
    **{"＇": "'", "－": "-", "–": "-", "—": "--", "―": "--", "…": "..."},
}
_WORD_TABLE = str.maketrans(_IN_WORDS)
# The word for a token with nothing visible in it, which still needs its tag.
_NOTHING_VISIBLE = "\ufffd"

_CHANGED_IN_TEXT = re.compile(any_of("".join(_IN_TEXT)))
_CHANGED_IN_WORDS = re.compile(any_of("".join([*_IN_TEXT, *_IN_WORDS, "<&"])))
# No character below the combining marks, which start at U+0300, composes with one before it.
_IS_PLAIN = np.array([c != "\n" and not _CHANGED_IN_WORDS.match(c) for c in map(chr, range(0x300))])
# At most 30 marks are composed at once, as in Unicode's stream-safe text: sorting is quadratic.
_COMPOSABLE = regex.compile(r"(?s).[\p{M}\u1160-\u11ff]{1,30}+|[^\x00-\x7f]")
_UNSPACED = regex.compile(UNSPACED)
# The scripts in which a joiner changes how a word is written: Arabic to Sinhala, and so on.
_JOINING = ((0x600, 0xDFF), (0xF00, 0x109F), (0x1780, 0x18AF), (0xFB50, 0xFDFF), (0xFE70, 0xFEFC))
_EMOJI = ((0x2190, 0x2BFF), (0xFE0F, 0xFE0F), (0x1F000, 0x1FAFF))


class WithoutMarkup:
    """A text with its HTML rendered, and the way back to the source's offsets."""

    def __init__(self, source: str, *, reads_layout: bool = False) -> None:
        self.text = unwrapped(source) if "<" in source else source
        # For each step that shortened the text: where, and by how many characters up to there.
        self._removals: list[tuple[list[int], list[int]]] = []
        if "<" in source or "&" in source:
            self._rewrite(MARKUP, sparing_nicknames(source) if reads_layout else rendered)

    def in_source(self, offsets: Pairs) -> Pairs:
        """Offsets into the source. A token takes in what was removed inside it, not around it.

        It changes the list, since a long text's offsets are most of its memory.
        """
        for places, removed in reversed(self._removals):
            for token, (start, end) in enumerate(offsets):
                offsets[token] = (
                    start + removed[bisect_right(places, 2 * start + 1)],
                    end + removed[bisect_right(places, 2 * end)],
                )
        return offsets

    def _rewrite(
        self,
        pattern: "re.Pattern[str] | regex.Pattern[str]",
        replacement: Callable[[re.Match[str]], str],
    ) -> None:
        """Replaces each match with something no longer.

        A place is twice an offset into the new text, plus one where nothing is left of the match,
        so that a token which ends there does not take it in.
        """
        places, removed = [], [0]

        def replace(match: re.Match[str]) -> str:
            new = replacement(match)
            if lost := len(match[0]) - len(new):
                removed.append(removed[-1] + lost)
                places.append(2 * (match.end() - removed[-1]) + (not new))
            return new

        self.text = pattern.sub(replace, self.text)  # type: ignore[arg-type]
        if places:
            self._removals.append((places, removed))


class PlainText(WithoutMarkup):
    """A text without markup and invisible characters, and with its accents composed.

    Its only white space is U+0020, tabs, line feeds and U+2029. With `reads_layout`, a word that
    is hyphenated over a line is whole again.
    """

    def __init__(self, source: str, *, reads_layout: bool = False) -> None:
        super().__init__(source, reads_layout=reads_layout)
        if reads_layout and "\n" in self.text:
            self._rewrite(BROKEN_WORD, lambda _: "")
        if "\r" in self.text:
            self.text = self.text.replace("\r\n", " \n")
        if _CHANGED_IN_TEXT.search(self.text):
            self._rewrite(_CHANGED_IN_TEXT, _plain_character)
        if not (self.text.isascii() or unicodedata.is_normalized("NFC", self.text)):
            self._rewrite(_COMPOSABLE, lambda match: min(_composed(match), match[0], key=len))


def normalised(tokens: Sequence[str]) -> Sequence[str]:
    """A word for each token. If none changes, these are mostly the very same tokens."""
    if _is_normal("".join(tokens)):
        return tokens
    return tuple([token if _is_normal(token) else _word(token) for token in tokens])


def may_change(sentences: Sequence[Sequence[str]]) -> list[int]:
    """The numbers of the sentences that `normalised` might change, or that have a line feed."""
    return rows_beyond(sentences, _IS_PLAIN)


def plain_tokens(tokens: Sequence[str]) -> Sequence[str]:
    """The tokens as the tokeniser would meet them in a text."""
    if _is_normal("".join(tokens)):
        return tokens
    return [token if _is_normal(token) else PlainText(token).text or token for token in tokens]


def _is_normal(text: str) -> bool:
    if text.isascii() and text.isprintable():
        return "&" not in text and "<" not in text
    return not _CHANGED_IN_WORDS.search(text) and unicodedata.is_normalized("NFC", text)


def _word(token: str) -> str:
    word = PlainText(token).text.translate(_WORD_TABLE)
    if not unicodedata.is_normalized("NFC", word):
        word = _COMPOSABLE.sub(_composed, word)
    if word := word.strip():
        return word
    # A token such as "<p>" is a word of its own, or the caller would not have made it a token.
    return token if MARKUP.fullmatch(token) and token[0] == "<" else _NOTHING_VISIBLE


def _composed(match: "re.Match[str] | regex.Match[str]") -> str:
    return unicodedata.normalize("NFC", match[0])


def _plain_character(match: re.Match[str]) -> str:
    character, text, at = match[0], match.string, match.start()
    if character in _JOINERS and _joins(text[at - 1 : at], text[at + 1 : at + 2]):
        return character
    if character == _ZERO_WIDTH_SPACE and _UNSPACED.match(text[at - 1 : at]):
        return " "  # In Thai and Khmer it marks the end of a word.
    return _IN_TEXT[character]


def _joins(before: str, after: str) -> bool:
    """Whether a joiner between these characters has a meaning."""
    if _is_in(_JOINING, before):
        return _is_in(_JOINING, after) or unicodedata.category(before) == "Mn"
    return _is_in(_EMOJI, before) and _is_in(_EMOJI, after)


def _is_in(ranges: Sequence[tuple[int, int]], character: str) -> bool:
    return bool(character) and any(first <= ord(character) <= last for first, last in ranges)
