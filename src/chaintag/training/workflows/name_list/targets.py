"""Turns a list's matches in a text into the tags that each token may have."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from chaintag.data.partial import UNKNOWN
from chaintag.data.tagset import Span, join_tag
from chaintag.data.text.vectors import Vectors
from chaintag.training.workflows.name_list.boundaries import Name, abbreviations, whole_names
from chaintag.training.workflows.name_list.growth import Guess, grow
from chaintag.training.workflows.name_list.text import Text

# A term above this part of the threshold for a name is left for the network to judge.
_OPEN = 0.4


def allowed_tags(text: Text, labelled: Mapping[int, str], vectors: Vectors | None) -> list[str]:
    """Each token's tag in BIO, or its choice of tags.

    `labelled` has the hand-made label of some tokens: the type of the entity that ends at each, or
    O outside entities.
    """
    known = _known_terms(text, labelled)
    guesses = grow(text, known, vectors)
    types = {term: guess.type for term, guess in guesses.items() if guess.strength > 1} | known
    defined = abbreviations(text, whole_names(text, _heads(text, types)))
    types |= defined | known
    tags = ["O"] * len(text.words)
    for start, end, term, _ in text.mentions:
        if term not in types and guesses.get(term, Guess("O", 0)).strength > _OPEN:
            tags[start:end] = [UNKNOWN] * (end - start)
    for name in whole_names(text, _heads(text, types)):
        tags[name.earliest : name.end] = _choices(name)
    return tags


def _known_terms(text: Text, labelled: Mapping[int, str]) -> dict[str, str]:
    """The type that each term most often has: in the labels, or else in its matches."""
    matched = {(start, end): kind for start, end, kind in text.matches}
    return _commonest((m.term, matched.get(m[:2])) for m in text.mentions) | _commonest(
        (m.term, labelled.get(m.end - 1)) for m in text.mentions
    )


def _commonest(pairs: Iterable[tuple[str, str | None]]) -> dict[str, str]:
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for term, kind in pairs:
        if kind:
            votes[term][kind] += 1
    return {term: counts.most_common(1)[0][0] for term, counts in votes.items()}


def _heads(text: Text, types: Mapping[str, str]) -> list[Span]:
    """The mentions of the terms that have a type. An abbreviation may be several: "5-FU"."""
    heads: list[Span] = []
    for start, end, term, _ in text.mentions:
        for first, last in (start - 2, end), (start, end + 2), (start, end):
            is_whole = (first, last) == (start, end)
            if (is_whole or text.words[first + 1] == "-") and first >= (
                heads[-1][1] if heads else 0
            ):
                kind = types.get(term if is_whole else text.term(first, last), "O")
                if kind != "O":
                    heads.append((first, last, kind))
                    break
    return heads


def _choices(name: Name) -> Sequence[str]:
    first, inner = (join_tag(prefix, name.type) for prefix in "BI")
    maybe = [f"O|{first}|{inner}"] * (name.start - name.earliest)
    return [*maybe, f"{first}|{inner}" if maybe else first, *[inner] * (name.end - name.start - 1)]
