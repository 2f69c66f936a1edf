"""The options for reading a file."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from chaintag.data.read.source import MissingColumn
from chaintag.errors import ChaintagError

Found = TypeVar("Found")

UNITS = ("line", "paragraph", "file")

# A column's name or number, or several: in a list, or with commas between them.
ColumnChoice = str | int | Sequence[str | int] | None


class ReadOptions(NamedTuple):
    """The caller's choices for one file. What is left as None is sniffed.

    `labelled` is false when the file is read to be tagged, and so needs no tags. `columns` are
    kept as features. `side` picks "gold" or "predicted" from a file that holds both. `as_gold`
    prefers other tags to those that are named as predictions. `unit` is one of `UNITS`.
    `conllu_column` is what a model learnt, and stands in for `column` if the file is CoNLL-U.
    `other_columns` are read beside `column`, each as a layer. With `missing_ok`, the file may lack
    some of them. `added_titles` name the columns that tagging will add to a table.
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
    missing_ok: bool = False
    added_titles: Sequence[str] = ("predicted",)

    @property
    def layers(self) -> list[str]:
        """The names of the layers to read: the columns as chosen, or "" for an only one."""
        return [str(self.column), *self.other_columns] if self.other_columns else [""]

    def column_of(self, layer: str) -> str | int | None:
        return layer or self.column

    def tag_names_of(self, layer: str) -> Sequence[str] | None:
        """Each column's numbers stand for other tags, so the names serve only the first."""
        return self.tag_names if layer == self.layers[0] else None

    def each_layer(self, find: Callable[[str], Found]) -> dict[str, Found]:
        """What `find` gives for each layer, without those that the file lacks and may lack."""
        found, lacked = {}, []
        for layer in self.layers:
            try:
                found[layer] = find(layer)
            except MissingColumn as error:
                lacked.append(error)
        if lacked and not (found and self.missing_ok):
            raise lacked[0]
        return found


def column_names(choice: ColumnChoice, flag: str = "--column", noun: str = "column") -> list[str]:
    """The columns that were chosen, in order. An error names the `flag` that chose them."""
    if choice is None:
        return []
    if isinstance(choice, str) and "," in choice:
        choice = [name.strip() for name in choice.split(",")]
    elif isinstance(choice, str) or not isinstance(choice, Sequence):
        return [str(choice)]
    names = list(map(str, choice))
    if "" in names or len(set(names)) < len(names):
        fault = "a name is empty" if "" in names else f"a {noun} is named twice"
        raise ChaintagError(f"{flag} {','.join(names)}: {fault}")
    return names
