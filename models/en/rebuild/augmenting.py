"""Makes new labelled sentences from old ones, without the teacher."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, groupby

from chaintag.data.sentence import Sentence
from chaintag.data.tagset import find_spans
from models.en.rebuild.corpus import BIO

Name = tuple[str, ...]

_NAMED = {"PERSON", "ORG", "GPE", "LOC", "FAC", "PRODUCT", "WORK_OF_ART", "EVENT"}
_HEADLINE_TOKENS = range(4, 17)
_HEADLINE_SHARE = 0.25  # of the sentences of that length that have an entity
_SMALL_WORDS = {
    "a",
    "an",
    "and",
    "as",
    "at",
    "but",
    "by",
    "for",
    "in",
    "of",
    "on",
    "or",
    "the",
    "to",
    "with",
    "'s",
    "n't",
}


def augmented(sentences: Sequence[Sentence]) -> list[Sentence]:
    """New sentences, in documents of their own."""
    noise = random.Random(0)
    documents = [*with_other_names(sentences, noise), *([s] for s in headlines(sentences, noise))]
    numbers = count(1 + max(sentence.document or 0 for sentence in sentences))
    return [
        replace(sentence, document=number)
        for number, document in zip(numbers, documents, strict=False)
        for sentence in document
    ]


def with_other_names(
    sentences: Sequence[Sentence], noise: random.Random
) -> Iterator[list[Sentence]]:
    """The sentences with names that are not from Wikipedia, each name changed for another.

    There is little such text, and its names repeat. The new name is of the same type, from any
    source, and stays the same throughout a document.
    """
    found: defaultdict[tuple[str, ...], set[Name]] = defaultdict(set)
    for sentence in sentences:
        for start, end, kind in find_spans(sentence.tags or ()):
            if kind in _NAMED and all(map(_is_plain, name := sentence.tokens[start:end])):
                found[_form(name, kind)].add(name)
    names = {form: sorted(some) for form, some in found.items()}
    for _, document in groupby(sentences, lambda sentence: sentence.document):
        chosen: dict[Name, Name] = {}
        changed = []
        for sentence in document:
            if str(sentence.id).startswith("wikipedia:"):
                break
            tokens, spans, done = [], [], 0
            for start, end, kind in find_spans(sentence.tags or ()):
                name = sentence.tokens[start:end]
                if others := names.get(_form(name, kind)):
                    name = chosen.setdefault(name, noise.choice(others))
                tokens += sentence.tokens[done:start]
                spans.append((len(tokens), len(tokens) + len(name), kind))
                tokens += name
                done = end
            if (words := (*tokens, *sentence.tokens[done:])) != sentence.tokens:
                tags = tuple(BIO.encode(spans, len(words)))
                changed.append(replace(sentence, tokens=words, tags=tags))
        yield changed


def headlines(sentences: Sequence[Sentence], noise: random.Random) -> Iterator[Sentence]:
    """Some short sentences In Title Case and with no stop, where a capital marks no name."""
    for sentence in sentences:
        tokens, tags = sentence.tokens, sentence.tags or ()
        if (
            len(tokens) in _HEADLINE_TOKENS
            and {*tags} != {"O"}
            and noise.random() < _HEADLINE_SHARE
        ):
            end = -1 if (tokens[-1], tags[-1]) == (".", "O") else None
            words = (w.capitalize() if w.islower() and w not in _SMALL_WORDS else w for w in tokens)
            yield replace(sentence, tokens=tuple(words)[:end], tags=tags[:end])


def _form(name: Name, kind: str) -> tuple[str, ...]:
    """What a name shares with those that fit in its place: its type, article and possessive."""
    article = name[0] if name[0].lower() == "the" else ""
    return kind, article, "'s" if name[-1] in ("'s", "’s", "'") else ""


def _is_plain(token: str) -> bool:
    return not token.startswith(("@", "#"))
