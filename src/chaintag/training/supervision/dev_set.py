"""Finds each layer a dev set: the user's, or some training sentences that are held out."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from chaintag.data.partial import UNKNOWN, is_open
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagSet
from chaintag.errors import ChaintagError, warn
from chaintag.layers.layout import kind_of
from chaintag.model import Layer
from chaintag.model.settings.sections import SupervisionSettings
from chaintag.runtime.backend import document_of
from chaintag.runtime.passages import number_passages
from chaintag.training.job import Job
from chaintag.training.supervision.corpora import tags_of
from chaintag.training.supervision.training_data import Sentences, TrainingData, Unmarked, in_layer


def with_given_dev_set(
    data: TrainingData, dev: Sentences, settings: SupervisionSettings
) -> TrainingData:
    """The data with these sentences as its dev set, each in the layers that it labels fully."""
    whole = [
        _keeping(s, (layer for layer in data.layers if is_fully_labelled(s, layer, settings)))
        for s in dev
    ]
    unmarked = {}
    for layer in data.layers:
        if kind_of(layer).is_chain and (given := in_layer(dev, layer.name)):
            theirs = _checked_tagset(given, in_layer(whole, layer.name), layer.tagset)
            absent = {kind for each in data.unmarked for kind in each.get(layer.name, ())}
            unmarked[layer.name] = frozenset(absent - {*theirs.types})
    return replace(data, dev=[s for s in whole if s.annotations], dev_unmarked=unmarked)


def with_held_out(job: Job, data: TrainingData, *, or_copies: bool = True) -> TrainingData:
    """The data with some training sentences held out for each layer that its dev set lacks.

    Where none can be spared, `or_copies` lets the dev set have copies of them.
    """
    for layer in data.layers:
        if lacks_dev_set(data, layer):
            data = _with_held_out(job, data, layer, or_copies=or_copies)
    return data


def lacks_dev_set(data: TrainingData, layer: Layer) -> bool:
    return not any(layer.name in sentence.annotations for sentence in data.dev)


def is_fully_labelled(sentence: Sentence, layer: Layer, settings: SupervisionSettings) -> bool:
    """Whether the sentence has this layer, with no partial label in it."""
    if (own := sentence.annotations.get(layer.name)) is None:
        return False
    if layer.tagset.marks_spans:
        return not any(map(is_open, set(own.tags)))
    may_be_partial = settings.partial and kind_of(layer).is_chain
    return not (may_be_partial and any(tag == UNKNOWN or "|" in tag for tag in own.tags))


def is_scorable(
    sentence: Sentence, unmarked: Unmarked, layer: Layer, settings: SupervisionSettings
) -> bool:
    """Whether a training sentence is fully labelled in this layer, and its O hides no entity."""
    may_hide = layer.name in unmarked or (settings.unknown_o and layer.tagset.marks_spans)
    return not may_hide and is_fully_labelled(sentence, layer, settings)


def hold_out(
    sentences: Sentences, places: Sequence[int], seed: int, *, documents: bool = False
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


def _with_held_out(job: Job, data: TrainingData, layer: Layer, *, or_copies: bool) -> TrainingData:
    def can_score(place: int, layer: Layer) -> bool:
        return is_scorable(data.train[place], data.unmarked[place], layer, job.settings.supervision)

    if not (places := [place for place in range(len(data.train)) if can_score(place, layer)]):
        return data
    # Only a chain needs to see each of its tags, and few sentences have no rare lemma.
    is_chain = kind_of(layer).is_chain
    own = [s.layer(layer.name) if is_chain else s.annotated({}) for s in data.train]
    held = hold_out(own, places, job.seed, documents=job.settings.reads_documents)
    if 0 < len(held) < sum(layer.name in sentence.annotations for sentence in data.train):
        lack = f"no dev set has {layer.name}" if layer.name else "no dev set"
        job.say(f"{lack}: {len(held):,} training sentences are held out for one")
        places, rest = sorted(held), data.without(held)
    elif or_copies:
        warn("no sentence can be spared for a dev set, so dev scores are training scores")
        rest = data
    else:
        return data
    dev = [_keeping(data.train[i], (x for x in data.layers if can_score(i, x))) for i in places]
    return replace(rest, dev=[*data.dev, *dev])


def _keeping(sentence: Sentence, layers: Iterable[Layer]) -> Sentence:
    kept = {layer.name: sentence.annotations[layer.name] for layer in layers}
    return sentence if len(kept) == len(sentence.annotations) else sentence.annotated(kept)


def _checked_tagset(given: Sentences, whole: Sentences, tagset: TagSet) -> TagSet:
    """The tag set of a layer's fully labelled dev sentences, if they can score `tagset`."""
    name = given[0].file or "the dev set"
    if not whole:
        raise ChaintagError(f"{name}: no sentence is fully labelled, so none can be scored")
    if len(whole) < len(given):
        warn(f"{name}: only its {len(whole):,} fully labelled sentences are scored")
    theirs = TagSet.detect(tags_of(whole))
    if tagset.is_foreign_to(theirs) or not theirs.labels:
        raise ChaintagError(
            f"{name}: its tags ({', '.join(theirs.tags[:5])}) have nothing in common with the "
            f"training set's ({', '.join(tagset.tags[:5])}), so they cannot choose an epoch"
        )
    if unseen := sorted(theirs.labels - tagset.labels):
        warn(f"{name}: training never shows {', '.join(unseen[:10])}, so the model cannot give it")
    return theirs
