"""A user's regular expression, which cannot hang a search."""

from collections.abc import Iterator
from contextlib import contextmanager

import regex

from chaintag.data.terminal import quoted
from chaintag.errors import ChaintagError

# The time that one search may take: this much, and a hundred times what a sound expression needs.
_SECONDS, _SECONDS_A_CHARACTER = 1.0, 1e-5


class Expression:
    """A regular expression in the syntax of `re`. `place` is where it stands, for errors."""

    def __init__(self, expression: str, place: str) -> None:
        self._name = f"{place}: the regular expression {quoted(expression)}"
        try:
            self._compiled = regex.compile(expression, regex.V0)
        except (regex.error, ValueError, OverflowError, RecursionError) as error:
            raise ChaintagError(f"{place}: this is no regular expression: {error}") from None

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The start and end of each match."""
        with self._limited(text) as seconds:
            return [match.span() for match in self._compiled.finditer(text, timeout=seconds)]

    def is_in(self, word: str) -> bool:
        with self._limited(word) as seconds:
            return self._compiled.search(word, timeout=seconds) is not None

    @contextmanager
    def _limited(self, text: str) -> Iterator[float]:
        seconds = _SECONDS + _SECONDS_A_CHARACTER * len(text)
        try:
            yield seconds
        except TimeoutError:
            raise ChaintagError(
                f"{self._name} was stopped after {seconds:.1f} seconds on {quoted(text)}. It can "
                r"match one text in too many ways: write (\w+\s?)+ as \w++(\s\w++)*, for example."
            ) from None
