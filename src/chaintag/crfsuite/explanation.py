"""A model's strongest weights, as text and as HTML."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from heapq import nlargest
from html import escape
from typing import Any

import numpy as np

from chaintag.crfsuite.dump import Weights
from chaintag.crfsuite.labels import ModelLabels
from chaintag.crfsuite.tagger import Tagger
from chaintag.errors import ChaintagError, printable

Table = list[list[str]]


@dataclass(frozen=True, repr=False)
class Explanation:
    """Some of a model's weights. Print it, or let a notebook show it."""

    transitions: Weights  # by (previous label, label), for every pair of the targets
    features: dict[str, list[tuple[str, float]]]  # each target's attributes, from the highest

    def __repr__(self) -> str:
        return "\n\n".join(map(_text, self._tables()))

    def _repr_html_(self) -> str:
        return "\n".join(map(_html, self._tables()))

    def _tables(self) -> list[Table]:
        labels = list(self.features)
        moves = [[a, *(f"{self.transitions[a, b]:+.3f}" for b in labels)] for a in labels]
        return [[["from \\ to", *labels], *moves]] + [
            [[label, "weight"], *([name, f"{weight:+.3f}"] for name, weight in found)]
            for label, found in self.features.items()
        ]


def explain_weights(
    model: Any,
    top: int | None = 20,
    *,
    targets: Iterable[str] | None = None,
    feature_re: str | re.Pattern[str] | None = None,
) -> Explanation:
    """The transitions of a `Tagger` or a fitted `CRF`, and each label's `top` absolute weights.

    `targets` picks the labels, and `feature_re` the attributes in whose names it is found.
    """
    if isinstance(model, Tagger):
        info = model.info()
        names, moves, states = list(info.labels), info.transitions, info.state_features
    elif getattr(model, "classes_", None) and hasattr(model, "transition_features_"):
        names, moves, states = model.classes_, model.transition_features_, model.state_features_
    else:
        raise ChaintagError(f"explain_weights needs a Tagger or a fitted CRF, not {model!r:.60}")
    if top is not None and not (isinstance(top, int | np.integer) and top >= 0):
        raise ChaintagError(f"top must be a whole number or None, not {top!r:.60}")
    wanted = names if targets is None else [targets] if isinstance(targets, str) else targets
    found: dict[str, list[tuple[str, float]]] = {
        names[i]: [] for i in ModelLabels(names).path(wanted)
    }
    pattern = re.compile(feature_re or "")
    for (name, label), weight in states.items():
        if label in found and pattern.search(name):
            found[label].append((name, weight))
    for label, pairs in found.items():
        kept = pairs if top is None else nlargest(int(top), pairs, key=lambda pair: abs(pair[1]))
        found[label] = sorted(kept, key=lambda pair: -pair[1])
    return Explanation({(a, b): moves.get((a, b), 0.0) for a in found for b in found}, found)


def _visible(cell: str) -> str:
    return printable(cell).replace("\n", "\\n").replace("\t", "\\t")


def _text(table: Table) -> str:
    rows = [list(map(_visible, row)) for row in table]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in rows
    )


def _html(table: Table) -> str:
    def row(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(_visible(x))}</{tag}>" for x in cells) + "</tr>"

    # The classes keep a notebook from reading a name with dollar signs as mathematics.
    opening = (
        '<table class="tex2jax_ignore mathjax_ignore" '
        'style="display: inline-table; vertical-align: top; margin-right: 1em">'
    )
    return f"{opening}{row(table[0], 'th')}{''.join(row(x, 'td') for x in table[1:])}</table>"
