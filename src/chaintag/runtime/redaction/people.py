"""People that the layout shows, which a model of prose can miss: a label's value, or a speaker."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

import regex

from chaintag.runtime.identifiers.labels import Value, labelled_values, meaning_of
from chaintag.runtime.redaction.words import NO_NAMES, PARTICLES

_PERSON = re.compile(r"(?i)per|pers|person|persons|people|name|(?:first|last|full)_?name|patient")
_WORD = r"\p{Lu}[\p{L}\p{M}]*+(?:['-]\p{L}++)*+(?:(?<=\b.)\.)?"
_NAME = rf"{_WORD}(?: (?:(?:{'|'.join(PARTICLES)}) ){{0,2}}{_WORD}){{0,3}}"
_NAME_AT = regex.compile(rf"{_NAME}(?:'?(?:, ?|/| & | and |; '?){_NAME}(?![\w ]*[:\d])){{0,8}}")
_ANY_CASE = regex.compile(r"\p{L}[\p{L}\p{M}'.-]*+(?:,? \p{L}[\p{L}\p{M}'.-]*+){0,5}")
_TITLES = "Mr Mrs Ms Miss Mx Dr Prof Professor Doctor Nurse Sir Dame Rev MR MRS DR"
_INTRODUCED = regex.compile(
    rf"\b(?:{'|'.join(_TITLES.split())})\.?[ \n]{{1,2}}({_NAME})"
    rf"|\b(?i:my name is|my name's|(?:first|last|maiden|her|his) name (?:is|was))"
    rf" ({_NAME})"
    rf"|(?m:^) *+(?:Dear|Hi|Hello|Hey) ({_NAME})(?= ?[,!:\n])"
    r"|(?m:^) *+(?i:thanks|thank you|(?:kind |best |warm )?regards|best|cheers|sincerely)"
    rf"[,!.]?\s{{1,4}}({_NAME}) *+(?m:$)"
)
# A search for words that starts with their letters, and not with a boundary, is much quicker.
_MAY_BE_TITLE = re.compile(rf"(?:{'|'.join(_TITLES.split())})[. \n]")
_MAY_INTRODUCE = re.compile(
    r"name(?:'s| is| was)|dear |hi |hello |hey |thank|regards|best|cheers|sincerely"
)
_BEFORE_EMAIL = regex.compile(
    rf"(?<![\p{{L}}\p{{M}}-])(?<!\p{{L}}')({_NAME}(?:, {_NAME})?)[\"']? ?‹(?=[^\s›@]{{1,64}}@)"
)
_STAMP = r"[\[(]?\d[\d/.,: -]{2,24}+(?:[AaPp][Mm])?[\])]?[ -]{0,3}+"
_SPEAKER = regex.compile(
    rf"(?m)^ *+(?P<stamp>{_STAMP})?(?:‹[@+]?(?P<nick>\p{{L}}[\w .|^`-]{{1,30}}+)› "
    rf"|(?P<name>{_NAME}|\p{{Ll}}[\w.]{{2,20}}+)(?: [\[(][\d:APMapm ]++[\])])?: )"
)
_FEWEST_TURNS = 2


@lru_cache(maxsize=256)
def is_person(kind: str) -> bool:
    """Whether a model's or a pattern's type is that of people."""
    return bool(_PERSON.fullmatch(kind))


def is_whole_name(text: str, field: str) -> bool:
    """Whether a cell is one name, by its look and its column's title."""
    whole = 0, len(text)
    return bool(meaning_of(field)) and whole in people(text, labelled_values(text, [field]))


def people(text: str, values: Sequence[Value]) -> Iterator[tuple[int, int]]:
    """The characters of each name. They may overlap."""
    for start, end in _candidates(text, values):
        words = list(re.finditer(r"[^\s,/&']+", text[start:end]))
        while words and _is_no_name(words[0][0]):
            del words[0]
        count = next((n for n, word in enumerate(words) if _is_no_name(word[0])), len(words))
        if count and words[count - 1].end() - words[0].start() > 1:
            yield start + words[0].start(), start + words[count - 1].end()


def _candidates(text: str, values: Sequence[Value]) -> Iterator[tuple[int, int]]:
    for value in values:
        if value.meaning in ("PERSON", "MAYBE_PERSON", "ACCOUNT"):
            yield from _labelled(text, value)
    if _MAY_BE_TITLE.search(text) or _MAY_INTRODUCE.search(text.lower()):
        yield from (match.span(match.lastindex or 0) for match in _INTRODUCED.finditer(text))
    if "‹" in text and "@" in text:
        yield from (match.span(1) for match in _BEFORE_EMAIL.finditer(text))
    if ": " in text or "› " in text:
        yield from _speakers(text)


def _labelled(text: str, value: Value) -> Iterator[tuple[int, int]]:
    start, end, meaning, is_whole = value
    is_sure, words = meaning == "PERSON", text[start:end].split()
    is_short = len(words) <= 3 and not any(map(_is_no_name, words))
    has_capital_or_space = not text[start:end].islower() or len(words) > 1
    if (
        is_short
        and (is_sure or (is_whole and has_capital_or_space))
        and _ANY_CASE.fullmatch(text, start, end)
    ):
        yield start, end
    elif name := _NAME_AT.match(text, start, end if is_whole else start + 200):
        # "Patient: Complains of pain" has a capital too.
        goes_on = " " not in name[0] and re.match(r" [a-z]|'", text[name.end() : end])
        if is_sure or not goes_on:
            for each in re.finditer(r"[^/;]+", re.sub(" & | and ", _slashes, name[0])):
                yield start + each.start(), start + each.end()


def _speakers(text: str) -> Iterator[tuple[int, int]]:
    """Who speaks in a chat: after a time, in angle brackets, or several times before a colon."""
    turns = [
        turn
        for turn in _SPEAKER.finditer(text)
        if not meaning_of(name := turn["name"] or "") and (turn["stamp"] or not name[:1].islower())
    ]
    counts = Counter(turn["name"] for turn in turns)
    # A form repeats its labels too, but has more of them than a dialogue has speakers.
    is_dialogue = 1 < len(counts) <= 4
    for turn in turns:
        if turn["nick"]:
            yield turn.span("nick")
        elif turn["stamp"] or (is_dialogue and counts[turn["name"]] >= _FEWEST_TURNS):
            yield turn.span("name")


def _slashes(match: re.Match[str]) -> str:
    return "/" * len(match[0])


def _is_no_name(word: str) -> bool:
    word = word.lower().rstrip(".")
    return len(word) > 1 and word in NO_NAMES
