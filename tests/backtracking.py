"""A backtracking matcher that counts its steps, which neither `re` nor `regex` reports.

It has none of their shortcuts, so a pattern that is linear here does not depend on one.
"""

import random
from re import _constants as op
from re import _parser

import regex

# One character of each kind that a pattern here tells apart.
ALPHABET = [*map(chr, range(128)), *"é…。«»中\u0301\u202e\u2029\U0001f1e9"]
# What matches one character: a set, with any sets inside it, an escape or a dot.
_CHARACTER_CLASS = r"(\[\^?\]?(?:\\.|{}[^\]])*+\])|\\p\{{\w+\}}|\\(?:x..|u.{{4}}|[^bBAZ1-9])|\."
_PRIVATE_USE = 0xF0000
_MOST_STEPS = 100_000


class TooManyStepsError(Exception):
    pass


class Matcher:
    def __init__(self, pattern):
        source = pattern.pattern
        source = source.decode() if isinstance(source, bytes) else source
        flags = pattern.flags & (regex.I | regex.S)
        nests = isinstance(pattern, regex.Pattern) and pattern.flags & regex.V1
        self.classes = {}
        self.groups = {}  # A backreference counts as another match of its group.

        # Each class becomes one private character, so that the parser of `re` can read the rest.
        def stand_in(match):
            test = regex.compile(match[0], flags | nests).fullmatch
            self.classes[code := _PRIVATE_USE + len(self.classes)] = [*filter(test, ALPHABET)]
            return chr(code)

        classes = _CHARACTER_CLASS.format("(?1)|" if nests else "")
        self.tree = _parser.parse(regex.sub(classes, stand_in, source.replace(r"\X", r".\p{M}*+")))

    def steps(self, method, text):
        """How many steps `match`, `fullmatch`, or else a search for every match takes."""
        self.text, self.count, at = text, 0, 0
        if method in ("match", "fullmatch"):
            any(method == "match" or end == len(text) for end in self._ends(self.tree, 0))
            return self.count
        while at < len(text):
            at = max(at + 1, next(self._ends(self.tree, at), 0))
        return self.count

    def example(self, rng, items=None):
        """A random text that nearly matches: what a lookaround tests for may be in it or not."""
        parts = []
        for kind, value in self.tree if items is None else items:
            if kind in (op.LITERAL, op.IN):
                parts.append(rng.choice(self._characters(kind, value)))
            elif kind is op.BRANCH:
                parts.append(self.example(rng, rng.choice(value[1])))
            elif kind in (op.SUBPATTERN, op.GROUPREF):
                parts.append(self.example(rng, self._group(kind, value)))
            elif kind is op.ATOMIC_GROUP:
                parts.append(self.example(rng, value))
            elif kind in (op.ASSERT, op.ASSERT_NOT):
                parts.append(self.example(rng, value[1]) * rng.randint(0, 1))
            elif kind is not op.AT:
                least, most, body = value
                times = rng.randint(least, min(most, least + 2))
                parts += [self.example(rng, body) for _ in range(times)]
        return "".join(parts)

    def _group(self, kind, value):
        if kind is op.GROUPREF:
            return self.groups[value]
        self.groups[value[0]] = value[-1]
        return value[-1]

    def _characters(self, kind, value):
        codes = [value] if kind is op.LITERAL else [code for _, code in value]
        return [character for code in codes for character in self.classes.get(code, chr(code))]

    def _ends(self, items, at, first=0):
        """Where a sequence can end, in the order in which an engine tries."""
        if first == len(items):
            yield at
            return
        for end in self._ends_of_one(*items[first], at):
            yield from self._ends(items, end, first + 1)

    def _ends_of_one(self, kind, value, at):
        self.count += 1
        if self.count > _MOST_STEPS:
            raise TooManyStepsError
        if kind in (op.LITERAL, op.IN):
            return [at + 1] * (self.text[at : at + 1] in self._characters(kind, value))
        if kind is op.BRANCH:
            return (end for branch in value[1] for end in self._ends(branch, at))
        if kind in (op.SUBPATTERN, op.GROUPREF):
            return self._ends(self._group(kind, value), at)
        if kind is op.ATOMIC_GROUP:
            return _first(self._ends(value, at))
        if kind is op.AT:
            sides = self.text[at - 1 : at].isalnum(), self.text[at : at + 1].isalnum()
            if value is op.AT_BOUNDARY:
                return [at] * (sides[0] != sides[1])
            return [at] * (at == (len(self.text) if "END" in value.name else 0))
        if kind in (op.ASSERT, op.ASSERT_NOT):
            start = at if value[0] > 0 else at - value[1].getwidth()[0]
            found = start >= 0 and bool(_first(self._ends(value[1], start)))
            return [at] * (found == (kind is op.ASSERT))
        assert kind in (op.MAX_REPEAT, op.MIN_REPEAT, op.POSSESSIVE_REPEAT), kind
        least, most, body = value
        # A bounded repeat is made short, or it would look unbounded on texts as short as these.
        most = most if most is op.MAXREPEAT else min(most, least + 3)
        ends = self._repeat(body, at, least, most, lazy=kind is op.MIN_REPEAT)
        return _first(ends) if kind is op.POSSESSIVE_REPEAT else ends

    def _repeat(self, body, at, least, most, *, lazy):
        if lazy and least <= 0:
            yield at
        for end in self._ends(body, at) if most else ():
            if end > at or least > 0:
                yield from self._repeat(body, end, least - 1, most - 1, lazy=lazy)
        if not lazy and least <= 0:
            yield at


def _first(ends):
    end = next(ends, None)
    return [] if end is None else [end]


def superlinear_input(pattern, method, trials=400):
    """A (head, unit, tail) on which the steps grow faster than the copies of the unit, or None."""
    matcher, rng = Matcher(pattern), random.Random(0)

    def curves_up(head, unit, tail, n):
        """The second difference is 0 for linear work, and at least n^2 for quadratic work."""
        a, b, c = (matcher.steps(method, head + unit * k * n + tail) for k in (1, 2, 3))
        return a - 2 * b + c >= n * n

    for _ in range(trials):
        text = matcher.example(rng)
        start = rng.randint(0, max(len(text) - 1, 0))
        end = start + rng.choice((1, 1, 1, 2, 3, 5))
        tail = rng.choice((text[end:], "")) + rng.choice(("", "\0", "\n", rng.choice(ALPHABET)))
        case = text[:start], text[start:end], tail
        try:
            if curves_up(*case, 4) and curves_up(*case, 24):
                return case
        except TooManyStepsError:
            return case
    return None
