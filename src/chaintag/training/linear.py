"""Trains the `features` recipe: a linear CRF over templates, by L-BFGS."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import numpy as np

from chaintag.decoding.notation import Notation
from chaintag.errors import ChaintagError
from chaintag.features.backend import FeatureBackend
from chaintag.features.clusters import fit_centres, unit
from chaintag.features.extractor import Extractor
from chaintag.features.lbfgs import Lbfgs
from chaintag.features.likelihood import (
    Block,
    Layout,
    Likelihood,
    SparseBlock,
    VectorBlock,
    observed,
)
from chaintag.features.templates import attributes, check_size
from chaintag.kernels.strings import StringTable
from chaintag.runtime.backend import posteriors
from chaintag.runtime.spelling import Spellings
from chaintag.training.examples import count_words, gold_path
from chaintag.training.progress import Progress
from chaintag.training.run import Arrays, Run

# Each epoch starts L-BFGS afresh, so that the weights are all that a checkpoint needs.
ITERATIONS = 30


class LinearTrainer:
    def __init__(self, run: Run) -> None:
        self.run, settings, threads = run, run.settings, run.threads
        notation = Notation(run.tagset)
        self.vocabularies = {f"entries/{name}": own for name, own in run.gazetteers.items()}
        self.files: dict[str, bytes] = {}
        self._centres: Arrays = {}
        self._extractor = extractor = Extractor(
            settings, run.vectors, self.vocabularies, self._centres
        )
        self._fit_centres()
        passage = extractor.passage(
            [s.tokens for s in run.train], [s.columns for s in run.train], threads
        )
        for name, (strings, _) in passage.properties.items():
            self.vocabularies[name] = list(dict.fromkeys(strings.unpacked()))
            check_size(name, self.vocabularies[name])
        keys = extractor.keys(
            passage, {name: StringTable(self.vocabularies[name]) for name in passage.properties}
        )
        self._known = [np.unique(own) for own in keys]
        items = attributes(keys, self._known)
        gold = np.array(
            [tag for sentence in run.train for tag in gold_path(sentence, notation.training)]
        )
        tags, layout = len(notation.training.tags), Layout(passage.lengths, gold)
        active = observed(items, gold, tags, every=False, min_freq=0)
        # An attribute that is common enough may count against the tags that it is never seen with.
        active |= np.bincount(items.columns, minlength=items.width)[:, None] >= 20
        blocks: list[Block] = [SparseBlock(items, active, layout)]
        if run.vectors is not None:
            blocks.append(VectorBlock(passage.vectors, passage.vector_window, tags, layout))
        self._likelihood = Likelihood(
            layout, notation.legal_transitions, notation.rules, blocks, None, threads
        )
        self._x = np.zeros(self._likelihood.size, np.float32)
        self._tokens = len(gold)

    @contextmanager
    def running(self) -> Iterator[None]:
        yield

    def run_epoch(self, number: int, progress: Progress) -> float:
        settings, value = self.run.settings, 0.0
        steps = Lbfgs(c1=settings.c1, c2=settings.c2).steps(self._likelihood, self._x)
        for iteration, point in enumerate(islice(steps, ITERATIONS), 1):
            self._x, value = point.x, point.value
            progress.advance((number + iteration / ITERATIONS) / settings.epochs)
        return (value or self._likelihood(self._x)[0]) / self._tokens

    def dev_score(self) -> float:
        backend = FeatureBackend(self.run.bundle(self, self.weights()))
        paths: dict[int, list[int]] = {}
        for rows, posterior in posteriors(backend, self.run.dev, self.run.threads):
            paths |= zip(rows.tolist(), posterior.top_k(1)[0][:, 0].tolist(), strict=True)
        return self.run.score(paths)

    def is_warming_up(self, number: int) -> bool:
        return False

    def weights(self) -> Arrays:
        """Attributes that the L1 penalty has emptied are left out."""
        transitions, table, *vectors = self._likelihood.tables(self._x)
        used = table.any(1)
        parts = np.split(used, np.cumsum(list(map(len, self._known)))[:-1])
        keys = zip(self._extractor.templates, self._known, parts, strict=True)
        weights = {
            f"keys/{template}": known[part] for template, known, part in keys
        } | self._centres
        weights |= {"vectors": vectors[0]} if vectors else {}
        return weights | {"transitions": transitions, "attributes": table[used]}

    def state(self) -> Arrays:
        return {"x": self._x}

    def restore(self, state: Arrays) -> None:
        self._x = state["x"].reshape(self._x.shape)

    def _fit_centres(self) -> None:
        index = self._extractor.index
        if index is None:
            return
        vectors = unit(index.lookup(Spellings(list(count_words(self.run.train)))))
        vectors = vectors[vectors.any(1)]
        if not len(vectors):
            raise ChaintagError("none of the training set's words has a vector")
        for name in self._extractor.properties:
            if name.startswith("cluster"):
                count = int(name.removeprefix("cluster"))
                self._centres[f"centres/{name}"] = fit_centres(
                    vectors, count, self.run.seed, self.run.threads
                )
