"""What the caller says about a file that is to be read."""

from collections.abc import Sequence
from typing import NamedTuple

from chaintag.errors import ChaintagError

UNITS = ("line", "paragraph", "file")

# A column's name or number, or several: in a list, or with commas between them.
ColumnChoice = str | int | Sequence[str | int] | None


class ReadOptions(NamedTuple):
    """The caller's choices for one file. What is left as None is sniffed.

    `labelled` is false when the file is read to be tagged, and so needs no tags. `columns` are
    kept as features. `side` picks "gold" or "predicted" from a file that holds both. `as_gold`
    prefers other tags to those that are named as predictions. `unit` is one of `UNITS`.
    `conllu_column` is what a model learnt, and stands in for `column` if the file is CoNLL-U.
    `other_columns` are those that are read as further layers, each in a pass of its own.
    `added_titles` name the columns that tagging will add, if that is not just one of flat tags.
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
    nested: bool = False
    other_columns: Sequence[str] = ()
    added_titles: Sequence[str] = ()


def column_names(choice: ColumnChoice) -> list[str]:
    """The columns that were chosen, in order."""
    if choice is None:
        return []
    if isinstance(choice, str) and "," in choice:
        choice = [name.strip() for name in choice.split(",")]
    elif isinstance(choice, str) or not isinstance(choice, Sequence):
        return [str(choice)]
    names = list(map(str, choice))
    if "" in names or len(set(names)) < len(names):
        fault = "a name is empty" if "" in names else "a column is named twice"
        raise ChaintagError(f"--column {','.join(names)}: {fault}")
    return names
