"""A chunk's answers, which stay in columns until records or JSON are asked for."""

from collections.abc import Callable
from typing import NamedTuple

from chaintag.data.annotation import Entity
from chaintag.data.tagged import Tagged
from chaintag.data.write.output import to_json
from chaintag.kernels.columns import Columns, record_builder

_BUILDER = record_builder(Tagged, Entity)


class Results:
    """The answers for some inputs. `finish` adds to their records what the columns lack."""

    def __init__(
        self, columns: Columns, count: int, finish: Callable[[list[Tagged]], list[Tagged]] | None
    ) -> None:
        self._columns, self._count, self._finish = columns, count, finish
        self._records: list[Tagged] = []
        self._json: list[str] = []

    def records(self) -> list[Tagged]:
        """A record for each input."""
        if not self._records:
            records = self._columns.records(_BUILDER)
            self._records = self._finish(records) if self._finish else records
        return self._records

    def json(self) -> list[str]:
        """The JSON of each record."""
        if not self._json:
            self._json = (
                [to_json(record.as_json()) for record in self.records()]
                if self._finish
                else self._columns.json()
            )
        return self._json

    def each(self) -> list["Result"]:
        return [Result(self, number) for number in range(self._count)]


class Result(NamedTuple):
    """One input's answer, for a writer that may want its record or only its JSON."""

    results: Results
    number: int

    def record(self) -> Tagged:
        return self.results.records()[self.number]

    def json(self) -> str:
        return self.results.json()[self.number]
