"""Once found, removed everywhere: a document's names and identifiers, wherever else they stand."""

import re
import unicodedata
from collections.abc import Container
from functools import lru_cache
from itertools import pairwise, permutations

from chaintag.data.tagset import Span
from chaintag.runtime.redaction.words import (
    AFTER_VERB,
    NO_NAMES,
    ORDINARY,
    PARTICLES,
    SUBJECTS,
    is_ordinary_use,
)

_ATOM = re.compile(r"[^\W\d_]+|\d+")
_CAPITALISED = re.compile(r"[^a-z]+(?![a-z])|.[^A-Z]*")
_BEFORE = re.compile(r"(?:(n't|'ll|\w{1,20})[ \n]{1,2}|(?:^|[.!?:\n›\"(*-]\s{0,20}))\Z")
_AFTER = re.compile(r"('s\b)|[ \n]{1,2}(?:[oOdD]'(?=\w{3}))?(\w+)")
_JOINED = re.compile(r"[\w@/\\]|\w[._]")
_MOST_PARTS = 4  # of a name, that are tried joined to each other
_MOST_ATOMS = 12  # of anything else
_SHORTEST_JOINED = 6  # letters: "hadeyemi" is nobody else, but "sam" from S. Am might be
_SHORTEST_PHRASE = 4
_LONGEST_GAP = 3


class Found:
    """What is known to be removed from a document."""

    def __init__(self) -> None:
        self._parts: dict[str, str] = {}  # each word of a person's name, folded, and its type
        self._pairs: set[tuple[str, str]] = set()  # the words that follow each other in a name
        self._phrases: dict[tuple[str, ...], tuple[str, bool]] = {}  # type, and if in any case
        self._lengths: dict[str, set[int]] = {}  # of the phrases that begin with an atom
        self._atoms: set[str] = set()  # of all the phrases

    def __bool__(self) -> bool:
        return bool(self._parts or self._phrases)

    def update(self, other: "Found") -> None:
        self._parts |= other._parts
        self._pairs |= other._pairs
        self._phrases |= other._phrases
        self._atoms |= other._atoms
        for first, lengths in other._lengths.items():
            self._lengths.setdefault(first, set()).update(lengths)

    def add_person(self, name: str, kind: str) -> None:
        written = [word for word in _ATOM.findall(name) if len(word) > 1 and word.isalpha()]
        # Beside capitals, a word in lower case is a particle, or was caught up with the name.
        words = map(_folded, [word for word in written if not word.islower()] or written)
        parts = [word for word in words if word not in NO_NAMES and word not in PARTICLES]
        self._pairs.update(pairwise(parts))
        joined = []
        for first, second in permutations(parts[:_MOST_PARTS], 2):
            joined += [first + second, first[0] + second, first + second[0]]
        for part in parts + [word for word in joined if len(word) >= _SHORTEST_JOINED]:
            self._parts.setdefault(part, kind)

    def add_phrase(self, text: str, kind: str, *, in_any_case: bool) -> None:
        """Something that is removed only whole, however its words and digits are parted."""
        atoms = _atoms(text)
        whole = "".join(atoms)
        if len(whole) >= _SHORTEST_PHRASE and len(atoms) <= _MOST_ATOMS and whole not in NO_NAMES:
            for phrase in (atoms, tuple(_ATOM.findall(whole))):
                self._phrases.setdefault(phrase, (kind, in_any_case or len(atoms) > 1))
                self._lengths.setdefault(phrase[0], set()).add(len(phrase))
                self._atoms.update(phrase)

    def may_be_in(self, text: str) -> bool:
        """A quick test, which is true if `places` could find any word of this text."""
        return bool(self._candidates(text, self._atoms))

    def places(self, text: str) -> list[Span]:
        """Where they stand in a text: the names, and then the phrases. They may overlap."""
        hits = self._candidates(text, lengths := self._lengths)
        names, phrases = [], []
        atoms = list(_ATOM.finditer(text)) if hits else []
        for at, atom in ((at, atom) for at, atom in enumerate(atoms) if atom[0] in hits):
            for start, word, kind in self._names_in(atom[0]):
                start += atom.start()
                if not _is_spared(text, start, end := start + len(word), self._pairs):
                    names.append((start, end, kind))
            for length in sorted(lengths.get(_folded(atom[0]), ()), reverse=True):
                if span := self._phrase(text, atoms[at : at + length]):
                    phrases.append(span)
                    break
        return names + phrases

    def _candidates(self, text: str, atoms: Container[str]) -> set[str]:
        """The words that are among these atoms, or may be or hold a name."""
        parts = self._parts
        return {
            word
            for word in set(_ATOM.findall(text))
            if (folded := word.lower() if word.isascii() else _folded(word)) in parts
            or folded in atoms
            or folded[1:] in parts
            or folded[:-1] in parts
            or not (word.islower() or word.istitle() or word.isupper() or word.isdigit())
        }

    def _names_in(self, word: str) -> list[tuple[int, str, str]]:
        """The word if it is a name, or the names in one such as `payslipAdeyemi`."""
        folded, parts = _folded(word), self._parts
        if kind := parts.get(folded):
            return [(0, word, kind)]
        # With an initial, or a plural's "s".
        is_plural = folded.endswith("s") and len(folded) > _SHORTEST_PHRASE
        rests = (folded[1:], folded[:-1]) if len(folded) > _SHORTEST_JOINED else ()
        for rest in rests or [folded[:-1]] * is_plural:
            if rest in parts and rest not in ORDINARY:
                return [(0, word, parts[rest])]
        if word[1:].islower() or word.isupper():
            return []
        inner = (match for match in _CAPITALISED.finditer(word) if len(match[0]) > 2)
        return [(m.start(), m[0], parts[_folded(m[0])]) for m in inner if _folded(m[0]) in parts]

    def _phrase(self, text: str, atoms: list[re.Match[str]]) -> Span | None:
        entry = self._phrases.get(tuple(_folded(atom[0]) for atom in atoms))
        start, end = atoms[0].start(), atoms[-1].end()
        if not entry or end - start > sum(len(atom[0]) + _LONGEST_GAP for atom in atoms):
            return None
        kind, in_any_case = entry
        is_spared = len(atoms) == 1 and _is_spared(text, start, end, self._pairs)
        return (
            None if is_spared or not (in_any_case or text[start].isupper()) else (start, end, kind)
        )


def is_plain_verb(text: str, start: int, end: int) -> bool:
    """Whether it is "will" or "hope" beside its subject or object, as in "Hope this helps"."""
    if text[start:end].lower() not in ("will", "hope", "may"):
        return False
    before, after = text[max(start - 20, 0) : start].lower().split(), _AFTER.match(text, end)
    is_verb = not SUBJECTS.isdisjoint(before[-1:]) or bool(after and after[2] in AFTER_VERB)
    return is_verb and _is_spared(text, start, end, ())


def _is_spared(text: str, start: int, end: int, pairs: Container[tuple[str, str]]) -> bool:
    """Whether a name that is a common word too is that word here, as in "I hope you will"."""
    word = text[start:end]
    if text[end : end + 2] == "'t":
        return True  # "don't", "won't"
    if word.lower() not in ORDINARY or word.isupper():
        return False
    if _JOINED.fullmatch(text[max(start - 2, 0) : start].lstrip()) or text[end : end + 1] == "_":
        return False
    before, after = _BEFORE.search(text[max(start - 20, 0) : start]), _AFTER.match(text, end)
    # After a word in lower case, a line's end may only be where the text was wrapped.
    is_first = before and (not before[1] or ("\n" in before[0] and not before[1].islower()))
    if not (word.islower() or is_first):
        return False
    previous = _folded(before[1] or "") if before else ""
    following = (after[1] or after[2]) if after else ""
    own = _folded(word)
    if (previous, own) in pairs or (
        (own, _folded(following)) in pairs and previous not in SUBJECTS
    ):
        return False  # "will price"
    return is_ordinary_use(word, previous, following.lower())


def _atoms(text: str) -> tuple[str, ...]:
    return tuple(map(_folded, _ATOM.findall(text)))


@lru_cache(maxsize=65_536)
def _folded(word: str) -> str:
    """In lower case and without accents, as a name is in an e-mail address."""
    if word.isascii():
        return word.lower()
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter)) or word
