"""The likelihood of a layer of tags or entities. `runtime.layers.chain` describes the model.

An inner level learns inside the gold entities of the level before it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from chaintag.data.annotation import levels_of
from chaintag.data.sentence import Sentence
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array, sum_rows
from chaintag.layers.decoding.chains import padded_chain
from chaintag.layers.decoding.notation import Rules
from chaintag.layers.ragged import Ragged
from chaintag.model import Layer
from chaintag.model.settings.sections import SupervisionSettings
from chaintag.runtime.layers.chain import edges_of
from chaintag.training.corpora import TrainingData
from chaintag.training.layers.learner import Learner, Step
from chaintag.training.native.likelihood import negative_log_likelihood
from chaintag.training.targets.chain import Target
from chaintag.training.targets.labels import Labels


class Level:
    """The gold tags of one level's chains, which are sentences or the insides of entities."""

    def __init__(self, number: int, data: TrainingData, settings: SupervisionSettings) -> None:
        self.number, self._rules = number, Rules.of(data.tagset.for_training())
        labels = Labels(data, settings)
        self._ids, self._fits = labels.ids, None if labels.are_whole else labels.scores()

    def loss(self, emissions: Float32Array, chains: Ints, step: Step) -> tuple[float, Float32Array]:
        """The loss of these chains, and its gradient for their emissions, which lie end to end."""
        lengths, gold = self._ids.lengths[chains], self._ids.padded(chains)
        edges = edges_of(self._rules, step.weights, self.number)
        chain = padded_chain(emissions, lengths.cumsum() - lengths, lengths, edges)
        target = Target(gold, None if self._fits is None else self._fits[gold])
        loss = negative_log_likelihood(chain, target, step.scale)
        of_emissions, *of_edges = loss.gradients
        for name, gradient in zip(Rules._fields, of_edges, strict=True):
            step.gradients[f"{name}{self.number}"][...] += gradient
        return loss.total, np.asarray(of_emissions[chain.mask], np.float32)


class InnerLevel(Level):
    """A chain for each entity of the level before, which is its parent."""

    def __init__(self, number: int, data: TrainingData, settings: SupervisionSettings) -> None:
        training = data.tagset.for_training()
        insides, unmarked, counts, parent_tags = [], [], [], []
        places: list[int] = []
        for sentence, absent in zip(data.train, data.unmarked, strict=True):
            parents, children = [*levels_of(sentence.spans or ()), *[[]] * (number + 1)][
                number - 1 :
            ][:2]
            around, tags = (training.encode(x, len(sentence.tokens)) for x in (parents, children))
            for start, end, _ in parents:
                insides.append(
                    Sentence(sentence.tokens[start:end], tuple(tags[start:end]), scheme="BIOES")
                )
                places += range(start, end)
                parent_tags += [training.index[tag] for tag in around[start:end]]
            unmarked += [absent] * len(parents)
            counts.append(len(parents))
        super().__init__(number, TrainingData(data.tagset, insides, unmarked), settings)
        # Each sentence's chains, and each chain's places in its sentence.
        self._chains = Ragged(np.arange(len(insides)), np.array(counts))
        self._places = Ragged(np.array(places, np.int64), self._ids.lengths)
        self._parent_tags = np.array(parent_tags, np.int64)

    def inner_loss(
        self, scores: Float32Array, of_scores: Float32Array, rows: Ints, firsts: Ints, step: Step
    ) -> float:
        """The loss inside these sentences, which start at the rows `firsts` of `scores`."""
        chains = self._chains.places(rows)
        if not len(chains):
            return 0.0
        stored, name = self._places.places(chains), f"parents{self.number}"
        offsets = firsts.repeat(self._chains.lengths[rows]).repeat(self._places.lengths[chains])
        tokens, parents = offsets + self._places.values[stored], self._parent_tags[stored]
        loss, gradient = self.loss(scores[tokens] + step.weights[name][parents], chains, step)
        of_scores[tokens] = gradient
        step.gradients[name][...] += sum_rows(gradient, parents, scores.shape[1])
        return loss


class ChainLearner(Learner):
    """The sum of the levels' losses."""

    def __init__(self, layer: Layer, data: TrainingData, settings: SupervisionSettings) -> None:
        self._lengths = np.array([len(sentence.tokens) for sentence in data.train])
        self._tags, self._outermost = len(data.tagset.for_training().tags), Level(0, data, settings)
        self._inner = [InnerLevel(number, data, settings) for number in range(1, layer.levels)]

    @staticmethod
    def fitted(layer: Layer, sentences: Sequence[Sentence]) -> Layer:
        levels = max((len(levels_of(s.spans)) for s in sentences if s.spans), default=1)
        last = layer.calibrations[-1:]
        return replace(layer, calibrations=layer.calibrations + last * (levels - layer.levels))

    def loss(self, scores: Float32Array, rows: Ints, step: Step) -> tuple[float, Float32Array]:
        tags, lengths = self._tags, self._lengths[rows]
        total, gradient = self._outermost.loss(scores[:, :tags], rows, step)
        if not self._inner:
            return total, gradient
        of_scores = np.zeros(scores.shape, np.float32)
        of_scores[:, :tags], firsts = gradient, lengths.cumsum() - lengths
        for level in self._inner:
            own = slice(level.number * tags, (level.number + 1) * tags)
            total += level.inner_loss(scores[:, own], of_scores[:, own], rows, firsts, step)
        return total, of_scores
