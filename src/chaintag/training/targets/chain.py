"""What a chain is trained towards: gold paths, sets of paths, or a teacher's distribution.

`layers.chain` describes the levels of a nested layer. An inner level learns inside the gold
entities of the level before it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from chaintag.data.annotation import levels_of
from chaintag.data.sentence import Sentence
from chaintag.kernels.chain import Floats, Ints
from chaintag.kernels.network import Float32Array
from chaintag.layers.chain import ChainLayer, level_columns
from chaintag.layers.decoding.chains import padded_chain
from chaintag.layers.decoding.notation import Rules
from chaintag.layers.decoding.posterior import ChainPosterior
from chaintag.layers.layout import LayerLayout
from chaintag.layers.ragged import Ragged, mask_of
from chaintag.model import Layer
from chaintag.training.plan import Plan
from chaintag.training.supervision.labels import Labels
from chaintag.training.supervision.teachers import NEVER
from chaintag.training.targets.missed_entities import MissedEntities


class Target(NamedTuple):
    """What some chains are trained towards."""

    gold: Ints  # [chains, time]: the paths, if there are no `fits`
    fits: Float32Array | None = None  # [chains, time, tags]: scores that keep paths to the labels
    teacher: ChainPosterior | None = None


class Stretches(NamedTuple):
    """The stretches of tokens that a level has a chain over, in the order of their sentences."""

    labels: Labels
    rows: Ints  # each one's sentence
    starts: Ints  # where in that sentence it starts
    parents: Ragged | None = None  # the tags of the entity that it is the inside of


class LevelBatch(NamedTuple):
    """A level's chains in one batch."""

    chains: Ints  # their numbers
    firsts: Ints  # the row of the batch's scores at which each starts
    lengths: Ints
    parents: Ints | None  # [chains, time]

    @property
    def places(self) -> Ints:
        """[chains, time]: each token's row of the batch's scores, and 0 under the padding."""
        mask = mask_of(self.lengths)
        return np.where(mask, self.firsts[:, None] + np.arange(mask.shape[1]), 0)

    def chain(
        self, scores: Float32Array, edges: Rules, of_parents: Float32Array | None
    ) -> ChainPosterior:
        """The chains over a level's scores. `of_parents` has each tag's score under each parent."""
        chain = padded_chain(scores, self.firsts, self.lengths, edges)
        if of_parents is None:
            return chain
        return replace(chain, emissions=chain.emissions + of_parents[self.parents])


class LevelTargets:
    """One level of a chain layer. `columns` are its scores among those of all the layers."""

    def __init__(
        self, plan: Plan, layout: LayerLayout, number: int, missed: MissedEntities | None
    ) -> None:
        layer, own = layout.layer, level_columns(layout.layer, number)
        self.layout, self.number, self._plan, self._missed = layout, number, plan, missed
        self.columns = slice(layout.rows.start + own.start, layout.rows.start + own.stop)
        self.rules = Rules.of(layer.tagset.for_training())
        teacher = cast(ChainLayer | None, plan.teacher_of(layer))
        self._teacher = teacher if teacher and number < teacher.layer.levels else None
        if number:
            found = _insides(plan, layer, number, is_taught=self._teacher is not None)
        else:
            rows = plan.rows_of(layer)
            found = Stretches(plan.labels[layer.name], rows, np.zeros_like(rows))
        self._labels, rows, self._starts, self._parents = found
        counts = np.bincount(rows, minlength=len(plan.train))
        self._chains = Ragged(np.arange(len(rows)), counts)  # of each sentence
        self._firsts = plan.firsts[rows] + self._starts  # in the corpus
        are_paths = self._labels.are_whole and not self._teacher
        self._fits = None if are_paths else self._labels.scores()

    def batch(self, rows: Ints, firsts: Ints) -> LevelBatch | None:
        """The chains in these sentences, whose scores start at the rows `firsts`, if any."""
        if not len(chains := self._chains.places(rows)):
            return None
        firsts = firsts.repeat(self._chains.lengths[rows]) + self._starts[chains]
        parents = self._parents.padded(chains) if self._parents else None
        return LevelBatch(chains, firsts, self._labels.ids.lengths[chains], parents)

    def target(self, batch: LevelBatch, marginals: Callable[[], Floats], weight: float) -> Target:
        """The batch's target. `marginals` gives the model's, and a `weight` of 0 does not count."""
        gold = self._labels.ids.padded(batch.chains)
        if self._fits is None:
            return Target(gold)
        fits = self._fits[gold]
        if self._missed:
            penalties = self._missed.penalties(marginals()[..., 0], batch.chains, weight)
            fits -= penalties * self._labels.missed[gold]
        return Target(gold, fits, self._taught(batch))

    def _taught(self, batch: LevelBatch) -> ChainPosterior | None:
        """The teacher's chains, at its calibrated temperature."""
        if not (self._plan.teacher and (teacher := self._teacher)):
            return None
        in_corpus = batch._replace(firsts=self._firsts[batch.chains])
        places, level = in_corpus.places, self.number
        # Only the batch's rows are taken, since a slice of the corpus's columns would be copied.
        scores = self._plan.teacher.scores[self.layout.layer.name][places.ravel()]
        own = batch._replace(firsts=np.arange(len(places)) * places.shape[1])
        learnt = (np.maximum(edge, NEVER) for edge in teacher.heads[level].edges)
        chain = own.chain(
            scores[:, level_columns(teacher.layer, level)],
            Rules(*map(np.add, learnt, self.rules)),
            teacher.weights.get(f"{level}.parents"),
        )
        return chain.tempered(teacher.layer.calibrations[level].temperature)


def _insides(plan: Plan, layer: Layer, level: int, *, is_taught: bool) -> Stretches:
    """Where an inner level has its chains: inside each entity of the level before it.

    In unlabelled text, those are the entities of the teacher's best answer.
    """
    training, rows, starts = layer.tagset.for_training(), [], []
    insides: list[Sentence] = []
    parent_tags: list[int] = []
    for row, sentence in zip(plan.rows_of(layer).tolist(), plan.examples_of(layer), strict=True):
        is_gold = layer.name in plan.train[row].annotations
        levels = levels_of(sentence.spans or ())
        if len(levels) < level or not (is_gold or is_taught):
            continue
        parents, children = [*levels, []][level - 1 : level + 1]
        around, tags = (training.encode(x, len(sentence.tokens)) for x in (parents, children))
        for start, end, _ in parents:
            own = tuple(tags[start:end]) if is_gold else None
            insides.append(Sentence(sentence.tokens[start:end], own, scheme="BIOES"))
            parent_tags += [training.index[tag] for tag in around[start:end]]
            rows.append(row)
            starts.append(start)
    unmarked = [plan.data.unmarked[row].get(layer.name, frozenset()) for row in rows]
    settings = replace(plan.settings.supervision, unknown_o=False)
    labels = Labels(layer.tagset, insides, unmarked, settings)
    of_parents = Ragged(np.array(parent_tags, np.int64), labels.ids.lengths)
    return Stretches(labels, np.array(rows, np.int64), np.array(starts, np.int64), of_parents)
