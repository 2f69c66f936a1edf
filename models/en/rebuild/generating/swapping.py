"""Makes new labelled text from real text, by changing its names, its amounts or its case."""

import re

from models.en.rebuild.generating.grammar import Grammar
from models.en.rebuild.generating.marked import mark
from models.en.rebuild.generating.people import Person

_ENTITY = re.compile(r"«([A-Z_]+) ([^»]*)»")
_FULL_DATE = re.compile(r"(?:\d\d? [A-Z][a-z]+|[A-Z][a-z]+ \d\d?,?) \d{4}|\d+[-/]\d+[-/]\d+")
_CLOCK = re.compile(r"\d\d?(?::\d\d)* ?(?i:[ap]\.?m\.?)")
_SIGNED = re.compile(r"[A-Z]*[$£€][\d.,]+(?: [mb]illion)?")
_OTHER_NAME = {"ORG": "org", "GPE": "place"}
_SMALL_WORDS = "a an and as at but by for in of on or the to with"
_WORD = re.compile(rf"(?<![\w'’])(?!(?:{'|'.join(_SMALL_WORDS.split())})\b)[a-z]")


def with_other_values(text: str, grammar: Grammar) -> str:
    """A marked text with other people, dates and amounts, and some other places and organisations.

    A name changes in the same way throughout, and so does each part of a person's name.
    """
    random, chosen = grammar.random, {}
    people: dict[str, Person] = {}

    def person(name: str) -> str:
        first, *others = name.split()
        new = people.setdefault(others[-1] if others else first, grammar.people.draw())
        if others:
            chosen.setdefault(first, mark("PERSON", new.first))
            chosen.setdefault(others[-1], mark("PERSON", new.last))
        return mark("PERSON", new.full if others else random.choice([new.first, new.last]))

    def other(entity: re.Match[str]) -> str:
        kind, old = entity.groups()
        if old in chosen:
            return chosen[old]
        new = entity[0]
        if kind == "PERSON":
            new = person(old)
        elif kind in _OTHER_NAME and random.random() < 0.5:
            new = grammar.write(_OTHER_NAME[kind])
        elif kind == "MONEY" and _SIGNED.fullmatch(old):
            new = grammar.write("money")
        elif kind == "DATE" and _FULL_DATE.fullmatch(old):
            new = grammar.write("date")
        elif kind == "TIME" and _CLOCK.fullmatch(old):
            new = grammar.write("time")
        return chosen.setdefault(old, new)

    return _ENTITY.sub(other, text)


def as_headline(text: str) -> str:
    """A marked sentence In Title Case and with no stop, where a capital marks no name."""
    return _WORD.sub(lambda letter: letter[0].upper(), text.removesuffix("."))
