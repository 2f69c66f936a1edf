"""The text that a list is grown in, as one run of tokens, and the mentions that may be names."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from chaintag.data.tagset import Span

# What stands between two sentences, so that a token's neighbours need no check.
EDGE = ""
MARGIN = 2
NOUNS = frozenset(("NOUN", "PROPN"))
# An adjective describes, and does not name, if this share of it is graded or said of something.
_DESCRIBING_SHARE = 0.06


class Parsed(NamedTuple):
    """A sentence, with the source model's parts of speech and entities if it has such layers."""

    words: Sequence[str]
    matches: Sequence[Span]
    parts_of_speech: Sequence[str] | None = None
    names: Sequence[Span] = ()


class Mention(NamedTuple):
    """A match, a proper name or a word. Mentions that are spelt alike are one `term`."""

    start: int
    end: int
    term: str
    source_type: str = ""  # the source model's type for a name that ends here


class Text:
    """Sentences end to end. Spans count from the start of the text."""

    def __init__(self, sentences: Sequence[Parsed]) -> None:
        self.has_grammar = all(sentence.parts_of_speech is not None for sentence in sentences)
        self.words, self.parts_of_speech = [EDGE] * MARGIN, [EDGE] * MARGIN
        self.starts: list[int] = []
        self.matches: list[Span] = []
        names: list[Span] = []
        for sentence in sentences:
            self.starts.append(first := len(self.words))
            self.words += [*sentence.words, *[EDGE] * MARGIN]
            self.parts_of_speech += sentence.parts_of_speech or [EDGE] * len(sentence.words)
            self.parts_of_speech += [EDGE] * MARGIN
            self.matches += shifted(sentence.matches, first)
            names += shifted(sentence.names, first)
        self.lowered = [word.lower() for word in self.words]
        self.counts = Counter(self.lowered)
        self._describing = self._describing_adjectives()
        self.mentions = sorted(self._mentions(names))

    def term(self, start: int, end: int) -> str:
        """The words in lower case, but for those such as "NO", whose capitals matter."""
        words = self.words[start:end]
        return " ".join(word if is_acronym(word) else word.lower() for word in words)

    def can_modify(self, at: int) -> bool:
        """Whether this word could begin a name that the next is in, as "renal" but not "mild"."""
        part = self.parts_of_speech[at]
        is_fit = part in NOUNS or (part == "ADJ" and self.lowered[at] not in self._describing)
        return is_fit and self.words[at - 1] != "-"  # It then ends a compound, as in "high-dose".

    def _describing_adjectives(self) -> set[str]:
        """Those that follow an adverb or "is". Standing before another adjective counts too."""
        parts, graded, outer = self.parts_of_speech, Counter[str](), Counter[str]()
        for at in (at for at, part in enumerate(parts) if part == "ADJ"):
            graded[self.lowered[at]] += parts[at - 1] in ("ADV", "AUX")
            outer[self.lowered[at]] += parts[at + 1] == "ADJ"
        return {w for w in +graded if graded[w] + outer[w] > _DESCRIBING_SHARE * self.counts[w]}

    def _mentions(self, names: Sequence[Span]) -> Iterator[Mention]:
        """Mentions that do not overlap. A proper name hides a shorter match inside it."""
        types = {end: kind for _, end, kind in names}
        phrases = [(start, end) for start, end, _ in self.matches]
        phrases += self._proper_names(names)
        phrases.sort(key=lambda span: span[0] - span[1])
        words = ((at, at + 1) for at, word in enumerate(self.words) if any(map(str.isalpha, word)))
        taken = bytearray(len(self.words))
        for start, end in (*phrases, *words):
            if not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                yield Mention(start, end, self.term(start, end), types.get(end, ""))

    def _proper_names(self, names: Sequence[Span]) -> Iterator[tuple[int, int]]:
        """The source model's names of several words, from their first capital to their last."""
        if not names:
            yield from self._runs_of_capitals()
        for start, end, _ in names:
            capitals = [at for at in range(start, end) if self.words[at][:1].isupper()]
            if len(capitals) > 1 and not all(is_acronym(self.words[at]) for at in capitals):
                yield capitals[0], capitals[-1] + 1

    def _runs_of_capitals(self) -> Iterator[tuple[int, int]]:
        """Runs of capitalised words, without a sentence's first if it is ever in lower case."""
        written = set(self.words)

        def is_capitalised(at: int) -> bool:
            opens = self.words[at - 1] == EDGE and self.lowered[at] in written
            return self.words[at].istitle() and not opens

        for is_run, places in groupby(range(len(self.words)), is_capitalised):
            if is_run and len(run := list(places)) > 1:
                yield run[0], run[-1] + 1


def is_acronym(word: str) -> bool:
    return sum(map(str.isupper, word)) > 1


def shifted(spans: Iterable[Span], by: int) -> list[Span]:
    return [(start + by, end + by, kind) for start, end, kind in spans]
