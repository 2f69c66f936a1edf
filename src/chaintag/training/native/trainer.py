"""Trains a recurrent network on the native core alone, by likelihood and with CRF heads."""

from collections.abc import Sequence

import numpy as np

from chaintag.data.sentence import Sentence
from chaintag.errors import warn
from chaintag.kernels.chain import Ints
from chaintag.layers.kind import Step
from chaintag.layers.layout import kind_of
from chaintag.model import Settings
from chaintag.runtime.recurrent.batch import Batch
from chaintag.runtime.recurrent.lexicon import UNKNOWN
from chaintag.runtime.recurrent.weights import SUBWORD_TABLE, table_name
from chaintag.training.job import Job
from chaintag.training.loop.progress import Progress
from chaintag.training.loop.stepping import SteppingTrainer, TrainingBatches
from chaintag.training.loop.trainer import Arrays
from chaintag.training.loop.vocabulary import Vocabulary
from chaintag.training.loop.word_batches import WordBatches
from chaintag.training.native import layers, parameters
from chaintag.training.native.likelihood import gradient_of_scores
from chaintag.training.native.optimiser import NativeOptimiser
from chaintag.training.plan import Plan
from chaintag.training.recipe import MOST_BATCH_TOKENS
from chaintag.training.targets import Targets


def _is_too_small_for_cuda(settings: Settings) -> bool:
    """Whether CUDA is asked for with the default sizes, at which one CPU core outran an H100."""
    recurrent, optimiser = settings.recurrent, settings.optimiser
    return (
        optimiser.device.partition(":")[0] == "cuda"
        and recurrent.hidden_size * recurrent.depth <= Settings().recurrent.hidden_size
        and optimiser.batch_tokens <= MOST_BATCH_TOKENS
        and not optimiser.batch_sentences
    )


class NativeTrainer(SteppingTrainer):
    """The same training as `RecurrentTrainer`'s, but for its random numbers."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        if (device := plan.settings.optimiser.device).startswith("cuda"):
            warn(f"a network this small trains faster on the CPU, so it does not use {device}")
        settings = plan.settings.recurrent
        self._noise = np.random.default_rng(plan.seed)
        vocabulary = Vocabulary(plan, lambda count: self._noise.random(count))
        self._vocabulary, self.vocabularies = vocabulary, vocabulary.lexicon.vocabularies
        self.batches, self._word_chances = vocabulary.batches, vocabulary.word_chances()
        self._tables = {name: table_name(name) for name in vocabulary.lexicon.features}
        layouts = parameters.layouts(settings, vocabulary.lexicon, plan.layers)
        schedule = self.checked_schedule(parameters.count_weights(layouts), [], on_cpu=True)
        weights = parameters.starting_weights(layouts, settings, vocabulary.lexicon, plan.seed)
        weights |= vocabulary.pretrained
        self.start_from_source(weights)
        tables = [*self._tables.values(), SUBWORD_TABLE]
        for each in self.targets.layouts:
            if learner := kind_of(each.layer).learner:
                tables += [each.prefix + name for name in learner.tables]
        self.optimiser = NativeOptimiser(
            weights, list(layouts), tables, schedule, plan.threads, parameters.paces(settings)
        )

    @staticmethod
    def can_do(job: Job, settings: Settings) -> bool:
        optimiser = settings.optimiser
        return (
            (settings.head.name, settings.objective, job.cost)
            == ("crf", Settings().objective, None)
            and (optimiser.optimizer, settings.recurrent.initialisation) == ("adamw", "default")
            and (optimiser.device in ("auto", "cpu") or _is_too_small_for_cuda(settings))
            and job.processes.size == 1
        )

    def batches_of(self, sentences: Sequence[Sentence]) -> WordBatches:
        return self._vocabulary.batches_of(sentences)

    def run_epoch(self, number: int, progress: Progress) -> float:
        self._noise = self.noise(number)
        loss = super().run_epoch(number, progress)
        self.optimiser.settle()
        return loss

    def weights(self) -> Arrays:
        return self.optimiser.averaged()

    def state(self) -> Arrays:
        return self.optimiser.state() | self.targets.state()

    def restore(self, state: Arrays) -> None:
        self.optimiser.restore(state)
        self.targets.restore(state)

    def take_step(
        self, batches: TrainingBatches, targets: Targets, step: list[Ints], done: float
    ) -> None:
        for rows in step:
            self.add_gradients(batches.batch(rows), targets, rows)
        self.optimiser.step(done)

    def add_gradients(self, batch: Batch, targets: Targets, rows: Ints) -> None:
        """Runs one batch forward and backward."""
        weights, gradients = self.optimiser.weights, self.optimiser.gradients
        model = layers.Network(
            settings=self.plan.settings,
            weights=weights,
            gradients=gradients,
            threads=self.plan.threads,
            random=self._noise,
        )
        embedder = layers.EmbedderPass(model, batch, self._features(batch))
        encoder = layers.EncoderPass(model, embedder, batch.lengths)
        scorer = layers.ContextPass if self.plan.settings.reads_documents else layers.EmissionsPass
        emissions = scorer(model, encoder.outputs, batch)
        scale = 1 / self.loss_divisor
        step = Step(weights, gradients, scale, self._noise, self.optimiser.touch, model.threads)
        gradient = gradient_of_scores(targets, emissions.outputs, rows, batch.lengths, step)
        embedder.backward(encoder.backward(emissions.backward(gradient)))

    def _features(self, batch: Batch) -> dict[str, Ints]:
        """Each input's row of each table. Values turn unknown at random, but for the shape."""
        if batch.words.subwords:
            self.optimiser.touch(SUBWORD_TABLE, batch.words.subwords[0])
        features = batch.words.features[layers.input_words(batch, self.plan.settings)].T
        kept, found = 1 - self.plan.settings.recurrent.affix_dropout, {}
        for (name, table), rows in zip(self._tables.items(), features, strict=True):
            chances = self._word_chances[rows] if name == "word" else 1 if name == "shape" else kept
            found[table] = np.where(self._noise.random(len(rows)) < chances, rows, UNKNOWN)
            self.optimiser.touch(table, found[table])
        return found
