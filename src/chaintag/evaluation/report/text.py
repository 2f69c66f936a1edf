"""Finds the scorer's tokens in the gold file: their sentences, lines and spelling."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from chaintag.data.sentence import Sentence
from chaintag.data.terminal import printable


class Excerpt(NamedTuple):
    """A sentence as the page shows it. `offsets` maps a token's position to its characters."""

    text: str
    offsets: dict[int, tuple[int, int]]


class GoldText:
    """The gold file's text, looked up by position: a token's index among all those of `scored`.

    `scored` is `read` itself, unless spans of characters were lined up. Then tokens have been cut
    at the edges of the predictions, and sentences joined where a prediction crosses them.
    """

    def __init__(self, read: Sequence[Sentence], scored: Sequence[Sentence]) -> None:
        self._read = read
        self._tokens = [token for sentence in scored for token in sentence.tokens]
        self._offsets = [pair for s in scored for pair in s.offsets or [None] * len(s.tokens)]
        self._bounds = [0, *accumulate(len(sentence.tokens) for sentence in read)]
        # As in a JSON array on one line. The sentences of one raw text are one record.
        self._shares_lines = any(
            (a.file, a.line) == (b.file, b.line) and (a.text is None or a.text is not b.text)
            for a, b in pairwise(read)
        )
        # For each position, the token of `read` that it is part of.
        self._origins: Sequence[int] = range(len(self._tokens))
        if self._bounds[-1] != len(self._tokens):
            ends = list(accumulate(len(token) for sentence in read for token in sentence.tokens))
            self._origins = [bisect_left(ends, end) for end in accumulate(map(len, self._tokens))]

    def words(self, start: int, end: int) -> list[str]:
        """These tokens, with any that lining up has cut put together again."""
        pieces = groupby(range(start, end), self._origins.__getitem__)
        return ["".join(self._tokens[at] for at in piece) for _, piece in pieces]

    def place(self, position: int) -> tuple[str | None, int | None, str | None]:
        """The file, the line, and the record's id, or its number if records share lines."""
        number = self._sentence(position)
        sentence, record = self._read[number], None
        if sentence.id is not None:
            record = f"id {printable(sentence.id)}"
        elif self._shares_lines and sentence.document is not None:
            record = f"document {sentence.document + 1}"
        elif self._shares_lines:
            record = f"sentence {number + 1}"
        line = sentence.line_of(self._origins[position] - self._bounds[number])
        return sentence.file, line, record

    def around(self, start: int, end: int) -> range:
        """The positions of the sentence that holds these tokens. A prediction may join two."""
        edges = self._bounds[self._sentence(start)], self._bounds[self._sentence(end - 1) + 1]
        return range(*(bisect_left(self._origins, edge) for edge in edges))

    def excerpt(self, positions: range) -> Excerpt:
        """These tokens as text, spaced as in the raw text, with control characters spelt out."""
        pieces: list[str] = []
        offsets, length = {}, 0
        for at in positions:
            before, here = self._offsets[at - 1], self._offsets[at]
            touches = before and here and before[1] == here[0]
            gap, token = " " if pieces and not touches else "", printable(self._tokens[at])
            pieces += gap, token
            length += len(gap) + len(token)
            offsets[at] = length - len(token), length
        return Excerpt("".join(pieces), offsets)

    def _sentence(self, position: int) -> int:
        return bisect_right(self._bounds, self._origins[position]) - 1
