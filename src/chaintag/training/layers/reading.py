"""Decides whether a training has layers, and which layer each corpus and dev set fills."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

from chaintag.data.read.options import column_names
from chaintag.data.sentence import Sentence
from chaintag.errors import ChaintagError, ChaintagWarning
from chaintag.families import family_of
from chaintag.model import Layer
from chaintag.training.corpora import TrainingData, name_of, qualified
from chaintag.training.dev_set import (
    hold_out,
    is_fully_labelled,
    scorable,
    with_given_dev_set,
)
from chaintag.training.job import Job
from chaintag.training.layers.corpora import (
    Corpus,
    as_layer,
    default_name,
    join_layers,
    kind_of,
    layer_names,
    matching_layer,
    with_first_layer,
)


def obstacle(job: Job) -> str | None:
    """Why the job cannot train layers, and the way out, if it cannot."""
    settings = job.settings
    if not family_of(settings).takes_layers:
        return f"the {settings.family.name} family cannot learn them. Use --recipe fast."
    if (settings.head.name, settings.head.constrain) != ("crf", True):
        return (
            f"each has the head that suits it, and not {settings.head.name}. Leave the head unset."
        )
    if job.cost or settings.objective != type(settings.objective)():
        return "they are trained by likelihood alone. Leave out the objective and its costs."
    if settings.supervision.unknown_o:
        return "unknown_o is for one flat layer. Mark what is unknown with ? instead."
    return None


def check_takes_layers(job: Job) -> None:
    if cause := obstacle(job):
        raise ChaintagError(f"this training has several layers or nested entities, but {cause}")


def calls_for_layers(job: Job, corpora: Sequence[Corpus], column: str | None) -> bool:
    """Whether the model gets layers. One column that suits a flat model badly is one too."""
    sentences = [sentence for corpus in corpora for sentence in corpus]
    source = job.extended_model
    if any(s.layers or s.spans is not None for s in sentences) or (source and source.layers):
        return True
    if len(corpora) > 1 and len(column_names(job.reading.get("column"))) > 1:
        return True
    if source or job.format == 1 or job.recipe.sets("head") or job.settings.supervision.partial:
        return False
    return not obstacle(job) and kind_of(column or "", sentences) != "tags"


def layered_data(
    job: Job, corpora: Sequence[Corpus], asked: Sequence[str], known: Sequence[Layer]
) -> TrainingData:
    """The training set. `asked` are the user's columns, and `known` the layers learnt before."""
    check_takes_layers(job)
    supervision, old = job.settings.supervision, [layer.name for layer in known]
    present = list(dict.fromkeys(name for corpus in corpora for name in layer_names(corpus)))
    flat = [place for place, corpus in enumerate(corpora) if not layer_names(corpus)]
    free = _free_names(asked, present, len(flat), nested=bool(job.reading.get("nested")))
    named, others = list(corpora), list(known)
    if flat and present and not free:
        others += join_layers(corpora, present, (), supervision).layers
    for number, place in enumerate(flat):
        corpus = corpora[place]
        match = matching_layer(corpus, known) or matching_layer(corpus, others)
        if (
            len(asked) == 1 and asked[0] not in old
        ):  # It says where the tags are, and need be no name.
            name = match or (default_name(corpus) if asked[0].isdecimal() else asked[0])
        elif free:
            name = free[number % len(free)]
        elif match or not present:
            name = match or default_name(corpus)
        else:
            raise ChaintagError(
                f"{name_of(corpus)} has none of the columns {', '.join(present)}, and its tags "
                "are like none of theirs. Name a layer for it, as in "
                f"--column {','.join(present)},{default_name(corpus)}."
            )
        if present or known or (len(flat) > 1 and len(asked) > 1):
            job.say(f"{name_of(corpus)} fills the layer {name}")
        named[place] = as_layer(corpus, name)
    filled = [name for corpus in named for name in layer_names(corpus)]
    order = [name.lower() for name in asked] if len(asked) > 1 else []
    chosen = [name for wanted in order for name in filled if name.lower() == wanted]
    names = dict.fromkeys(
        [*chosen, *old, *filled] if len(chosen) >= len(set(filled)) else [*old, *filled]
    )
    return join_layers(named, list(names), known, supervision)


def _free_names(
    asked: Sequence[str], present: Sequence[str], flat: int, *, nested: bool
) -> list[str]:
    """The user's names that are no corpus's column, and so are for the `flat` corpora, in order."""
    taken = {name.lower() for name in present}
    free = [name for name in asked if name.lower() not in taken and not name.isdecimal()]
    if nested:  # The names after the first may be its inner levels.
        return free[: min(flat, 1)]
    if len(asked) > 1 and (len(free) > flat or 1 < len(free) < flat):
        raise ChaintagError(f"no corpus has the column {free[-1]}. Check --column.")
    return free


def with_given_dev_sets(job: Job, data: TrainingData, corpora: Sequence[Corpus]) -> TrainingData:
    """The data with these corpora as its dev set."""
    settings = job.settings.supervision
    given = [s for corpus in corpora for s in _named(corpus, data.layers)]
    data = replace(data, dev=[with_first_layer(sentence, data.layers) for sentence in given])
    for layer in data.layers:
        own = data.of_layer(layer)
        if own.dev and layer.is_chain:
            absent = with_given_dev_set(own, own.dev, settings).dev_unmarked
            data = replace(data, dev_unmarked=data.dev_unmarked | qualified(layer, absent))
    return data


def with_held_out_dev_sets(job: Job, data: TrainingData) -> TrainingData:
    """The data with some training sentences held out for each layer that its dev set lacks."""
    for layer in data.layers:
        if layer.name in layer_names(data.train) and layer.name not in layer_names(data.dev):
            data = _with_held_out(job, data, layer)
    return replace(data, dev=[_scorable_part(job, sentence, data.layers) for sentence in data.dev])


def _named(corpus: Corpus, layers: Sequence[Layer]) -> Corpus:
    """A dev set with the names of the model's layers."""
    names = [layer.name for layer in layers]
    if set(layer_names(corpus)) & set(names):
        return corpus
    name = names[0] if len(names) == 1 else matching_layer(corpus, layers)
    if name is None or layer_names(corpus):
        raise ChaintagError(
            f"{corpus[0].file or 'the dev set'} has none of the layers {', '.join(names)}, "
            "so it cannot choose an epoch"
        )
    return as_layer(corpus, name)


def _with_held_out(job: Job, data: TrainingData, layer: Layer) -> TrainingData:
    own = data.of_layer(layer)
    numbers = [n for n, sentence in enumerate(data.train) if layer.name in (sentence.layers or ())]
    places = scorable(own, job.settings.supervision) if layer.is_chain else range(len(numbers))
    # Only a chain needs a sentence of each tag, and few sentences have no rare lemma.
    sentences = own.train if layer.is_chain else [replace(s, tags=None) for s in own.train]
    held = hold_out(sentences, places, job.seed, documents=job.settings.reads_documents)
    if held and len(held) < len(numbers):
        job.say(
            f"no dev set has {layer.name}: {len(held):,} training sentences are held out for one"
        )
        rest = data.split(numbers[place] for place in held)
        return replace(rest, dev=[*data.dev, *rest.dev])
    if places:
        message = "no sentence can be spared for a dev set, so dev scores are training scores"
        warnings.warn(message, ChaintagWarning, stacklevel=6)
    return replace(data, dev=[*data.dev, *(data.train[numbers[place]] for place in places)])


def _scorable_part(job: Job, sentence: Sentence, layers: Sequence[Layer]) -> Sentence:
    """The sentence without the layers in which some of its tags are unknown."""
    kept = {
        layer.name: own
        for layer in layers
        if (own := sentence.annotations.get(layer.name)) is not None
        and (
            not layer.is_chain
            or is_fully_labelled(sentence.layer(layer.name), layer.tagset, job.settings.supervision)
        )
    }
    return sentence.annotated(kept)
