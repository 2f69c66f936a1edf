"""Finds the unit that a file's span offsets count, by which one fits its texts.

Python counts Unicode characters. A browser counts UTF-16 units, of which an emoji has two, and
may count CRLF as one.
"""

import re
from collections.abc import Iterable, Sequence

import regex

from chaintag.data.read.findings import Findings
from chaintag.data.read.record import Mark, MarkedText
from chaintag.data.terminal import quoted
from chaintag.data.text.conventions import UNSPACED

CHARACTERS, UTF16 = "characters", "UTF-16 units"
_CRLF = " with CRLF as one"
UTF16_WITHOUT_CR = UTF16 + _CRLF
UNITS = (CHARACTERS, UTF16, CHARACTERS + _CRLF, UTF16_WITHOUT_CR)

_WIDE = re.compile("[\U00010000-\U0010ffff]")
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED}--\p{{Variation_Selector}}]"
_INSIDE_WORD = regex.compile(rf"(?<={_LETTER}){_LETTER}", regex.V1)
# How much each fault of a span counts against a unit. People often select a space too many.
_SPACE_AT_EDGE, _CUT_WORD, _IMPOSSIBLE = 1, 2, 5


def file_unit(texts: Iterable[MarkedText], found: Findings, usual: str = CHARACTERS) -> str:
    """The unit that fits all the texts best, or of several the `usual` one.

    It reports each text that may well count another unit.
    """
    totals = dict.fromkeys((usual, *UNITS), 0)
    telling = []
    for marked in texts:
        text = marked.text
        if marked.unit is None and marked.marks and ("\r\n" in text or _WIDE.search(text)):
            moved = {unit: _moved(marked, unit) for unit in totals}
            misfits = {unit: sum(_misfit(m, text) for m in moved[unit]) for unit in totals}
            totals = {unit: totals[unit] + misfits[unit] for unit in totals}
            telling.append((marked, moved, misfits))
    best = min(totals, key=totals.__getitem__)
    for marked, moved, misfits in telling:
        if best != CHARACTERS and moved[best] != marked.marks:
            found.columns["offsets"] = best
        rivals = [
            unit
            for unit in totals
            if totals[unit] < totals[best] + _CUT_WORD or misfits[unit] + _CUT_WORD <= misfits[best]
        ]
        _report_rival(marked, best, {unit: moved[unit] for unit in rivals}, found)
    return best


def in_characters(marked: MarkedText, unit: str) -> MarkedText:
    """The text with offsets in characters. Spans that give their own text may overrule the unit."""
    text, unit = marked.text, marked.unit or unit
    for candidate in (unit, *UNITS) if all(mark.text for mark in marked.marks) else (unit,):
        marks = _moved(marked, candidate)
        if all(covers(mark, text) for mark in marks):
            return marked._replace(marks=marks, unit=CHARACTERS)
    pairs = zip(marked.marks, _moved(marked, unit), strict=True)
    given, fault = next(pair for pair in pairs if not covers(pair[1], text))
    where = f"the {given.type} span at {given.start}-{given.end}"
    where += f" in record {quoted(marked.whole.id)}" if marked.whole.id else ""
    if not 0 <= fault.start <= fault.end <= len(text):
        size = len(positions(text, unit)) - 1
        raise marked.source.error(fault.line, f"{where} is not within the text's {size} {unit}")
    raise marked.source.error(
        fault.line,
        f"{where} should be {quoted(fault.text or '')}, but the text there is "
        f"{_excerpt(fault, text)}. Was the text changed after it was labelled?",
    )


def positions(text: str, unit: str) -> Sequence[int]:
    """The index in the text of each offset in this unit, up to and including its end."""
    places: Sequence[int] = range(len(text) + 1)
    if unit.endswith(_CRLF) and "\r\n" in text:
        places = [at for at in places if text[at - 1 : at + 1] != "\r\n"]
    if unit.startswith(UTF16) and (wide := {match.start() for match in _WIDE.finditer(text)}):
        places = sorted([*places, *wide])
    return places


def is_inside_word(text: str, at: int) -> bool:
    """Whether this index parts two letters or digits of a script that is written with spaces."""
    return _INSIDE_WORD.match(text, at) is not None


def covers(mark: Mark, text: str) -> bool:
    """Whether the span lies within the text, and on the words that it says it does."""

    def bare(words: str) -> str:
        # PubTator's corpora have spaces in the text where a mention has quotation marks.
        return "".join(words.replace("\\n", " ").replace('"', " ").split())

    within = 0 <= mark.start <= mark.end <= len(text)
    return within and (not mark.text or bare(mark.text) == bare(text[mark.start : mark.end]))


def _moved(marked: MarkedText, unit: str) -> list[Mark]:
    """The marks with offsets in characters. Those outside the text end at -1."""
    places = positions(marked.text, unit)
    return [
        Mark(places[mark.start], places[mark.end], *mark[2:])
        if 0 <= mark.start <= mark.end < len(places)
        else mark._replace(end=-1)
        for mark in marked.marks
    ]


def _misfit(mark: Mark, text: str) -> int:
    if not covers(mark, text) or (bare := mark.trimmed(text)).start == bare.end:
        return _IMPOSSIBLE
    spaces = (bare.start != mark.start) + (bare.end != mark.end)
    return _SPACE_AT_EDGE * spaces + _CUT_WORD * sum(is_inside_word(text, at) for at in bare[:2])


def _report_rival(
    marked: MarkedText, unit: str, rivals: dict[str, list[Mark]], found: Findings
) -> None:
    """Reports the first span that another unit, which also fits, would put elsewhere."""
    text, marks = marked.text, _moved(marked, unit)
    for rival, others in rivals.items():
        if rival == unit or not all(covers(mark, text) for mark in (*marks, *others)):
            continue
        for mark, other in zip(marks, others, strict=True):
            if mark.trimmed(text) != other.trimmed(text):
                message = (
                    f"the offsets are ambiguous. They were read as {unit}, so the {mark.type} "
                    f"span is {_excerpt(mark, text)}; as {rival} it is {_excerpt(other, text)}"
                )
                found.report(marked.source, mark.line, "offsets", message)
                return


def _excerpt(mark: Mark, text: str) -> str:
    return quoted(text[mark.start : min(mark.end, mark.start + 61)])
