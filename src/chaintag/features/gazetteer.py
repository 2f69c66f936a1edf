"""Lists of names, and where they match."""

import re
from collections.abc import Sequence
from pathlib import Path

from chaintag.data.read.source import Source
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError

MAX_TOKENS = 50
# The start of an object, or a line of one that is laid out over several.
_JSON = re.compile(r'[\s\[]*(\{\s*)?"[^"]*"\s*:')


def read_gazetteer(path: str, tokenizer: Tokenizer) -> list[str]:
    """Reads a file with a name on each line. Each becomes its lower-case words, joined by tabs."""
    entries = set()
    with Source(Path(path), "utf-8") as source:
        for number, line in enumerate(source.lines(), 1):
            if _JSON.match(line):
                raise source.error(
                    number,
                    "this is JSON, such as spaCy's patterns. A gazetteer is plain text with a name "
                    "on each line, and a file for each type.",
                )
            if "\t" in line.strip():
                raise source.error(
                    number, "expected one name, but found columns. Use a file for each type."
                )
            words = tokenizer.normalise([line[a:b] for a, b in tokenizer.split(line)[0]])
            tokens = [word.lower() for word in words]
            if len(tokens) > MAX_TOKENS:
                raise source.error(number, f"a name may have {MAX_TOKENS} tokens at most")
            entries.add("\t".join(tokens))
    if not (names := sorted(entries - {""})):
        raise ChaintagError(f"{path}: the gazetteer is empty")
    return names


class Gazetteer:
    """A list of names, as `read_gazetteer` gives it, ready to be matched against tokens."""

    def __init__(self, entries: Sequence[str]) -> None:
        self._entries = {tuple(entry.split("\t")) for entry in entries}
        self._longest: dict[str, int] = {}
        for entry in self._entries:
            self._longest[entry[0]] = max(len(entry), self._longest.get(entry[0], 0))

    def marks(self, tokens: Sequence[str]) -> list[str]:
        """B, I, E, S or O for each token: the longest matches, from left to right, in any case."""
        words = tuple(map(str.lower, tokens))
        marks: list[str] = []
        while (first := len(marks)) < len(words):
            sizes = range(min(self._longest.get(words[first], 0), len(words) - first), 0, -1)
            size = next((n for n in sizes if words[first : first + n] in self._entries), 0)
            marks += "B" + "I" * (size - 2) + "E" if size > 1 else "OS"[size]
        return marks
