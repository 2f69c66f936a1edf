"""Placeholders, the key that numbers them, and the way back."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from itertools import pairwise

from chaintag.data.documents.document import Document, Edit, Piece
from chaintag.errors import ChaintagError

Removals = Mapping[Piece, Sequence[tuple[int, int, str]]]  # characters and types, in order

NUMBERED = re.compile(r"\[[^][\s]{1,200}_\d{1,12}\]")


class Placeholders:
    """Gives each text its placeholder: its type or, with a key, its type and a number.

    The key gains an entry for each new text, so the order of the calls decides the numbers.
    """

    def __init__(self, key: MutableMapping[str, str] | None) -> None:
        self._key = key
        if key is not None:
            check_key(key)
        self._known = dict(zip(key.values(), key, strict=True)) if key else {}
        self._last: dict[str, tuple[str, int]] = {}  # each type's name and latest number

    def write(self, document: Document, removals: Removals) -> str:
        """The document with a placeholder in the place of each removal."""
        edits = {p: self.edits(p.text, removals.get(p, ())) for p in document.pieces()}
        return document.write(edits)

    def edits(self, text: str, spans: Sequence[tuple[int, int, str]]) -> list[Edit]:
        if self._key is None:
            return [Edit(start, end, f"[{kind}]") for start, end, kind in spans]
        edits = list(self._lookalikes(text, spans)) if "[" in text else []
        edits += [Edit(a, b, self._numbered(text[a:b], kind)) for a, b, kind in spans]
        return sorted(edits)

    def _lookalikes(self, text: str, spans: Sequence[tuple[int, int, str]]) -> Iterator[Edit]:
        """Text that looks like a placeholder stands for itself, unless that one is taken."""
        assert self._key is not None
        for before, after in pairwise([(0, 0, ""), *spans, (len(text), 0, "")]):
            for match in NUMBERED.finditer(text, before[1], after[0]):
                if self._key.setdefault(match[0], match[0]) != match[0]:
                    kind = match[0][1:].rpartition("_")[0]
                    yield Edit(*match.span(), self._numbered(match[0], kind))

    def _numbered(self, text: str, kind: str) -> str:
        if text not in self._known:
            key = self._key
            assert key is not None
            name, number = self._last.get(kind) or _first_free(kind, key)
            while (placeholder := f"[{name}_{number}]") in key:
                number += 1
            self._last[kind] = name, number
            key[placeholder], self._known[text] = text, placeholder
        return self._known[text]


def _first_free(kind: str, key: Mapping[str, str]) -> tuple[str, int]:
    """The type's name in a placeholder and, in a key without gaps, its first free number."""
    name = re.sub(r"[][\s]", "_", kind)[:200]
    return name, bisect_left(range(len(key) + 1), True, 1, key=lambda n: f"[{name}_{n}]" not in key)


def restore(text: str, key: Mapping[str, str]) -> str:
    """The text with each placeholder that the key has replaced by what it stands for."""
    if not isinstance(text, str):
        raise ChaintagError(f"restore takes a text, not {text!r:.80}")
    check_key(key)
    return NUMBERED.sub(lambda match: key.get(match[0], match[0]), text)


def restored(document: Document, key: Mapping[str, str]) -> tuple[str, list[str]]:
    """As `restore`, in the document's own format. Also gives placeholders that the key lacks."""
    found = {piece: list(NUMBERED.finditer(piece.text)) for piece in document.pieces()}
    edits = {
        piece: [Edit(*match.span(), key[match[0]]) for match in matches if match[0] in key]
        for piece, matches in found.items()
    }
    unknown = [match[0] for matches in found.values() for match in matches if match[0] not in key]
    return document.write(edits), unknown


def check_key(key: object) -> None:
    if not isinstance(key, Mapping) or {*map(type, key), *map(type, key.values())} - {str}:
        raise ChaintagError('a key maps placeholders to texts, as in {"[PERSON_1]": "Ida Roth"}')
