"""The names of columns and keys: which ones the user chose, and which one holds a row's id."""

import re
from collections.abc import Iterable, Sequence

from chaintag.data.read.source import Source
from chaintag.data.terminal import quoted

_ID = re.compile(r"(?i:(?:.*[\W_])?(?:id|uuid|key))|.*[a-z]I[dD]")
_MOST_LISTED = 30


def id_field(names: Sequence[str]) -> str | None:
    """The name that is `id`, or else the first such as `ticket_id`."""
    ids = [name for name in names if _ID.fullmatch(name.strip())]
    return min(ids, key=lambda name: _plain(name) != "id", default=None)


class Choice:
    """The fields that are read: all, or those that `--fields` names, in any letter case."""

    def __init__(self, fields: Sequence[str] | None) -> None:
        self._wanted = None if fields is None else {_plain(name): name for name in fields}
        self._seen: dict[str, str] = {}

    def takes(self, names: Iterable[str]) -> bool:
        """Whether a value that goes by these names is read."""
        if self._wanted is None:
            return True
        own = {_plain(name): name for name in names}
        self._seen |= own
        return not own.keys().isdisjoint(self._wanted)

    def check(self, source: Source) -> None:
        """Refuses a name that was never met, since a slip in one would leave its text unread."""
        for plain, name in (self._wanted or {}).items():
            if plain not in self._seen:
                known = ", ".join(list(filter(None, self._seen.values()))[:_MOST_LISTED])
                has = f"It has: {known}" if known else "It names none."
                raise source.error(None, f"this has no field {quoted(name)}. {has}")


def _plain(name: str) -> str:
    return "_".join(name.casefold().split())
