"""The features of one sequence, and all the sequences that a trainer has been given."""

import sys
from collections.abc import Iterable
from itertools import chain, compress
from numbers import Integral
from typing import Any

import numpy as np

from chaintag.crfsuite.labels import Label, label_list
from chaintag.errors import ChaintagError
from chaintag.features.dicts.fitting import TrainingSet
from chaintag.features.weights import TokenFeatures
from chaintag.kernels.sparse import GrowingRows, named_items


class ItemSequence:
    """The features of a sequence's tokens, read once for any number of trainers and taggers."""

    def __init__(self, pyseq: Any) -> None:
        self._named_items = named_items(pyseq)  # the native reader looks for this name

    def items(self) -> list[dict[str, float]]:
        """For each token, the value of each attribute."""
        return self._named_items.items()

    def __len__(self) -> int:
        return len(self._named_items)

    def __repr__(self) -> str:
        return f"<ItemSequence of size {len(self)}>"


class AppendedSequences:
    """Labelled sequences, each in a numbered group. Their features are kept as numbers."""

    def __init__(self) -> None:
        self._rows = GrowingRows()
        self._labels: list[list[str]] = []
        self._groups: list[int] = []

    def append(self, xseq: Any, yseq: Iterable[Label], group: int) -> None:
        """Adds a sequence or, if it is refused, nothing."""
        items = named_items(xseq, number := len(self._labels))
        try:
            labels = list(map(sys.intern, label_list(yseq, len(items))))
            if "\0" in "".join(labels):
                raise ChaintagError("a label has a NUL, which a CRFsuite file cannot hold")
            if not isinstance(group, int | Integral):
                raise ChaintagError(f"the group must be a whole number, not {group!r:.60}")
        except ChaintagError as error:
            raise ChaintagError(f"sequence {number}: {error}") from None
        self._rows.append(items)
        self._labels.append(labels)
        self._groups.append(group)

    def split(self, holdout: int) -> tuple[TrainingSet, TrainingSet | None]:
        """The sequences to train on, and those of the group `holdout`, if it has any tokens."""
        attributes, lengths = self._rows.copy()
        names, classes = self._rows.names, tuple(dict.fromkeys(chain(*self._labels)))
        held = np.array([group == holdout >= 0 for group in self._groups], bool)
        if not lengths[~held].any():
            cause = f"all are in group {holdout}, the holdout" if classes else "append some first"
            raise ChaintagError(f"there are no tokens to train on: {cause}")
        if not lengths[held].any():
            return TrainingSet(
                names, TokenFeatures(lengths, attributes), self._labels, classes
            ), None

        def part(kept: Any) -> TrainingSet:
            features = TokenFeatures(lengths[kept], attributes.with_rows(np.repeat(kept, lengths)))
            return TrainingSet(names, features, list(compress(self._labels, kept)), classes)

        return part(~held), part(held)
