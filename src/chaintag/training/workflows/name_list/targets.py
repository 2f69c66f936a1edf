"""Turns a list's matches in a text into the tags that each token may have."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from chaintag.data.partial import UNKNOWN
from chaintag.data.tagset import Span, join_tag
from chaintag.data.text.vectors import Vectors
from chaintag.training.workflows.name_list.boundaries import WholeName, abbreviations, whole_names
from chaintag.training.workflows.name_list.growth import grow
from chaintag.training.workflows.name_list.text import Mention, Text

# A term above this part of the threshold for a name is left for the network to judge.
_OPEN = 0.5
_LONG_SHARE = 0.3  # of a type's labelled entities


def allowed_tags(text: Text, labels: Sequence[Span], vectors: Vectors | None) -> list[str]:
    """Each token's tag in BIO, or its choice of tags.

    `labels` are the entities of any labelled sentences, and each of their other tokens with O.
    """
    matched, labelled = _matched_mentions(text), _labelled_terms(text, labels)
    listed = _commonest((mention.term, kind) for mention, kind in matched.items())
    guesses = grow(text, listed, labelled, vectors)
    # Where a listed term does not match, as "apple" does not for "Apple", it is no name.
    known = labelled | dict.fromkeys(listed, "O")
    types = {term: guess.type for term, guess in guesses.items() if guess.strength > 1} | known
    types |= abbreviations(text, whole_names(text, _heads(text, matched, types))) | known
    tags = ["O"] * len(text.words)
    for start, end, term, _ in text.mentions:
        if term not in types and term in guesses and guesses[term].strength > _OPEN:
            tags[start:end] = [UNKNOWN] * (end - start)
    for name in whole_names(text, _heads(text, matched, types)):
        tags[name.earliest : name.end] = _choices(name)
    return tags


def _matched_mentions(text: Text) -> dict[Mention, str]:
    """The matches, and the proper names that end in one, as "Ada Smith" does for "Smith"."""
    matches, found = {end: (start, kind) for start, end, kind in text.matches}, {}
    for mention in text.mentions:
        if mention.end in matches:
            start, kind = matches[mention.end]
            if not any(word.islower() for word in text.words[mention.start : start]):
                found[mention] = kind
    return found


def _labelled_terms(text: Text, labels: Sequence[Span]) -> dict[str, str]:
    """The type of the entities that each term mostly is, or O. Short words tell nothing.

    Where a type's names are often long, their last words count too.
    """
    entities = Counter(kind for _, _, kind in labels)
    long = Counter(kind for start, end, kind in labels if end - start > 1)
    ends, pairs = {end: (start, kind) for start, end, kind in labels}, []
    for mention in text.mentions:
        if mention.end in ends and (len(mention.term) > 2 or mention.term.isupper()):
            start, kind = ends[mention.end]
            if start >= mention.start or long[kind] > _LONG_SHARE * entities[kind]:
                pairs.append((mention.term, kind))
    return _commonest(pairs)


def _commonest(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for term, kind in pairs:
        votes[term][kind] += 1
    return {term: counts.most_common(1)[0][0] for term, counts in votes.items()}


def _heads(text: Text, matched: Mapping[Mention, str], types: Mapping[str, str]) -> list[Span]:
    """The mentions that have a type. An abbreviation may go on over a hyphen, as "5-FU" does."""
    heads: list[Span] = []
    for mention in text.mentions:
        start, end, term, _ = mention
        choices = [(start, end, matched.get(mention) or types.get(term, "O"))]
        for first, last in (start, end + 2), (start - 2, end):
            if text.words[first + 1] == "-" and mention not in matched:
                choices.insert(0, (first, last, types.get(text.term(first, last), "O")))
        floor = heads[-1][1] if heads else 0
        heads += [span for span in choices if span[2] != "O" and span[0] >= floor][:1]
    return heads


def _choices(name: WholeName) -> Sequence[str]:
    first, inner = (join_tag(prefix, name.type) for prefix in "BI")
    maybe = [f"O|{first}|{inner}"] * (name.start - name.earliest)
    return [*maybe, f"{first}|{inner}" if maybe else first, *[inner] * (name.end - name.start - 1)]
