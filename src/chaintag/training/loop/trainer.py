"""What the training loop needs of a family of models, and how the dev set is scored."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from chaintag.data.annotation import Annotation
from chaintag.data.sentence import Sentence
from chaintag.families import open_backend
from chaintag.layers.kind import LayerKind
from chaintag.layers.layout import LayerScores
from chaintag.model import Calibration, Layer, Model, Settings, Training
from chaintag.runtime.batch import annotate
from chaintag.training.job import Job
from chaintag.training.loop.progress import Progress
from chaintag.training.plan import Plan
from chaintag.training.supervision.dev_set import lacks_dev_set
from chaintag.training.supervision.training_data import Sentences, runs

Arrays = dict[str, NDArray[Any]]
# A model's layers, and batches of dev sentences with the scores that those layers decode.
DevOutputs = tuple[Sequence[LayerKind], Iterable[tuple[Sentences, LayerScores]]]
T = TypeVar("T")


class FamilyTrainer(ABC):
    """Holds a model while it trains. `vocabularies` and `files` are stored with its weights."""

    vocabularies: Mapping[str, Sequence[str]] = {}
    files: Mapping[str, bytes] = {}

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    @staticmethod
    def can_do(job: Job, settings: Settings) -> bool:
        """Whether it can do this job, where its family has another trainer to leave it to."""
        return True

    @staticmethod
    def check(job: Job, settings: Settings, layers: Sequence[Layer]) -> None:
        """Refuses a job that it cannot do, before the slow steps."""
        return

    def running(self) -> AbstractContextManager[None]:
        """A context that sets up whatever of the process's state the epochs need."""
        return nullcontext()

    @abstractmethod
    def run_epoch(self, number: int, progress: Progress) -> float:
        """Returns the loss for a token. An epoch depends on the state and its number alone."""

    def is_warming_up(self, number: int) -> bool:
        """Whether any later epoch is to be preferred to this one, whatever its score."""
        return False

    @abstractmethod
    def weights(self) -> Arrays:
        """A copy of the model as it would be kept now."""

    @abstractmethod
    def state(self) -> Arrays:
        """All that a checkpoint must hold for the next epoch."""

    @abstractmethod
    def restore(self, state: Arrays) -> None:
        """Takes up what `state` gave."""

    def gather(self, value: T) -> list[T]:
        """Each process's value."""
        return [value]

    def model(self, weights: Arrays) -> Model:
        """The model with these weights, not yet calibrated."""
        plan = self.plan
        return Model(
            settings=plan.settings,
            tokenizer=plan.tokenizer,
            vocabularies=self.vocabularies,
            vectors=plan.vectors,
            weights=weights,
            layers=plan.layers_to_store,
            training=Training(plan.job.recipe.name, plan.identity, (), 0),
            files=self.files,
        )

    def dev_outputs(self) -> DevOutputs:
        """Runs the model that `weights` gives on this process's share of the dev set."""
        backend, plan = open_backend(self.model(self.weights())), self.plan
        return backend.layers, ((run, backend.scores(run, plan.threads)) for run in runs(plan.dev))

    def dev_scores(self) -> dict[str, float]:
        """The F1, or else the accuracy, of each layer that the dev set has."""
        plan, (kinds, batches) = self.plan, self.dev_outputs()
        counts = np.zeros((len(kinds), 2))  # how much is right, and out of how much
        for sentences, scores in batches:
            words = [sentence.tokens for sentence in sentences]
            for kind, own, row in zip(kinds, scores.layers, counts, strict=True):
                answers = annotate(
                    kind, own, words, [Calibration()] * kind.layer.levels, plan.threads
                )
                unmarked = plan.data.dev_unmarked.get(kind.layer.name, frozenset())
                pairs = zip(sentences, answers, strict=True)
                row += np.sum([_right_and_all(kind, *pair, unmarked) for pair in pairs], axis=0)
        totals = zip(plan.layers, np.sum(self.gather(counts), axis=0).tolist(), strict=True)
        return {
            layer.name: right / max(total, 1)
            for layer, (right, total) in totals
            if not lacks_dev_set(plan.data, layer)
        }


def _right_and_all(
    kind: LayerKind, sentence: Sentence, answer: Annotation, unmarked: frozenset[str]
) -> tuple[int, int]:
    """One sentence's share of the numerator and the denominator of its layer's dev score."""
    if (gold := sentence.annotations.get(kind.layer.name)) is None:
        return 0, 0
    if kind.layer.tagset.marks_spans:
        truth = set(gold.all_spans())
        found = {(e.start, e.end, e.type) for e in answer.entities or () if e.type not in unmarked}
        return 2 * len(truth & found), len(truth) + len(found)
    triples = zip(sentence.tokens, gold.tags, answer.tags, strict=True)
    right = [tag == given for word, given, tag in triples if kind.is_given(word, given)]
    return sum(right), len(right)
