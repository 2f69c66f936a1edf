"""Trains a student on a teacher's distributions over unlabelled text, and on any labels."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import entry_points
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from chaintag.data.read.inputs import Input
from chaintag.data.sentence import Sentence
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError, require
from chaintag.layers.decoding.notation import Notation
from chaintag.layers.kind import LayerKind
from chaintag.layers.layout import kind_of
from chaintag.model import Calibration, Layer, Model, read_model_folder
from chaintag.model.manifest import CHECKPOINT, MANIFEST
from chaintag.runtime.device import tagging_on
from chaintag.training.fine_tuning import with_origins
from chaintag.training.job import Job
from chaintag.training.planning import make_plan
from chaintag.training.reading import read_training_set, with_dev_set
from chaintag.training.steps import as_resumed, carry_out, claimed_folder
from chaintag.training.supervision.corpora import Corpora, sentences_of
from chaintag.training.supervision.dev_set import hold_out, lacks_dev_set, with_held_out
from chaintag.training.supervision.teachers import ModelTeacher, Teacher, best_answers
from chaintag.training.supervision.teaching import Teaching, TextParts
from chaintag.training.supervision.training_data import Origin, Sentences, TrainingData, in_layer

PART_TOKENS = 400_000
_SAMPLE = 200  # the sentences from which a classifier's scheme is inferred
_ORIGIN_SAMPLE = 500  # the sentences that show which of its types coincide with a source model's
_SAMPLE_CHARACTERS = 1_000_000  # where inputs are long, this much has enough of them
# How spaCy names its own pipelines, as in en_core_web_sm.
_SPACY_NAME = re.compile(r"[a-z]{2,3}_(core|ent)_[a-z]+_(sm|md|lg|trf)")

# From the further columns that a teacher needs, to the unlabelled inputs.
Texts = Callable[[Sequence[str | int]], Iterable[Input]]


def distill(job: Job, name: str, texts: Texts, train: Corpora | None, dev: Corpora | None) -> Model:
    """Trains a student of the teacher `name`. Only its data differs from `train`'s."""
    if not job.family.is_network:
        raise ChaintagError(
            f"the {job.settings.family.name} recipe cannot be a student. Choose another --recipe."
        )
    with (
        claimed_folder(job),
        tagging_on(job.device),
        TemporaryFile() as spool,
        TemporaryDirectory() as scratch,
    ):
        job = as_resumed(job)
        teacher, inputs = _teacher_and_inputs(job, name, texts)
        labelled, known = read_training_set(
            job, train, [_unlearnt(x.layer) for x in teacher.layers]
        )
        taught = {ours.name: theirs for ours, theirs in zip(known, teacher.layers, strict=True)}
        layers = tuple(_with_teachers_tags(x, labelled, taught, name) for x in labelled.layers)
        tokenizer = teacher.tokenizer
        if job.source_model:
            tokenizer = job.source_model.tokenizer
        elif labelled.train:
            tokenizer = Tokenizer.fit(labelled.train, simple=job.has_simple_tokenizer)
        labelled = with_dev_set(job, replace(labelled, layers=layers), dev)
        labelled = with_held_out(job, labelled, or_copies=False)
        text = TextParts(sentences_of(inputs, tokenizer), spool, _part_tokens(job))
        if not text.tokens:
            raise ChaintagError("the unlabelled text is empty")
        data = _first_part(job, labelled, text.read(0), teacher, taught)
        if job.source_model:
            data = replace(data, origins=_origins(job, data, teacher, taught))
        teaching = Teaching(
            teacher=teacher,
            layers=taught,
            job=job,
            labelled=labelled,
            text=text,
            scratch=Path(scratch),
            data=data,
        )
        return carry_out(make_plan(job, data, tokenizer, teaching))


def open_teacher(
    name: str, sample: Callable[[Tokenizer], list[Sentence]], rules: Tokenizer
) -> Teacher:
    """Opens a chaintag model or a spaCy pipeline, or else a Hugging Face classifier.

    `sample` gives sentences from which the classifier's scheme is inferred. `rules` are the
    student's default ones: a teacher reads words as the student will.
    """
    if any((Path(name) / file).exists() for file in (MANIFEST, CHECKPOINT)):
        return ModelTeacher(read_model_folder(name), rules)
    if _is_spacy_pipeline(name):
        require("spacy", extra="spacy")
        from chaintag.training.workflows.spacy_teacher import SpacyTeacher

        return SpacyTeacher(name, rules)
    require("torch", extra="transformers")
    from chaintag.training.workflows.hub_teacher import HubTeacher

    return HubTeacher(name, sample, rules)


def _is_spacy_pipeline(name: str) -> bool:
    """Whether it is a pipeline's folder or its name. One of spaCy's own may not be installed."""
    if Path(name).is_dir():
        return (Path(name) / "config.cfg").exists()
    return bool(_SPACY_NAME.fullmatch(name) or entry_points(group="spacy_models", name=name))


def _teacher_and_inputs(job: Job, name: str, texts: Texts) -> tuple[Teacher, Iterator[Input]]:
    """The teacher, which may look at the start of the text, and a stream of all the inputs."""
    inputs = _not_blank(texts(()))
    first, size = [], 0
    for given in inputs:
        first.append(given)
        if len(first) == _SAMPLE or (size := size + len(given.content)) > _SAMPLE_CHARACTERS:
            break
    if not first:
        raise ChaintagError("the unlabelled text is empty")
    teacher = open_teacher(
        name,
        lambda tokenizer: list(islice(sentences_of(first, tokenizer), _SAMPLE)),
        job.default_tokenizer,
    )
    return teacher, _not_blank(texts(teacher.columns)) if teacher.columns else chain(first, inputs)


def _part_tokens(job: Job) -> float:
    """How many tokens a part of the text may have.

    There is no limit under `unknown_o`, which keeps a value for each token between epochs, nor for
    a resumed training that began with the simple tokeniser, before there were parts.
    """
    is_whole = job.settings.supervision.unknown_o or job.has_simple_tokenizer
    return math.inf if is_whole else PART_TOKENS


def _unlearnt(layer: Layer) -> Layer:
    """A teacher's layer as its student starts with it."""
    return replace(layer, calibrations=(Calibration(),) * layer.levels, seen=(), dev=None)


def _with_teachers_tags(
    layer: Layer, data: TrainingData, taught: Mapping[str, LayerKind], teacher: str
) -> Layer:
    """A chain with its teacher's training tags, in the scheme of the user's own labels."""
    if layer.name not in taught or not kind_of(layer).is_chain:
        return layer
    theirs, labelled = taught[layer.name].layer.tagset, in_layer(data.train, layer.name)
    if extra := sorted(layer.tagset.labels - theirs.labels):
        raise ChaintagError(
            f"the labelled data has {', '.join(extra[:10])}, which {teacher} never gives. Rename "
            "or drop it with --map-types, or add it to the student afterwards with `train --from`."
        )
    if not (labelled and theirs.marks_spans):
        return replace(layer, tagset=theirs)
    tagset = replace(theirs.for_training(), scheme=labelled[0].scheme or theirs.scheme)
    return layer if tagset.scheme == "IO" else replace(layer, tagset=Notation(tagset).written)


def _first_part(
    job: Job,
    labelled: TrainingData,
    text: Sentences,
    teacher: Teacher,
    taught: Mapping[str, LayerKind],
) -> TrainingData:
    """The data with this text added, of which some becomes the dev set of layers that lack one."""
    tagged = partial(_tagged, job, teacher, taught)
    if job.began_with.get("labelled_text"):  # It resumes a training on the teacher's best answers.
        return with_held_out(job, labelled.with_unlabelled(tagged(text, list(taught))))
    lacking = [x.name for x in labelled.layers if x.name in taught and lacks_dev_set(labelled, x)]
    places, documents = range(1, len(text)), job.settings.recurrent.context_size > 0
    if not (lacking and (held := set(hold_out(text, places, job.seed, documents=documents)))):
        return labelled.with_unlabelled(text)
    job.say(f"no dev set: the teacher's tags on {len(held):,} held-out sentences serve as one")
    data = labelled.with_unlabelled([s for place, s in enumerate(text) if place not in held])
    return replace(data, dev=[*data.dev, *tagged([text[i] for i in sorted(held)], lacking)])


def _tagged(
    job: Job,
    teacher: Teacher,
    taught: Mapping[str, LayerKind],
    sentences: Sentences,
    names: Sequence[str],
) -> list[Sentence]:
    """The sentences with the teacher's best answers in these layers."""
    threads = job.process_threads
    scores = dict(zip(taught, teacher.score(sentences, threads), strict=True))
    answers = [best_answers(teacher, taught[x], scores[x], sentences, threads) for x in names]
    rows = zip(sentences, *answers, strict=True)
    return [s.annotated(dict(zip(names, own, strict=True))) for s, *own in rows]


def _origins(
    job: Job, data: TrainingData, teacher: Teacher, taught: Mapping[str, LayerKind]
) -> Mapping[str, Origin]:
    """The source model's layers and tags that the student's start as."""
    if source := job.extended_model:
        kept = {label for layer in data.layers for label in layer.tagset.labels}
        if lost := sorted({label for x in source.layers for label in x.tagset.labels} - kept):
            raise ChaintagError(
                f"{source.name} has {', '.join(lost[:10])}, which the teacher never gives, so the "
                "student cannot keep that. Pass --replace-types."
            )
        return with_origins(job, replace(data, train=())).origins
    text = [sentence for sentence in data.train if not sentence.annotations]
    sample = _tagged(job, teacher, taught, text[:: len(text) // _ORIGIN_SAMPLE + 1], list(taught))
    return with_origins(job, replace(data, train=[*data.train, *sample])).origins


def _not_blank(inputs: Iterable[Input]) -> Iterator[Input]:
    return (given for given in inputs if any(map(str.strip, given.content)))
