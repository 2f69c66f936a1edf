"""Reads what a training learns from, joins several corpora, and finds it a dev set."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from os import PathLike
from typing import Any

import numpy as np

from chaintag.bundle import Settings
from chaintag.data import Sentence, TagSet, read
from chaintag.data.partial import UNKNOWN, detect_tagset, is_open, is_partial, named_by, settled
from chaintag.data.tagset import TagArray
from chaintag.decoding.notation import Notation
from chaintag.errors import ChaintagError, ChaintagWarning
from chaintag.runtime.backend import document_of
from chaintag.runtime.transformer.windows import number_passages

MAX_TAGS = 4096

Labelled = str | PathLike[str] | Iterable[Sentence | tuple[Sequence[str], Sequence[str]]]
Corpora = Labelled | Sequence[str | PathLike[str] | Sequence[Sentence]]


@dataclass(frozen=True)
class TrainingData:
    """`unmarked` has, for each training sentence, the types that its corpus never marks."""

    tagset: TagSet
    train: Sequence[Sentence]
    unmarked: Sequence[frozenset[str]]
    dev: Sequence[Sentence] = ()
    dev_unmarked: frozenset[str] = frozenset()

    def split(self, held: Iterable[int]) -> "TrainingData":
        """With these training sentences as the dev set."""
        kept = sorted(set(range(len(self.train))) - set(held := sorted(held)))
        train, dev = ([self.train[i] for i in own] for own in (kept, held))
        return TrainingData(self.tagset, train, [self.unmarked[i] for i in kept], dev)


def read_corpora(train: Corpora, reading: Mapping[str, Any]) -> list[list[Sentence]]:
    if isinstance(train, str | PathLike):
        return [read(train, **reading)]
    items: list[Any] = list(train)
    if not items or not all(map(_is_corpus, items)):
        items = [items]
    return [read_labelled(item, "the training set", reading) for item in items]


def read_labelled(source: Labelled, name: str, reading: Mapping[str, Any]) -> list[Sentence]:
    if isinstance(source, str | PathLike):
        return read(source, **reading)
    if reading.get("map_types"):
        raise ChaintagError(f"map_types is for files, and {name} is not one. Give it to `read`.")
    sentences = []
    for number, item in enumerate(source):
        match item:
            case Sentence(tags=tags) if tags is not None:
                sentences.append(item)
            case ([*tokens], [*tags]) if len(tokens) == len(tags) and _are_strings(tokens + tags):
                sentences.append(Sentence(tuple(tokens), tuple(tags)))
            case _:
                raise ChaintagError(
                    f"item {number} of {name} must be a Sentence with tags, or a pair of lists of "
                    f"strings (tokens, tags) of one length, not {item!r:.80}"
                )
    if not any(sentence.tokens for sentence in sentences):
        raise ChaintagError(f"{name} has no tokens")
    array = _tags_of(sentences)
    if is_partial(array):
        array = TagArray.of(settled(sentence.tags or ()) for sentence in sentences)
    if (stray := array.first_stray()) is not None:
        number, place = array.place(stray)
        tag = array.names[array.ids[stray]]
        raise ChaintagError(
            f"item {number} of {name}, token {place}: {tag!r} is not a span tag, as most are"
        )
    return [sentence for sentence in sentences if sentence.tokens]


def join(
    corpora: Sequence[Sequence[Sentence]], settings: Settings, known: TagSet | None = None
) -> TrainingData:
    """`known` has the tags of a model that the training goes on from, or learns from."""
    tagsets = [_tagset_of(corpus, settings) for corpus in corpora]
    if any(own.marks_spans for own in ([known] if known else []) + tagsets):
        # Alone, O and ? would be plain tags.
        tagsets = [
            TagSet(("O",), "BIO") if {*own.tags} <= {"O", UNKNOWN} else own for own in tagsets
        ]
    first = known or tagsets[0]
    for corpus, own in zip(corpora, tagsets, strict=True):
        if own.marks_spans != first.marks_spans:
            raise ChaintagError(
                f"{name_of(corpus)}: its tags ({', '.join(own.tags[:5])}) are of another kind than "
                f"the others ({', '.join(first.tags[:5])}): only one of the two marks spans. "
                "If the tags are in another column, pass --column."
            )
    tagset = _union([known, *tagsets] if known else tagsets)
    _check_size(tagset, name_of(corpora[0]) if corpora else "the model")
    train, unmarked = [], []
    for corpus, own in zip(corpora, tagsets, strict=True):
        train += [s if s.scheme == own.scheme else replace(s, scheme=own.scheme) for s in corpus]
        # A corpus with no entity at all is there to show what is none.
        absent = set(tagset.types) - set(own.types) if own.types and settings.unknown_types else ()
        unmarked += [frozenset(absent)] * len(corpus)
    return TrainingData(tagset, train, unmarked)


def with_dev(material: TrainingData, dev: Sequence[Sentence], settings: Settings) -> TrainingData:
    tagset, name = material.tagset, dev[0].file or "the dev set"
    whole = [sentence for sentence in dev if is_whole(sentence, tagset, settings)]
    if not whole:
        raise ChaintagError(f"{name}: no sentence is fully labelled, so none can be scored")
    if len(whole) < len(dev):
        _warn(f"{name}: only its {len(whole):,} fully labelled sentences are scored")
    theirs = TagSet.detect(_tags_of(whole))
    if tagset.is_foreign_to(theirs) or not theirs.labels:
        raise ChaintagError(
            f"{name}: its tags ({', '.join(theirs.tags[:5])}) have nothing in common with the "
            f"training set's ({', '.join(tagset.tags[:5])}), so they cannot choose an epoch"
        )
    if unseen := sorted(theirs.labels - tagset.labels):
        _warn(f"{name}: training never shows {', '.join(unseen[:10])}, so the model cannot give it")
    absent = frozenset().union(*set(material.unmarked)) - set(theirs.types)
    return replace(material, dev=whole, dev_unmarked=absent)


def is_whole(sentence: Sentence, tagset: TagSet, settings: Settings) -> bool:
    """Whether each of its tags is known."""
    if sentence.tags is None:
        return False
    if tagset.marks_spans:
        return not any(map(is_open, set(sentence.tags)))
    return not (settings.partial and any(tag == UNKNOWN or "|" in tag for tag in sentence.tags))


def scorable(material: TrainingData, settings: Settings) -> list[int]:
    """The training sentences whose tags are the whole truth."""
    return [
        place
        for place, sentence in enumerate(material.train)
        if not (settings.unknown_o or material.unmarked[place])
        and is_whole(sentence, material.tagset, settings)
    ]


def hold_out(
    sentences: Sequence[Sentence], places: Sequence[int], seed: int, *, documents: bool = False
) -> list[int]:
    """A tenth of these places, for a dev set, but no more than 500.

    Training keeps a sentence of each tag, which may leave none to spare. `documents` keeps each
    document together, where some are small enough.
    """
    wanted = min(max(len(places) // 10, 1), 500)
    numbers = number_passages(document_of(sentences[i]) if documents else None for i in places)
    pairs = groupby(zip(numbers, places, strict=True), lambda pair: pair[0])
    groups = [[place for _, place in own] for _, own in pairs]
    left = Counter(tag for sentence in sentences for tag in set(sentence.tags or ()))
    held: list[int] = []
    for number in np.random.default_rng(seed).permutation(len(groups)).tolist():
        tags = Counter(tag for place in groups[number] for tag in set(sentences[place].tags or ()))
        if len(held) + len(groups[number]) <= wanted and all(left[t] > tags[t] for t in tags):
            held += groups[number]
            left.subtract(tags)
    return hold_out(sentences, places, seed) if documents and 2 * len(held) < wanted else held


def name_of(corpus: Sequence[Sentence]) -> str:
    return corpus[0].file or "the training set"


def _is_corpus(item: object) -> bool:
    if isinstance(item, list | tuple):
        return bool(item) and isinstance(item[0], Sentence)
    return isinstance(item, str | PathLike)


def _are_strings(values: list[Any]) -> bool:
    return all(isinstance(value, str) for value in values)


def _tags_of(sentences: Sequence[Sentence]) -> TagArray:
    return TagArray.of(sentence.tags or () for sentence in sentences)


def _tagset_of(sentences: Sequence[Sentence], settings: Settings) -> TagSet:
    tagset = detect_tagset(_tags_of(sentences))
    if tagset.marks_spans or not settings.partial:
        return tagset
    names = named_by(choice for tag in tagset.tags for choice in tag.split("|") if choice)
    return TagSet(TagArray.of([names]).names, "plain")


def _union(tagsets: Sequence[TagSet]) -> TagSet:
    """In the scheme of the first, unless that is IO and another can part two spans that touch."""
    if len(tagsets) == 1:
        return tagsets[0]
    if not tagsets[0].marks_spans:
        return TagSet(TagArray.of(own.tags for own in tagsets).names, "plain")
    schemes = [own.scheme for own in tagsets if own.types]
    scheme = next((name for name in schemes if name != "IO"), "IO")
    names = TagArray.of(own.for_training().tags for own in tagsets).names
    return Notation(TagSet(names, scheme)).written


def _check_size(tagset: TagSet, name: str) -> None:
    count = len(tagset.for_training().tags)
    advice = "If the tags are in another column, pass --column."
    if count < 2:
        tag = (*tagset.tags, UNKNOWN)[0]
        raise ChaintagError(f"{name}: every token is tagged {tag!r}: nothing to learn. {advice}")
    if count > MAX_TAGS:
        raise ChaintagError(f"{name}: {count:,} tags is over the limit of {MAX_TAGS:,}. {advice}")


def _warn(message: str) -> None:
    warnings.warn(message, ChaintagWarning, stacklevel=6)
