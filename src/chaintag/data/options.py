"""What the caller says about a file that is to be read."""

from collections.abc import Sequence
from typing import NamedTuple

UNITS = ("line", "paragraph", "file")


class ReadOptions(NamedTuple):
    """The caller's choices for one file. What is left as None is sniffed.

    `labelled` is false when the file is read to be tagged, and so needs no tags. `columns` are
    kept as features. `side` picks "gold" or "predicted" from a file that holds both. `as_gold`
    prefers other tags to those that are named as predictions. `unit` is one of `UNITS`.
    `conllu_column` is what a model learnt, and stands in for `column` if the file is CoNLL-U.
    Parsers need not look at `skip_bad`: see `Findings.skip`.
    """

    format: str | None = None
    labelled: bool = True
    column: str | int | None = None
    token_column: str | int | None = None
    tag_names: Sequence[str] | None = None
    dropped_types: frozenset[str] = frozenset()
    side: str | None = None
    unit: str = "line"
    columns: Sequence[str | int] = ()
    as_gold: bool = False
    skip_bad: bool = False
    conllu_column: str | None = None
