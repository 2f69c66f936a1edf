"""Finds a training its dev set: the user's, or some sentences that are held out."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from chaintag.data.partial import UNKNOWN, is_open
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagSet
from chaintag.errors import ChaintagError, ChaintagWarning
from chaintag.model.settings.sections import SupervisionSettings
from chaintag.runtime.backend import document_of
from chaintag.runtime.passages import number_passages
from chaintag.training.corpora import TrainingData, tags_of


def with_given_dev_set(
    data: TrainingData, dev: Sequence[Sentence], settings: SupervisionSettings
) -> TrainingData:
    """The data with the fully labelled ones of these sentences as its dev set."""
    tagset, name = data.tagset, dev[0].file or "the dev set"
    whole = [sentence for sentence in dev if is_fully_labelled(sentence, tagset, settings)]
    if not whole:
        raise ChaintagError(f"{name}: no sentence is fully labelled, so none can be scored")
    if len(whole) < len(dev):
        _warn(f"{name}: only its {len(whole):,} fully labelled sentences are scored")
    theirs = TagSet.detect(tags_of(whole))
    if tagset.is_foreign_to(theirs) or not theirs.labels:
        raise ChaintagError(
            f"{name}: its tags ({', '.join(theirs.tags[:5])}) have nothing in common with the "
            f"training set's ({', '.join(tagset.tags[:5])}), so they cannot choose an epoch"
        )
    if unseen := sorted(theirs.labels - tagset.labels):
        _warn(f"{name}: training never shows {', '.join(unseen[:10])}, so the model cannot give it")
    absent = frozenset().union(*set(data.unmarked)) - set(theirs.types)
    return replace(data, dev=whole, dev_unmarked=absent)


def is_fully_labelled(sentence: Sentence, tagset: TagSet, settings: SupervisionSettings) -> bool:
    """Whether each of its tags is known."""
    if sentence.tags is None:
        return False
    if tagset.marks_spans:
        return not any(map(is_open, set(sentence.tags)))
    return not (settings.partial and any(tag == UNKNOWN or "|" in tag for tag in sentence.tags))


def scorable(data: TrainingData, settings: SupervisionSettings) -> list[int]:
    """The places of the training sentences that are fully labelled, for every type."""
    return [
        place
        for place, sentence in enumerate(data.train)
        if not (settings.unknown_o or data.unmarked[place])
        and is_fully_labelled(sentence, data.tagset, settings)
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
    groups = [[place for _, place in group] for _, group in pairs]
    left = Counter(tag for sentence in sentences for tag in set(sentence.tags or ()))
    held: list[int] = []
    for number in np.random.default_rng(seed).permutation(len(groups)).tolist():
        tags = Counter(tag for place in groups[number] for tag in set(sentences[place].tags or ()))
        if len(held) + len(groups[number]) <= wanted and all(left[t] > tags[t] for t in tags):
            held += groups[number]
            left.subtract(tags)
    return hold_out(sentences, places, seed) if documents and 2 * len(held) < wanted else held


def _warn(message: str) -> None:
    warnings.warn(message, ChaintagWarning, stacklevel=7)
