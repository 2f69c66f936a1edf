"""Trains the `features` recipe: a linear CRF over templates, by L-BFGS."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from chaintag.bundle import Bundle
from chaintag.decoding.notation import Notation
from chaintag.errors import ChaintagError
from chaintag.features.backend import FeatureBackend
from chaintag.features.clusters import fit_centres, unit
from chaintag.features.extractor import Extractor
from chaintag.features.lbfgs import Lbfgs
from chaintag.features.likelihood import (
    Block,
    FixedBlock,
    Layout,
    Likelihood,
    SparseBlock,
    VectorBlock,
    observed_among,
    window_scores,
)
from chaintag.features.templates import attributes, check_size
from chaintag.kernels.network import Float32Array
from chaintag.kernels.strings import StringTable
from chaintag.runtime.spelling import Spellings
from chaintag.training.fine_tuning import appended, new_tag_offsets, tag_sources
from chaintag.training.loop.progress import Progress
from chaintag.training.loop.trainer import Arrays, Trainer
from chaintag.training.plan import Plan
from chaintag.training.supervision.corpora import count_words
from chaintag.training.supervision.entity_ratio import EntityRatio

# Each epoch starts L-BFGS afresh, so that the weights are all that a checkpoint needs.
ITERATIONS = 30


class LinearTrainer(Trainer):
    """In fine-tuning, it learns a change to the weights, and only that is penalised."""

    def __init__(self, plan: Plan) -> None:
        self.plan, settings, threads = plan, plan.settings.supervision, plan.threads
        notation = Notation(plan.tagset)
        self.vocabularies: dict[str, Sequence[str]] = {
            f"entries/{name}": own for name, own in plan.gazetteers.items()
        }
        self._centres: Arrays = {}
        self._extractor = extractor = Extractor(
            plan.settings.features, plan.vectors, self.vocabularies, self._centres
        )
        self._fit_centres()
        passage = extractor.passage(
            [s.tokens for s in plan.train], [s.columns for s in plan.train], threads
        )
        for name, (strings, _) in passage.properties.items():
            old = plan.source_model.vocabularies[name] if plan.source_model else ()
            self.vocabularies[name] = appended(old, strings.unpacked())
            check_size(name, self.vocabularies[name])
        keys = extractor.keys(
            passage, {name: StringTable(self.vocabularies[name]) for name in passage.properties}
        )
        self._known = [np.unique(own) for own in keys]
        self._before = self._inherit(plan.source_model) if plan.source_model else []
        items, labels, rules = attributes(keys, self._known), plan.labels, notation.rules
        gold = labels.ids.values
        tags, layout = len(notation.training.tags), Layout(passage.lengths, gold)
        active = observed_among(items, labels.named()[gold])
        # An attribute that is common enough may count against the tags that it is never seen with.
        active |= np.bincount(items.columns, minlength=items.width)[:, None] >= 20
        blocks: list[Block] = [SparseBlock(items, active, layout)]
        if plan.vectors is not None:
            blocks.append(VectorBlock(passage.vectors, passage.vector_window, tags, layout))
        if self._before:
            transitions, table, *vectors = self._before
            scores = items.times(table, threads)
            if vectors:
                scores += window_scores(passage.vectors, vectors[0], passage.vector_window, threads)
            blocks.append(FixedBlock(scores, layout))
            rules = rules._replace(transitions=rules.transitions + transitions)
        self._likelihood = Likelihood(
            layout, notation.legal_transitions, rules, blocks, None, threads
        )
        self._ratio = EntityRatio(settings, labels.marked_share() if settings.unknown_o else 0)
        self._x = np.zeros(self._likelihood.size, np.float32)
        self._tokens = len(gold)

    def run_epoch(self, number: int, progress: Progress) -> float:
        settings, value = self.plan.settings, 0.0
        unknown_o = settings.supervision.unknown_o
        # A missed entity's penalty has to be found as the weights are.
        stride = ITERATIONS // (3 if unknown_o else 1)
        for done in range(0, ITERATIONS, stride):
            if not self.plan.labels.are_whole:
                self._likelihood.fits = self.plan.labels.scores(self._ratio.penalty)
            steps = Lbfgs(c1=settings.features.c1, c2=settings.features.c2).steps(
                self._likelihood, self._x
            )
            for iteration, point in enumerate(islice(steps, stride), done + 1):
                self._x, value = point.x, point.value
                progress.advance((number + iteration / ITERATIONS) / settings.loop.epochs)
            if unknown_o:
                self._ratio.observe(self._entity_share())
        return (value or self._likelihood(self._x)[0]) / self._tokens

    def dev_score(self) -> float:
        backend = FeatureBackend(self.plan.bundle(self, self.weights()))
        paths: dict[int, list[int]] = {}
        for rows, posterior in backend.posteriors(self.plan.dev, self.plan.threads):
            paths |= zip(rows.tolist(), posterior.top_k(1)[0][:, 0].tolist(), strict=True)
        return self.plan.score(paths)

    def weights(self) -> Arrays:
        """Attributes that the L1 penalty has emptied are left out."""
        tables = self._likelihood.tables(self._x)
        if self._before:
            tables = [old + change for old, change in zip(self._before, tables, strict=False)]
        transitions, table, *vectors = tables
        used = table.any(1)
        parts = np.split(used, np.cumsum(list(map(len, self._known)))[:-1])
        keys = zip(self._extractor.templates, self._known, parts, strict=True)
        weights = {
            f"keys/{template}": known[part] for template, known, part in keys
        } | self._centres
        weights |= {"vectors": vectors[0]} if vectors else {}
        return weights | {"transitions": transitions, "attributes": table[used]}

    def state(self) -> Arrays:
        return {"x": self._x} | self._ratio.state()

    def restore(self, state: Arrays) -> None:
        self._x = state["x"].reshape(self._x.shape)
        self._ratio.restore(state)

    def _entity_share(self) -> float:
        backend = FeatureBackend(self.plan.bundle(self, self.weights()))
        outside = 0.0
        for _, posterior in backend.exact_posteriors(self.plan.train, self.plan.threads):
            outside += float(posterior.marginals[..., 0].sum())
        return 1 - outside / self._tokens

    def _inherit(self, source_model: Bundle) -> list[Float32Array]:
        """Makes the old attributes known. Returns the old tables, laid out as the new ones."""
        old, sources = source_model.weights, tag_sources(source_model.tagset, self.plan.tagset)
        keys = [old[f"keys/{template}"] for template in self._extractor.templates]
        self._known = list(map(np.union1d, self._known, keys))
        is_old = np.concatenate(list(map(np.isin, self._known, keys)))
        table = np.zeros((len(is_old), len(sources)), np.float32)
        table[is_old] = old["attributes"][:, sources]
        # Every token has one attribute of the first template, which is usually the bias.
        table[: len(self._known[0])] -= new_tag_offsets(source_model.tagset, self.plan.tagset)
        tables = [old["transitions"][np.ix_(sources, sources)], table]
        if "vectors" in old:
            vectors = old["vectors"].reshape(-1, len(old["transitions"]))[:, sources]
            tables.append(vectors.reshape(len(old["vectors"]), -1))
        return tables

    def _fit_centres(self) -> None:
        if self.plan.source_model:
            old = self.plan.source_model.weights
            self._centres.update({name: old[name] for name in old if name.startswith("centres/")})
            return
        index = self._extractor.index
        if index is None:
            return
        vectors = unit(index.lookup(Spellings(list(count_words(self.plan.train)))))
        vectors = vectors[vectors.any(1)]
        if not len(vectors):
            raise ChaintagError("none of the training set's words has a vector")
        for name in self._extractor.properties:
            if name.startswith("cluster"):
                count = int(name.removeprefix("cluster"))
                self._centres[f"centres/{name}"] = fit_centres(
                    vectors, count, self.plan.seed, self.plan.threads
                )
