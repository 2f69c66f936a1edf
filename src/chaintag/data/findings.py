"""What reading learns about a file beside its sentences: the columns read, and the problems."""

from dataclasses import dataclass, field

from chaintag.data.source import Source


@dataclass(frozen=True)
class Problem:
    """Something that was read, but that looks wrong. Those of one `kind` share one warning."""

    file: str
    line: int | None
    kind: str
    message: str

    def __str__(self) -> str:
        return f"{self.file}{'' if self.line is None else f':{self.line}'}: {self.message}"


@dataclass
class Findings:
    """The report on a file, which starts from its description and grows as it is parsed.

    `columns` says where each role was read from, and `unread` names the columns not used.
    """

    format: str
    columns: dict[str, str] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def report(self, source: Source, line: int | None, kind: str, message: str) -> None:
        self.problems.append(Problem(source.name, line, kind, message))
