"""Expands the rules in the `.txt` files of this folder into marked text.

A line "== name" starts a rule, and each line after it is one way to write it. In a line:

    {name}         another rule, or one of `Grammar.values`
    {name1}        the same, but it stays the same throughout the document
    {1-12}         a number. With a leading zero, as in {01-12}, it is padded
    {name*2-5}     from two to five of them, end to end
    {name:upper}   in capitals, or `lower` or `title`
    ⟦a¦b¦⟧         one of these, which may be nothing
    «TYPE text»    an entity
    \\n and \\t      a line's end and a tab
"""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from random import Random
from string import ascii_lowercase, ascii_uppercase, digits

from models.en.rebuild.generating.addresses import Addresses
from models.en.rebuild.generating.marked import mark, recased
from models.en.rebuild.generating.people import People, Person

_CHOICE = re.compile("⟦([^⟦⟧]*)⟧")
_SLOT = re.compile(r"\{(?:(\d+)-(\d+)|([a-z_]+)(\d)?(?:\*(\d+)-(\d+))?(?::([a-z]+))?)\}")
_OF_A_PERSON: dict[str, Callable[[Person], str]] = {
    "person": lambda person: mark("PERSON", person.full),
    "first": lambda person: mark("PERSON", person.first),
    "last": lambda person: mark("PERSON", person.last),
    "bare_first": lambda person: person.first,
    "bare_last": lambda person: person.last,
    "user_first": lambda person: person.user[0],
    "user_last": lambda person: person.user[1],
}


class Grammar:
    """Writes documents. `lists` are further rules, of names and sentences from the corpus.

    They are taken as they stand. It needs `known_person`, of two words each, and `known_place`.
    """

    def __init__(self, lists: Mapping[str, Sequence[str]], random: Random) -> None:
        self.random, self._lists, self._rules = random, lists, _read_rules()
        pairs = [name.partition(" ")[::2] for name in lists["known_person"]]
        self.people, addresses = People(pairs, random), Addresses(lists["known_place"], random)
        self.values: dict[str, Callable[[], str]] = {
            "foreign_street": addresses.street,
            "foreign_parts": addresses.whole,
            "address": lambda: self._address([", "] * 7 + [" "]),
            "address_lines": lambda: self._address(["\n", "\n", "\n", ",\n"]),
            "digit": lambda: random.choice(digits),
            "capital": lambda: random.choice(ascii_uppercase),
            "letter": lambda: random.choice(ascii_lowercase),
        }
        self._kept: dict[str, str] = {}
        self._cast: dict[str, Person] = {}

    def write(self, rule: str) -> str:
        """A new document."""
        self._kept, self._cast = {}, {}
        return self._expand(rule)

    def _expand(self, rule: str) -> str:
        if rule in self._lists:
            return self.random.choice(self._lists[rule])
        if rule in self.values:
            return self.values[rule]()
        if rule in _OF_A_PERSON:
            return _OF_A_PERSON[rule](self.people.draw())
        line, count = self.random.choice(self._rules[rule]), 1
        while count:
            line, count = _CHOICE.subn(lambda m: self.random.choice(m[1].split("¦")), line)
        return _SLOT.sub(self._fill, line)

    def _fill(self, slot: re.Match[str]) -> str:
        least, most, rule, number, fewest, many, case = slot.groups()
        if least:
            return str(self.random.randint(int(least), int(most))).zfill(len(least))
        if number and rule in _OF_A_PERSON:
            if number not in self._cast:
                self._cast[number] = self.people.draw()
            text = _OF_A_PERSON[rule](self._cast[number])
        elif number:
            if rule + number not in self._kept:
                self._kept[rule + number] = self._expand(rule)
            text = self._kept[rule + number]
        else:
            times = self.random.randint(int(fewest), int(many)) if many else 1
            text = "".join(self._expand(rule) for _ in range(times))
        if case == "title":
            return text.title()
        return recased(text, upper=case == "upper") if case else text

    def _address(self, separators: Sequence[str]) -> str:
        first, *others = self._expand("address_parts").split("|")
        usual = self.random.choice(separators)
        rest = (
            (", " if number and self.random.random() < 0.3 else usual) + part
            for number, part in enumerate(others)
        )
        return mark("ADDRESS", first + "".join(rest))


def _read_rules() -> dict[str, list[str]]:
    rules: dict[str, list[str]] = {}
    for file in sorted(Path(__file__).parent.glob("*.txt")):
        for block in re.split(r"^== ", file.read_text("utf-8"), flags=re.MULTILINE)[1:]:
            name, *lines = filter(None, block.split("\n"))
            rules[name] = [line.replace("\\n", "\n").replace("\\t", "\t") for line in lines]
    return rules
