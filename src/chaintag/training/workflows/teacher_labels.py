"""Distillation from a model with layers, whose answers on the text are the student's labels."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import tee

import numpy as np

from chaintag.data.sentence import Sentence
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError
from chaintag.layers.decoding.notation import Rules
from chaintag.runtime.tagger import Tagger
from chaintag.training.corpora import Corpora, TrainingData
from chaintag.training.job import Job
from chaintag.training.layers.dev import answer_in
from chaintag.training.layers.fine_tuning import with_answers
from chaintag.training.layers.reading import with_held_out_dev_sets
from chaintag.training.plan import ChainScores, Plan
from chaintag.training.planning import make_plan
from chaintag.training.reading import read_parts, with_layers_and_dev_set
from chaintag.training.workflows.teachers import ModelTeacher
from chaintag.training.workflows.text_parts import TextParts


@dataclass(frozen=True)
class TeacherLabels:
    """A teacher's role in a plan, for one part of the text that it has labelled."""

    identity: int
    labelled: TrainingData
    text: TextParts
    data: TrainingData  # the user's labelled data, and then this part's text

    @property
    def text_identity(self) -> int:
        return self.text.identity if self.parts > 1 else 0

    @property
    def parts(self) -> int:
        return self.text.count

    @property
    def scores(self) -> ChainScores:
        """None are needed, since the sentences have their labels."""
        return ChainScores(np.zeros((0, 0), np.float32), Rules.of(self.data.tagset))

    def part(self, number: int) -> "TeacherLabels":
        return replace(self, data=self.labelled.with_unlabelled(self.text.read(number)))


def plan_with_layers(
    job: Job,
    teacher: ModelTeacher,
    cut: Callable[[Tokenizer], Iterable[Sentence]],
    spool: Callable[[Iterable[Sentence]], TextParts],
    train: Corpora | None,
    dev: Corpora | None,
) -> Plan:
    """The student's plan. `cut` gives the text's sentences, and `spool` keeps them on disk."""
    known = [replace(layer, seen=()) for layer in teacher.bundle.layers]
    parts, column = ([], None) if train is None else read_parts(job, train, known)
    labelled = with_layers_and_dev_set(job, parts, column, dev, known)
    tokenizer = job.tokenizer_class.fit(labelled.train) if parts else teacher.tokenizer
    tagger = Tagger(teacher.bundle, teacher.backend, job.process_threads)

    def with_labels(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        sentences, ahead = tee(sentences)
        for sentence, record in zip(sentences, tagger.stream(ahead), strict=True):
            answers = {layer.name: answer_in(record, layer.name) for layer in known}
            yield with_answers(sentence.annotated({}), answers, labelled.layers)

    job.say("the teacher labels the text")
    text = spool(with_labels(cut(tokenizer)))
    if not text.tokens:
        raise ChaintagError("the unlabelled text is empty")
    data = with_held_out_dev_sets(job, labelled.with_unlabelled(text.read(0)))
    return make_plan(job, data, tokenizer, TeacherLabels(teacher.identity, labelled, text, data))
