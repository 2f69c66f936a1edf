"""What a token pattern may ask of a word by itself, with the meanings that spaCy's English has."""

import re
import unicodedata
from collections.abc import Callable
from itertools import groupby

_ONES = "zero one two three four five six seven eight nine ten eleven twelve"
_TEENS = "thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_POWERS = "hundred thousand million billion trillion quadrillion quintillion"
_IRREGULAR_ORDINALS = "first second third fifth eighth ninth twelfth"
_NUMBER_WORDS = {
    *f"{_ONES} {_TEENS} {_TENS} {_POWERS} {_IRREGULAR_ORDINALS}".split(),
    *(f"{word}th" for word in f"four six seven ten eleven {_TEENS} {_POWERS}".split()),
    *(f"{word[:-1]}ieth" for word in _TENS.split()),
}
_NUMBER = re.compile(r"\d++(?:/\d++|st|nd|rd|th)?")
_EMAIL = re.compile(r"[\w.+-]++@[\w-]++\.[\w.-]++")
_URL = re.compile(r"https?://|www\..|[\w-]++(?:\.[\w-]++)*?\.[a-z]{2,6}+(?:[/:?]|$)")
_LONGEST_RUN = 4


def _shape(word: str) -> str:
    """Letters and digits by class, with long runs cut short: McDonald's is XxXxxxx'x."""
    classes = (
        ("X" if c.isupper() else "x") if c.isalpha() else "d" if c.isdigit() else c for c in word
    )
    return "".join("".join(run)[:_LONGEST_RUN] for _, run in groupby(classes))


def _is_like_number(word: str) -> bool:
    bare = word[word.startswith(("+", "-", "±", "~")) :].replace(",", "").replace(".", "").lower()
    return bare.isdigit() or bare in _NUMBER_WORDS or bool(_NUMBER.fullmatch(bare))


def _has_category(category: str) -> Callable[[str], bool]:
    return lambda word: all(unicodedata.category(c).startswith(category) for c in word)


FLAGS: dict[str, Callable[[str], bool]] = {
    "IS_ALPHA": str.isalpha,
    "IS_ASCII": str.isascii,
    "IS_DIGIT": str.isdigit,
    "IS_LOWER": str.islower,
    "IS_UPPER": str.isupper,
    "IS_TITLE": str.istitle,
    "IS_SPACE": str.isspace,
    "IS_PUNCT": _has_category("P"),
    "IS_CURRENCY": _has_category("Sc"),
    "IS_BRACKET": {*"()[]{}<>"}.__contains__,
    "IS_QUOTE": {*"\"'`«»‘’‚‛“”„‟‹›❮❯", "''", "``"}.__contains__,
    "IS_LEFT_PUNCT": {*"([{<\"'«‘‚‛“„‟‹❮", "``"}.__contains__,
    "IS_RIGHT_PUNCT": {*")]}>\"'»’”›❯", "''"}.__contains__,
    "LIKE_NUM": _is_like_number,
    "LIKE_EMAIL": lambda word: bool(_EMAIL.match(word)),
    "LIKE_URL": lambda word: bool(_URL.match(word)),
}
WORD_ATTRIBUTES: dict[str, Callable[[str], str | int]] = {
    "ORTH": str,
    "TEXT": str,
    "LOWER": str.lower,
    "SHAPE": _shape,
    "PREFIX": lambda word: word[:1],
    "SUFFIX": lambda word: word[-3:],
    "LENGTH": len,
    **FLAGS,
}
