"""Translates between the training tags, which are BIOES, and the user's scheme."""

from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaintag.data.tagset import TagSet
from chaintag.kernels.chain import Ints

Bools = NDArray[np.bool_]


class Rules(NamedTuple):
    """0 for each legal transition, start and end, and -inf for the rest."""

    transitions: NDArray[np.float32]
    start: NDArray[np.float32]
    end: NDArray[np.float32]

    @classmethod
    def of(cls, tagset: TagSet) -> "Rules":
        legal = tagset.legal_transitions, tagset.legal_starts, tagset.legal_ends
        return cls(*map(penalties, legal))


class Notation:
    """A tag set in two forms: `training`, which models score, and `written`, which users see.

    Paths are arrays [batch, time] of training tags, with 0 for padding.
    Most schemes write each training tag in one way. IOB1 and IOE1 also put a mark on one of two
    spans of a type that touch.
    """

    def __init__(self, tagset: TagSet) -> None:
        self.training = training = tagset.for_training()
        self.marks_spans = tagset.marks_spans
        spelling = {tag: tag for tag in training.tags}
        roles, marks = [], []
        # Where a marked token's touching neighbour is: -1, 1, or 0 if the scheme has no marks.
        self.mark_side = 0
        for kind in tagset.types:
            spans = [(0, 3, kind), (4, 5, kind)]
            ours, theirs = training.encode(spans, 5), tagset.encode(spans, 5)
            spelling |= dict(zip(ours, theirs, strict=True))
            roles.append([training.index[ours[place]] for place in (0, 1, 2, 4)])
            for place, tag in enumerate(tagset.encode([(0, 1, kind), (1, 2, kind)], 2)):
                if tag != theirs[4]:
                    marks.append(tag)
                    self.mark_side = -1 if place else 1
        # [types]: the training tag of a span's first, inner and last token, and of a lone one.
        self.first, self.inner, self.last, self.lone = np.array(roles, np.int64).reshape(-1, 4).T
        self.written = TagSet(tuple(dict.fromkeys([*spelling.values(), *marks])), tagset.scheme)
        self.spelling = np.array([self.written.index[spelling[tag]] for tag in training.tags])
        # [n, written tags]: the training tags that are spelt as each, and then -1.
        owners = [np.flatnonzero(self.spelling == tag) for tag in range(len(self.written.tags))]
        self.sources = np.array(list(zip_longest(*owners, fillvalue=-1)))
        self.marks = np.array([self.written.index[tag] for tag in marks], np.int64)
        self.kinds, self.written_kinds = kinds_of(training), kinds_of(self.written)
        numbers = np.arange(len(training.tags))
        self.opens = np.isin(numbers, [self.first, self.lone])
        self.closes = np.isin(numbers, [self.last, self.lone])
        self.touch = self.closes[:, None] & self.opens & (self.kinds[:, None] == self.kinds)
        # IO cannot write two spans that touch, so decoding must not find them.
        self.legal_transitions = training.legal_transitions & ~(
            self.touch & (tagset.scheme == "IO")
        )
        self.rules = Rules.of(training)._replace(transitions=penalties(self.legal_transitions))
        # [training tags, 5], for the native core. IO's mark is -1, since its spans cannot touch.
        mark = self.marks[self.kinds] if marks else np.full(len(numbers), -(tagset.scheme == "IO"))
        self.roles = np.stack([self.spelling, self.kinds, self.opens, self.closes, mark], axis=1)

    def write(self, paths: Ints) -> Ints:
        """The paths in the user's scheme, as numbers of `written.tags`."""
        written: Ints = self.spelling[paths]
        if self.mark_side:
            rows, times = np.nonzero(self.touch[paths[:, :-1], paths[:, 1:]])
            times = times + (self.mark_side < 0)
            written[rows, times] = self.marks[self.kinds[paths[rows, times]]]
        return written

    def read(self, tags: Ints, tagset: TagSet) -> Ints:
        """The legal paths with the spans that the scorer finds in these tags of `tagset`."""
        if not self.marks_spans:
            return tags
        kinds = kinds_of(tagset)[tags]
        goes_on = np.pad(tagset.continues[tags[:, :-1], tags[:, 1:]], ((0, 0), (1, 1)))
        roles = np.array([[self.lone, self.first], [self.last, self.inner]])
        paths = roles[goes_on[:, :-1].astype(int), goes_on[:, 1:].astype(int), kinds]
        return np.where(kinds < 0, 0, paths)

    def repair(self, paths: Ints) -> Ints:
        """The paths made legal, as the scorer reads them. Only free decoding gives illegal ones."""
        framed = np.zeros((len(paths), paths.shape[1] + 2), np.int64)
        framed[:, 1:-1] = paths
        if self.legal_transitions[framed[:, :-1], framed[:, 1:]].all():
            return paths
        return self.read(self.write(self.read(paths, self.training)), self.written)

    def spans(self, paths: NDArray[Any]) -> tuple[Ints, Ints]:
        """The starts and ends of the spans of legal paths, as places in the flattened array."""
        return np.flatnonzero(self.opens[paths]), np.flatnonzero(self.closes[paths]) + 1

    def run(self, kind: int, length: int) -> list[int]:
        """The training tags of one span."""
        if length == 1:
            return [self.lone[kind]]
        return [self.first[kind], *[self.inner[kind]] * (length - 2), self.last[kind]]


def kinds_of(tagset: TagSet) -> Ints:
    """Each tag's place in `tagset.types`, or -1."""
    return np.array([-1 if kind is None else tagset.types.index(kind) for kind in tagset.tag_types])


def penalties(legal: Bools) -> NDArray[np.float32]:
    """0 where a choice is legal, and -inf elsewhere."""
    return np.where(legal, np.float32(0), np.float32(-np.inf))
