"""Trains a student on a teacher's chains over unlabelled text, and on any labels."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import numpy as np

from chaintag.data.read.inputs import Input
from chaintag.data.sentence import Sentence
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError
from chaintag.families import family_of
from chaintag.layers.decoding.chains import Chains
from chaintag.layers.decoding.notation import Notation
from chaintag.model import Model
from chaintag.runtime.device import tagging_on
from chaintag.training.corpora import Corpora, TrainingData
from chaintag.training.dev_set import hold_out
from chaintag.training.job import Job
from chaintag.training.output_folder import claimed_folder
from chaintag.training.planning import make_plan
from chaintag.training.reading import read_training_set, with_dev_set
from chaintag.training.steps import carry_out
from chaintag.training.workflows.teacher_labels import plan_with_layers
from chaintag.training.workflows.teacher_scores import TeacherScores, within_rules
from chaintag.training.workflows.teachers import ModelTeacher, Teacher, open_teacher
from chaintag.training.workflows.text_parts import TextParts

PART_TOKENS = 400_000
_SAMPLE = 200  # the sentences from which a classifier's scheme is inferred
_SAMPLE_CHARACTERS = 1_000_000  # where inputs are long, this much has enough of them

# From the further columns that a teacher needs, to the unlabelled inputs.
Texts = Callable[[Sequence[str | int]], Iterable[Input]]


def distill(job: Job, name: str, texts: Texts, train: Corpora | None, dev: Corpora | None) -> Model:
    """Trains a student of the teacher `name`. Only its data differs from `train`'s."""
    if not family_of(job.settings).can_be_student:
        raise ChaintagError(
            f"the {job.settings.family.name} recipe cannot be a student. Choose another --recipe."
        )
    with (
        claimed_folder(job),
        tagging_on(job.device),
        TemporaryFile() as spool,
        TemporaryDirectory() as scratch,
    ):
        teacher, inputs = _teacher_and_inputs(job, name, texts)
        if isinstance(teacher, ModelTeacher) and teacher.bundle.layers:
            sentences = partial(_split, inputs)
            text_of = partial(TextParts, file=spool, part_tokens=_part_tokens(job))
            return carry_out(plan_with_layers(job, teacher, sentences, text_of, train, dev))
        labelled, tokenizer = TrainingData(teacher.tagset, [], []), teacher.tokenizer
        if train is not None:
            labelled = _labelled(job, train, teacher, name)
            tokenizer = job.tokenizer_class.fit(labelled.train)
        labelled = replace(labelled, column=labelled.column or teacher.learnt_column)
        labelled = with_dev_set(job, labelled, dev)
        text = TextParts(_split(inputs, tokenizer), spool, _part_tokens(job))
        if not text.tokens:
            raise ChaintagError("the unlabelled text is empty")
        data = _first_part(labelled, text.read(0), teacher, job)
        teaching = TeacherScores(
            teacher=teacher, job=job, labelled=labelled, text=text, scratch=Path(scratch), data=data
        )
        return carry_out(make_plan(job, data, tokenizer, teaching))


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
        name, lambda tokenizer: list(islice(_split(first, tokenizer), _SAMPLE)), job.tokenizer_class
    )
    return teacher, _not_blank(texts(teacher.columns)) if teacher.columns else chain(first, inputs)


def _part_tokens(job: Job) -> float:
    """Format 1 had no parts, and `unknown_o` keeps a value for each token from epoch to epoch."""
    return math.inf if job.format == 1 or job.settings.supervision.unknown_o else PART_TOKENS


def _first_part(
    labelled: TrainingData, sentences: Sequence[Sentence], teacher: Teacher, job: Job
) -> TrainingData:
    """The data with these sentences added. If it has no dev set, some of them become one."""
    if labelled.dev:
        return labelled.with_unlabelled(sentences)
    places, documents = range(1, len(sentences)), job.settings.recurrent.context_size > 0
    held = hold_out(sentences, places, job.seed, documents=documents)
    job.say(f"no dev set: the teacher's tags on {len(held):,} held-out sentences serve as one")
    text = TrainingData(labelled.tagset, [], []).with_unlabelled(sentences).split(held)
    dev = _tagged(text.dev, teacher, job.process_threads)
    return replace(labelled.with_unlabelled(text.train), dev=dev)


def _not_blank(inputs: Iterable[Input]) -> Iterator[Input]:
    return (given for given in inputs if any(map(str.strip, given.content)))


def _split(inputs: Iterable[Input], tokenizer: Tokenizer) -> Iterator[Sentence]:
    """The sentences of one raw text are one document."""
    for number, given in enumerate(inputs):
        yield from (s for s in given.sentences(tokenizer, -1 - number) if s.tokens)


def _labelled(job: Job, train: Corpora, teacher: Teacher, name: str) -> TrainingData:
    data = read_training_set(job, train, teacher.tagset)
    if any(sentence.layers or sentence.spans is not None for sentence in data.train):
        raise ChaintagError(
            f"{name} has one flat layer, and so has its student. Give --column one name, and leave "
            "--nested out."
        )
    if extra := sorted(data.tagset.labels - teacher.tagset.labels):
        raise ChaintagError(
            f"the labelled data has {', '.join(extra[:10])}, which {name} never gives. Rename or "
            "drop it with --map-types, or add it to the student afterwards with `train --from`."
        )
    if not data.tagset.marks_spans:
        return replace(data, tagset=teacher.tagset)
    # The student answers in the scheme of the user's own labels.
    scheme = data.train[0].scheme or data.tagset.scheme
    tagset = replace(teacher.tagset.for_training(), scheme=scheme)
    return data if scheme == "IO" else replace(data, tagset=Notation(tagset).written)


def _tagged(sentences: Sequence[Sentence], teacher: Teacher, threads: int) -> list[Sentence]:
    """The sentences with the teacher's best tags."""
    tagged, training = list(sentences), teacher.tagset.for_training()
    if not tagged:
        return []
    scores = within_rules(teacher.score(sentences, threads), teacher)
    lengths = np.array([len(sentence.tokens) for sentence in sentences])
    for rows, posterior in Chains(scores.tokens, lengths, scores.edges):
        for row, path in zip(rows.tolist(), posterior.best().tolist(), strict=True):
            tags = tuple(training.tags[tag] for tag in path[: lengths[row]])
            tagged[row] = replace(tagged[row], tags=tags, scheme=training.scheme)
    return tagged
