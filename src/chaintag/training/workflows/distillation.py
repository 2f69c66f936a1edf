"""Trains a student on a teacher's chains over unlabelled text, and on any labels."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from chaintag.bundle import Bundle
from chaintag.data import Input, Sentence, Tokenizer
from chaintag.decoding.notation import Notation
from chaintag.errors import ChaintagError
from chaintag.runtime.chains import chain_groups
from chaintag.training.families import family_of
from chaintag.training.job import Job
from chaintag.training.output_folder import claimed_folder
from chaintag.training.planning import make_plan
from chaintag.training.reading import read_training_set, with_dev_set
from chaintag.training.steps import carry_out
from chaintag.training.supervision.corpora import Corpora, Labelled, TrainingData
from chaintag.training.supervision.dev_set import hold_out
from chaintag.training.text_rules import tokenizer_class
from chaintag.training.workflows.teacher_scores import TeacherScores, within_rules
from chaintag.training.workflows.teachers import Teacher, open_teacher

# From the further columns that a teacher needs, to the unlabelled inputs.
Texts = Callable[[Sequence[str | int]], Iterable[Input]]


def distill(
    job: Job, name: str, texts: Texts, train: Corpora | None, dev: Labelled | None
) -> Bundle:
    """Trains a student of the teacher `name`. Only its data differs from `train`'s."""
    if not family_of(job.settings).can_be_student:
        raise ChaintagError(
            f"the {job.settings.family.name} recipe cannot be a student. Choose another --recipe."
        )
    with claimed_folder(job):
        inputs = _not_empty(texts(()))
        rules = tokenizer_class(job)
        teacher = open_teacher(
            name, lambda tokenizer: list(islice(_split(inputs, tokenizer), 200)), rules
        )
        inputs = _not_empty(texts(teacher.columns)) if teacher.columns else inputs
        data, tokenizer = TrainingData(teacher.tagset, [], []), teacher.tokenizer
        if train is not None:
            data = _labelled(job, train, teacher, name)
            tokenizer = rules.fit(data.train)
        data = replace(data, column=data.column or teacher.learnt_column)
        unlabelled = list(_split(inputs, tokenizer))
        data = _with_unlabelled(with_dev_set(job, data, dev), unlabelled, teacher, job)
        return carry_out(make_plan(job, data, tokenizer, TeacherScores(teacher, data, job)))


def _with_unlabelled(
    data: TrainingData, sentences: list[Sentence], teacher: Teacher, job: Job
) -> TrainingData:
    """The data with these sentences added. If it has no dev set, some of them become one."""
    unlabelled = TrainingData(data.tagset, sentences, [frozenset()] * len(sentences))
    if not data.dev:
        held = hold_out(sentences, range(1, len(sentences)), job.seed)
        job.say(f"no dev set: the teacher's tags on {len(held):,} held-out sentences serve as one")
        unlabelled = unlabelled.split(held)
        data = replace(data, dev=_tagged(unlabelled.dev, teacher, job.process_threads))
    train, unmarked = [*data.train, *unlabelled.train], [*data.unmarked, *unlabelled.unmarked]
    return replace(data, train=train, unmarked=unmarked)


def _not_empty(inputs: Iterable[Input]) -> list[Input]:
    kept = [given for given in inputs if "".join(given.content).strip()]
    if not kept:
        raise ChaintagError("the unlabelled text is empty")
    return kept


def _split(inputs: Iterable[Input], tokenizer: Tokenizer) -> Iterator[Sentence]:
    """The sentences of one raw text are one document."""
    for number, given in enumerate(inputs):
        yield from (s for s in given.sentences(tokenizer, -1 - number) if s.tokens)


def _labelled(job: Job, train: Corpora, teacher: Teacher, name: str) -> TrainingData:
    data = read_training_set(job, train, teacher.tagset)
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
    for rows, posterior in chain_groups(scores.tokens, lengths, scores.edges):
        for row, path in zip(rows.tolist(), posterior.best().tolist(), strict=True):
            tags = tuple(training.tags[tag] for tag in path[: lengths[row]])
            tagged[row] = replace(tagged[row], tags=tags, scheme=training.scheme)
    return tagged
