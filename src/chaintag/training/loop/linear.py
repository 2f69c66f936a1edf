"""Trains the `features` recipe: a linear CRF over templates, by L-BFGS."""

from collections.abc import Sequence
from itertools import islice
from typing import cast

import numpy as np

from chaintag.errors import ChaintagError
from chaintag.features.backend import FeatureBackend
from chaintag.features.extractor import Extractor, fit_centres, unit
from chaintag.features.lbfgs import Lbfgs
from chaintag.features.likelihood import Likelihood, check_training_size, observed
from chaintag.features.templates import check_size
from chaintag.features.weights import LinearWeights
from chaintag.kernels.strings import StringTable
from chaintag.layers.decoding.notation import Notation
from chaintag.layers.decoding.posterior import ChainPosterior
from chaintag.model import Layer, Settings
from chaintag.runtime.spelling import Spellings
from chaintag.training.fine_tuning import appended, tag_sources
from chaintag.training.job import Job
from chaintag.training.loop.progress import Progress
from chaintag.training.loop.trainer import Arrays, FamilyTrainer
from chaintag.training.plan import Plan
from chaintag.training.supervision.corpora import count_words
from chaintag.training.targets.missed_entities import EntityRatio

# Each epoch starts L-BFGS afresh, so that the weights are all that a checkpoint needs.
ITERATIONS = 30


class LinearTrainer(FamilyTrainer):
    """The `features` recipe's trainer. Fine-tuning learns, and penalises, only a change."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        (layer,), settings, source = plan.layers, plan.settings.features, plan.source_model
        self.vocabularies: dict[str, Sequence[str]] = {
            f"entries/{name}": names for name, names in plan.gazetteers.items()
        }
        self._extractor = extractor = Extractor(settings, plan.vectors, self.vocabularies)
        old = FeatureBackend(source) if source else None
        extractor.centres = old.extractor.centres if old else self._fit_centres()
        sentences, columns = [s.tokens for s in plan.train], [s.columns for s in plan.train]
        tokens, tables = extractor.describe(sentences, columns, plan.threads), {}
        for name, (strings, _) in tokens.properties.items():
            values = appended(source.vocabularies[name] if source else (), strings.unpacked())
            check_size(name, values)
            self.vocabularies[name], tables[name] = values, StringTable(values)
        keys = extractor.keys(tokens, tables)
        self._known = list(map(np.union1d, keys, old.keys) if old else map(np.unique, keys))
        self._labels = labels = plan.labels[layer.name]
        features = tokens.features(keys, self._known)
        gold, notation, attributes = labels.ids.values, Notation(layer.tagset), features.attributes
        self._lbfgs, tags = Lbfgs(c1=settings.c1, c2=settings.c2), len(notation.training.tags)
        check_training_size(features, tags, Lbfgs.cell_bytes)
        states = observed(attributes, labels.named()[gold])
        # An attribute that is common enough may count against the tags that it is never seen with.
        states |= np.bincount(attributes.columns, minlength=attributes.width)[:, None] >= 20
        vectors = np.ones(extractor.vector_shape(tags), bool)
        active = LinearWeights(notation.legal_transitions, states, vectors=vectors)
        check_training_size(features, tags, Lbfgs.cell_bytes, self._lbfgs.bytes_for(active.tables))
        self._base = base = None
        if source and old:
            rows = np.flatnonzero(np.concatenate(list(map(np.isin, self._known, old.keys))))
            sources, offsets = tag_sources(source.layers[0], layer, plan.data.origins[layer.name])
            self._base = base = active.warm_start(old.weights, rows, sources)
            # Every token has one attribute of the first template, which is usually the bias.
            base.states[: len(self._known[0])] -= offsets
        self._likelihood = Likelihood(features, gold, active, notation.rules, plan.threads, base)
        supervision = plan.settings.supervision
        self._ratio = (
            EntityRatio(supervision, labels.marked_share()) if supervision.unknown_o else None
        )
        self._x = np.zeros(self._likelihood.size, np.float32)
        self._tokens = len(gold)

    @staticmethod
    def check(job: Job, settings: Settings, layers: Sequence[Layer]) -> None:
        if job.cost is not None:
            raise ChaintagError("the features recipe trains on likelihood, and takes no cost")
        if job.processes.size > 1:
            raise ChaintagError("the features recipe trains in one process, without torchrun")

    def run_epoch(self, number: int, progress: Progress) -> float:
        settings, ratio, value = self.plan.settings, self._ratio, 0.0
        # The penalty for a missed entity is adjusted between strides.
        stride = ITERATIONS // (3 if ratio else 1)
        for done in range(0, ITERATIONS, stride):
            if not self._labels.are_whole:
                self._likelihood.fits = self._labels.scores(ratio.penalty if ratio else 0)
            steps = self._lbfgs.steps(self._likelihood, self._x)
            for iteration, point in enumerate(islice(steps, stride), done + 1):
                self._x, value = point.x, point.value
                progress.advance((number + iteration / ITERATIONS) / settings.loop.epochs)
            if ratio:
                ratio.observe(self._entity_share())
        return (value or self._likelihood(self._x)[0]) / self._tokens

    def weights(self) -> Arrays:
        """The arrays to store, less the attributes that the L1 penalty has emptied."""
        weights = self._likelihood.weights(self._x)
        for table, base in zip(weights.tables, self._base or (), strict=False):
            table += base
        used, kept = weights.pruned()
        parts = np.split(used, np.cumsum(list(map(len, self._known)))[:-1])
        keys = zip(self._extractor.templates, self._known, parts, strict=True)
        arrays = {f"keys/{template}": known[part] for template, known, part in keys}
        arrays |= {f"centres/{name}": table for name, table in self._extractor.centres.items()}
        arrays |= {"vectors": kept.vectors} if kept.vectors.size else {}
        return arrays | {"transitions": kept.transitions, "attributes": kept.states}

    def state(self) -> Arrays:
        return {"x": self._x} | ({"price": np.array([self._ratio.penalty])} if self._ratio else {})

    def restore(self, state: Arrays) -> None:
        self._x = state["x"].reshape(self._x.shape)
        if self._ratio:
            self._ratio.penalty = float(state["price"][0])

    def _entity_share(self) -> float:
        backend = FeatureBackend(self.model(self.weights()))
        outside = 0.0
        for _, posterior in backend.posteriors(self.plan.train, self.plan.threads):
            outside += float(cast(ChainPosterior, posterior).marginals[..., 0].sum())
        return 1 - outside / self._tokens

    def _fit_centres(self) -> Arrays:
        if (index := self._extractor.index) is None:
            return {}
        vectors = unit(index.lookup(Spellings(list(count_words(self.plan.train)))))
        if not len(vectors := vectors[vectors.any(1)]):
            raise ChaintagError("none of the training set's words has a vector")
        counts = {name: int(name.removeprefix("cluster")) for name in self._extractor.clusterings}
        seed, threads = self.plan.seed, self.plan.threads
        return {name: fit_centres(vectors, count, seed, threads) for name, count in counts.items()}
