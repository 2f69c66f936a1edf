"""A sequence's features and labels, as python-crfsuite takes them."""

from collections.abc import Iterable
from typing import Any

from chaintag.errors import ChaintagError
from chaintag.kernels.sparse import named_items

Label = str | bytes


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


def label_text(label: Label) -> str:
    if isinstance(label, bytes):
        return label.decode(errors="surrogateescape")
    if not isinstance(label, str):
        raise ChaintagError(f"a label must be a string, not {label!r:.60}")
    return str.__str__(label)  # plain, even if it is NumPy's or an enum's


def label_list(yseq: Iterable[Label], tokens: int) -> list[str]:
    """The labels of a sequence of so many tokens. A string has one in each character."""
    if not isinstance(yseq, Iterable):
        raise ChaintagError(f"the labels must be a list of strings, not {yseq!r:.60}")
    labels = [label if type(label) is str else label_text(label) for label in yseq]
    if len(labels) != tokens:
        raise ChaintagError(f"{tokens} tokens but {len(labels)} labels")
    return labels
