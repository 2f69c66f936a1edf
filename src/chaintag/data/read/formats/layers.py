"""Nested entities that a table spreads over several columns of span tags."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from chaintag.data.partial import could_be_span_tag
from chaintag.data.tagset import TagSet, find_spans, split_tag

_BIO = TagSet(("O",), "BIO")
_BLANKS = ("", "_", "-")


class Layers(NamedTuple):
    """Neighbouring columns that are layers of one annotation.

    Usually the first has the outermost entities. With `inner_first`, as in LitBank, it has the
    innermost, and each entity stands one column after those that it contains. In `ragged` layers,
    which end the row, a row may have fewer or more of them.
    """

    columns: range
    inner_first: bool
    ragged: bool

    def tags(self, cells: Sequence[str]) -> list[str]:
        """A row's tag in each layer, with O for those that it leaves blank or lacks."""
        given = cells[self.columns.start : None if self.ragged else self.columns.stop]
        tags = ["O" if cell in _BLANKS else cell for cell in given]
        return tags + ["O"] * (len(self.columns) - len(tags))

    def levels(self, rows: Sequence[Sequence[str]]) -> list[Sequence[str]]:
        """A sentence's tags in each layer that has any, outer ones first, given each token's."""
        layers = list(zip_longest(*rows, fillvalue="O"))
        used: list[Sequence[str]] = [layer for layer in layers if {*layer} != {"O"}]
        return (used[::-1] if self.inner_first else used) or [layers[0]]

    def filled(self, cells: list[str]) -> list[str]:
        """A token's row with a tag in each of `columns`. Any other row stays as it is."""
        start, stop = self.columns.start, self.columns.stop
        tags = self.tags(cells)
        if len(cells) <= start or not all(map(could_be_span_tag, tags)):
            return cells
        return [*cells[:start], *tags[: stop - start], *(() if self.ragged else cells[stop:])]


def outermost(rows: Sequence[Sequence[str]]) -> list[str]:
    """The tags of a sentence's outermost entities, given each token's tag in each layer.

    Of entities that overlap, the longest wins, and then the one in the last layer.
    """
    layers: list[dict[int, str]] = [{} for _ in range(max(map(len, rows)))]
    for at, row in enumerate(rows):
        for layer, tag in zip(layers, row, strict=False):
            if tag != "O":
                layer[at] = tag
    found = [(span, layer) for layer in reversed(layers) for span in _spans(layer)]
    tags, kept = ["O"] * len(rows), []
    for (start, end, kind), layer in sorted(found, key=lambda pair: pair[0][0] - pair[0][1]):
        # An entity that is no shorter cannot lie strictly inside this one.
        if tags[start] == tags[end - 1] == "O":
            tags[start:end] = [layer[at] for at in range(start, end)]
            kept.append((start, end, kind))
    if find_spans(tags) != sorted(kept):
        tags = _BIO.encode(kept, len(rows))  # Two that touch would have run together.
    # A partial label, or a slip that is yet to be reported, must not be lost.
    unread = {at: tag for layer in layers for at, tag in layer.items() if not split_tag(tag)}
    return [unread.get(at, tag) for at, tag in enumerate(tags)]


def _spans(layer: dict[int, str]) -> list[tuple[int, int, str]]:
    """A layer's spans, from its tags other than O by position. It costs nothing where empty."""
    places, tags = [], []
    for at, tag in layer.items():
        gap = at - 1 not in layer
        places += [at] * (1 + gap)
        tags += ["O"] * gap + [tag]
    return [(places[start], places[end - 1] + 1, kind) for start, end, kind in find_spans(tags)]
