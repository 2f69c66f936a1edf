"""spaCy's token patterns: how one is read, and every way in which it matches a row of tokens."""

import json
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from chaintag.data.terminal import quoted
from chaintag.data.text.normalisation import plain_tokens
from chaintag.errors import ChaintagError
from chaintag.runtime.patterns.expressions import Expression
from chaintag.runtime.patterns.word_attributes import FLAGS, WORD_ATTRIBUTES

# Of a match. The limit keeps the time linear, since "+" alone matches every part of a run.
MOST_TOKENS = 100
# The attributes that a model gives, and the names that their layers may have.
LAYER_ATTRIBUTES = {"POS": ("upos", "pos"), "TAG": ("xpos", "tag"), "LEMMA": ("lemma", "lemmas")}
SENTENCE_START = "IS_SENT_START"
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
# The least and the most tokens that each operator takes. None is for any number.
_OPERATORS = {"1": (1, 1), "!": (1, 1), "?": (0, 1), "+": (1, None), "*": (0, None)}
_COUNTS = re.compile(r"\{(\d{0,3})(,?)(\d{0,3})\}")

Condition = tuple[str, Callable[[Any], bool]]  # an attribute, and what its value must satisfy
Values = Callable[[str], Sequence[Any]]  # each token's value of an attribute


class PatternStep(NamedTuple):
    """One token of a pattern. It meets all its conditions or, if it is negated, not all."""

    conditions: tuple[Condition, ...]
    is_negated: bool
    least: int
    most: int | None

    def fits(self, values: Values, size: int) -> list[bool]:
        fits = [True] * size
        for attribute, test in self.conditions:
            own = values(attribute)
            accepted = set(filter(test, set(own)))
            fits = [fit and value in accepted for fit, value in zip(fits, own, strict=True)]
        return [not fit for fit in fits] if self.is_negated else fits


class TokenPattern(NamedTuple):
    """A row of steps. If there are `anchors`, each match has one of those words in lower case."""

    type: str
    steps: tuple[PatternStep, ...]
    anchors: frozenset[str]

    @property
    def attributes(self) -> set[str]:
        return {attribute for step in self.steps for attribute, _ in step.conditions}

    def matches(self, values: Values, size: int) -> Iterator[tuple[int, Iterator[int]]]:
        """Each token at which it matches, with the ends of those matches, the longest first.

        Bit n of lengths[t] says that the steps so far, counted from the last, match the n tokens
        from t on. A step that takes token t has lengths[t] = after[t + 1] << 1.
        """
        lengths, limit = [1] * (size + 1), (2 << MOST_TOKENS) - 1
        for step in reversed(self.steps):
            fits = step.fits(values, size)
            if step.most is None:
                for t in reversed(range(size)):
                    if fits[t]:
                        lengths[t] |= lengths[t + 1] << 1 & limit
            for count in range(step.least if step.most is None else step.most, 0, -1):
                pairs = zip(fits, lengths[1:], strict=True)
                taken = [*(after << 1 & limit if fit else 0 for fit, after in pairs), 0]
                lengths = taken if count <= step.least else list(map(operator.or_, taken, lengths))
            if not any(lengths):
                return
        yield from ((t, _ends(t, bits)) for t, bits in enumerate(lengths) if bits > 1)


def _ends(start: int, lengths: int) -> Iterator[int]:
    while lengths > 1:
        longest = lengths.bit_length() - 1
        yield start + longest
        lengths ^= 1 << longest


def token_pattern(kind: str, tokens: Sequence[Any], place: str) -> TokenPattern:
    """The pattern of spaCy's list of tokens. `place` is where it stands, for errors."""
    if not 0 < len(tokens) <= MOST_TOKENS:
        raise ChaintagError(f"{place}: a pattern must have from 1 to {MOST_TOKENS} tokens")
    steps, anchors = [], []
    for token in tokens:
        try:
            if not isinstance(token, dict):
                raise ValueError('expected attributes, as in {"LOWER": "acme"}')
            wanted = {attribute.upper(): value for attribute, value in token.items()}
            op = wanted.pop("OP", "1")
            conditions = [c for each in wanted.items() for c in _conditions(*each, place)]
            steps.append(step := PatternStep(tuple(conditions), op == "!", *_counts(op)))
        except ValueError as error:
            cause = f"{error}, in the token {quoted(json.dumps(token))}"
            raise ChaintagError(f"{place}: {cause}") from None
        if step.least and not step.is_negated and (words := _named_words(wanted)):
            anchors.append(words)
    return TokenPattern(kind, tuple(steps), min(anchors, key=len, default=frozenset()))


def _counts(op: object) -> tuple[int, int | None]:
    if isinstance(op, str) and op in _OPERATORS:
        return _OPERATORS[op]
    if (match := _COUNTS.fullmatch(str(op))) and (match[1] or match[3]):
        least = int(match[1] or 0)
        most = int(match[3]) if match[3] else None if match[2] else least
        if least <= (least if most is None else most) <= MOST_TOKENS:
            return least, most
    raise ValueError(f"OP must be !, ?, +, * or counts up to {MOST_TOKENS}, as in {{2,4}}")


def _conditions(attribute: str, wanted: Any, place: str) -> Iterator[Condition]:
    if attribute not in (known := [*WORD_ATTRIBUTES, SENTENCE_START, *LAYER_ATTRIBUTES]):
        raise ValueError(f"the attributes are {', '.join(known)} and OP, not {quoted(attribute)}")
    for relation, operand in wanted.items() if isinstance(wanted, dict) else [("==", wanted)]:
        yield attribute, _test(attribute, relation.upper(), operand, place)


def _test(attribute: str, relation: str, operand: Any, place: str) -> Callable[[Any], bool]:
    is_flag = attribute in FLAGS or attribute == SENTENCE_START
    kind: type = bool if is_flag else int if attribute == "LENGTH" else str
    match relation, operand:
        case "IN" | "NOT_IN", list(items) if all(type(item) is kind for item in items):
            members = {_comparable(attribute, item) for item in items}
            return lambda value: (value in members) == (relation == "IN")
        case "REGEX", str(source) if kind is str:
            return Expression(source, place).is_in
        case "REGEX", {"IN": list(sources)} if kind is str and {*map(type, sources)} == {str}:
            expressions = [Expression(source, place) for source in sources]
            return lambda value: any(expression.is_in(value) for expression in expressions)
        case _ if type(operand) is kind and relation in (_COMPARISONS if kind is int else ["=="]):
            return partial(_compare, _COMPARISONS[relation], _comparable(attribute, operand))
    expected = {
        bool: "true or false",
        int: "a number, IN, NOT_IN or a comparison such as >=",
        str: "a string, IN, NOT_IN or REGEX",
    }
    raise ValueError(f"{attribute} takes {expected[kind]}")


def _compare(relation: Callable[[Any, Any], bool], operand: object, value: object) -> bool:
    return relation(value, operand)


def _comparable(attribute: str, value: Any) -> Any:
    """A value as the tokens have it: with plain quotes and hyphens, and for LOWER in lower case."""
    if attribute not in ("ORTH", "TEXT", "LOWER"):
        return value
    (plain,) = plain_tokens([value])
    return plain.lower() if attribute == "LOWER" else plain


def _named_words(wanted: Mapping[str, Any]) -> frozenset[str]:
    """The words, in lower case, of which a token must be one. It is empty if they are not named."""
    for attribute in "ORTH", "TEXT", "LOWER":
        match wanted.get(attribute):
            case str(word):
                return frozenset([_comparable("LOWER", word)])
            case {"IN": list(words)}:
                return frozenset(_comparable("LOWER", word) for word in words)
    return frozenset()
