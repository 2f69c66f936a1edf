"""What reading learns about a file beside its sentences: the columns read, and the problems."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from chaintag.data.read.source import LineError, Source
from chaintag.data.terminal import one_line
from chaintag.errors import ChaintagError


@dataclass(frozen=True)
class Problem:
    """Something in a file that looks wrong. Those of one `kind` share one warning."""

    file: str
    line: int | None
    kind: str
    message: str

    def __str__(self) -> str:
        line = "" if self.line is None else f":{self.line}"
        return one_line(f"{self.file}{line}: {self.message}")


@dataclass
class Findings:
    """The report on a file, which grows as the file is sniffed and parsed.

    `columns` says where each role was read from, and `unread` names the columns not used.
    `origins` says where each layer was read from, and `conllu_columns` too, as in "misc:NER".
    `skipped` has the error of each record that was left out. Past `most_skipped`, reading stops.
    """

    format: str
    columns: dict[str, str] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    skipped: list[LineError] = field(default_factory=list)
    most_skipped: float = 0
    origins: dict[str, str] = field(default_factory=dict)
    conllu_columns: dict[str, str] = field(default_factory=dict)
    width: int = 0  # of a table with a token on each row

    def note_layer(self, layer: str, origin: str, role: str = "tags") -> None:
        """Notes where a layer's labels are read from. `role` is "tags" or "spans"."""
        if self.origins.get(layer) != origin:
            self.origins[layer] = origin
            self.columns[role] = ", ".join(self.origins.values())

    def report(self, source: Source, line: int | None, kind: str, message: str) -> None:
        self.problems.append(Problem(source.name, line, kind, message))

    def skip(self, error: ChaintagError) -> None:
        """Counts one bad record, which the parser then leaves out whole, or raises its error.

        A parser calls this once for each bad record, whether or not --skip-bad was given:
        `read_corpus` decides at the end if the file is refused. An error that names no line is
        about the whole file, and is raised. So is any error in a file that is to be tagged.
        """
        if not isinstance(error, LineError) or len(self.skipped) >= self.most_skipped:
            raise error
        error.__traceback__ = None  # It would keep the record in memory.
        self.skipped.append(error)

    @contextmanager
    def skippable(self) -> Iterator[None]:
        """Wraps the reading of one record, and passes an error in it to `skip`.

        Build all of the record's sentences before yielding any. Take the next line or value
        outside the block, because a generator that has raised gives nothing more.
        """
        try:
            yield
        except ChaintagError as error:
            self.skip(error)
