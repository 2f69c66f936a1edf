"""Trains a recurrent network with a CRF head or with layers on the native core alone."""

from collections.abc import Sequence

import numpy as np

from chaintag.data.sentence import Sentence
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding.chains import padded_chain
from chaintag.layers.decoding.notation import Rules
from chaintag.runtime.recurrent.backend import NativeBackend
from chaintag.runtime.recurrent.batch import Batch
from chaintag.runtime.recurrent.lexicon import UNKNOWN
from chaintag.runtime.recurrent.weights import SUBWORD_TABLE, table_name
from chaintag.training.layers.dev import mean_dev_score
from chaintag.training.layers.learner import Step
from chaintag.training.layers.targets import LayerTargets
from chaintag.training.loop.progress import Progress
from chaintag.training.loop.stepping import AnyTargets, SteppingTrainer, TrainingBatches
from chaintag.training.loop.trainer import Arrays
from chaintag.training.loop.vocabulary import Vocabulary
from chaintag.training.loop.word_batches import WordBatches
from chaintag.training.native import layers, parameters
from chaintag.training.native.likelihood import negative_log_likelihood
from chaintag.training.native.optimiser import NativeOptimiser
from chaintag.training.plan import Plan
from chaintag.training.targets.chain import Targets


class NativeTrainer(SteppingTrainer):
    """The same training as `RecurrentTrainer`'s, but for its random numbers."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        settings, training = plan.settings.recurrent, plan.tagset.for_training()
        self._noise = np.random.default_rng(plan.seed)
        vocabulary = Vocabulary(plan, lambda count: self._noise.random(count))
        self._vocabulary, self.vocabularies = vocabulary, vocabulary.lexicon.vocabularies
        self.batches, self._rules = vocabulary.batches, Rules.of(training)
        self._tables = {name: table_name(name) for name in vocabulary.lexicon.features}
        counts = vocabulary.word_counts()
        seen = counts / np.maximum(counts + settings.rare_dropout, 1e-9)
        self._word_chances = (1 - settings.word_dropout) * seen  # of not turning unknown
        layouts = parameters.layouts(settings, vocabulary.lexicon, len(training.tags), plan.layers)
        schedule = self.checked_schedule(parameters.count_weights(layouts), [], on_cpu=True)
        weights = parameters.starting_weights(layouts, settings, vocabulary.lexicon, plan.seed)
        weights |= vocabulary.pretrained
        self.start_from_source(weights)
        tables = [*self._tables.values(), SUBWORD_TABLE]
        if isinstance(self.targets, LayerTargets):
            tables += self.targets.tables
        self.optimiser = NativeOptimiser(
            weights, list(layouts), tables, schedule, plan.threads, parameters.paces(settings)
        )

    def batches_of(self, sentences: Sequence[Sentence]) -> WordBatches:
        return self._vocabulary.batches_of(sentences)

    def run_epoch(self, number: int, progress: Progress) -> float:
        self._noise = self.noise(number)
        loss = super().run_epoch(number, progress)
        self.optimiser.settle()
        return loss

    def dev_score(self) -> float:
        assert self.head.runtime
        bundle = self.plan.bundle(self, self.weights())
        if self.plan.layers:
            return mean_dev_score(self.plan, bundle)
        return self.plan.score_backend(NativeBackend(bundle, self.head.runtime))

    def weights(self) -> Arrays:
        return self.optimiser.averaged()

    def state(self) -> Arrays:
        return self.optimiser.state() | self.targets.state()

    def restore(self, state: Arrays) -> None:
        self.optimiser.restore(state)
        self.targets.restore(state)

    def take_step(
        self, batches: TrainingBatches, targets: AnyTargets, step: list[Ints], done: float
    ) -> None:
        for rows in step:
            self.add_gradients(batches.batch(rows), targets, rows)
        self.optimiser.step(done)

    def add_gradients(self, batch: Batch, targets: AnyTargets, rows: Ints) -> None:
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
        if isinstance(targets, LayerTargets):
            step = Step(
                weights, gradients, 1 / self.loss_divisor, self._noise, self.optimiser.touch
            )
            gradient = targets.gradient(emissions.outputs, rows, step)
        else:
            gradient = self._chain_gradient(emissions.outputs, batch.lengths, targets, rows)
        embedder.backward(encoder.backward(emissions.backward(gradient)))

    def _chain_gradient(
        self, emissions: Float32Array, lengths: Ints, targets: Targets, rows: Ints
    ) -> Float32Array:
        """The gradient of a flat model's loss for the emissions. It adds those for the edges."""
        weights, gradients = self.optimiser.weights, self.optimiser.gradients
        learnt = zip(self._rules, parameters.EDGE_WEIGHTS, strict=True)
        edges = Rules(*(rule + weights[name] for rule, name in learnt))
        chain = padded_chain(emissions, lengths.cumsum() - lengths, lengths, edges)
        target = targets.of(rows, lambda: chain.marginals, 1)
        loss = negative_log_likelihood(chain, target, 1 / self.loss_divisor)
        targets.add_loss(loss.total)
        of_emissions, *of_edges = loss.gradients
        for name, gradient in zip(parameters.EDGE_WEIGHTS, of_edges, strict=True):
            gradients[name] += gradient
        return np.asarray(of_emissions[chain.mask], np.float32)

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
