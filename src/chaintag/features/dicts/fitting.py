"""Fitting a model to feature dicts and tags, by any of the algorithms."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, repeat
from typing import NamedTuple

import numpy as np

from chaintag.data.tagset import TagSet, possible_schemes
from chaintag.errors import ChaintagError
from chaintag.features.dicts.model import (
    MAX_TAGS,
    FeatureDictModel,
    Sequences,
    read_features,
    rules_for,
)
from chaintag.features.dicts.parameters import FitOptions
from chaintag.features.lbfgs import Lbfgs
from chaintag.features.likelihood import Likelihood, check_training_size, observed
from chaintag.features.online import Correction, Descent
from chaintag.features.weights import LinearWeights, TokenFeatures
from chaintag.kernels.chain import Ints
from chaintag.kernels.sparse import Names, online


class Iteration(NamedTuple):
    """The state of a training after one iteration."""

    loss: float
    weights: Callable[[], LinearWeights]
    details: dict[str, float]  # by the names that python-crfsuite's log gives them


class TrainingSet(NamedTuple):
    """Tagged sequences whose features have been numbered."""

    names: Names
    features: TokenFeatures
    tags: list[list[str]]
    classes: tuple[str, ...]  # in the model's order. The sequences need not have them all

    @classmethod
    def read(
        cls, X: Sequences, y: Iterable[Iterable[str]], previous: FeatureDictModel | None = None
    ) -> "TrainingSet":
        """The attributes and tags of a `previous` model keep their numbers."""
        names = Names(previous.attributes if previous else ())
        features = read_features(names, X, add=True)
        rows = checked_tags(y, features.lengths.tolist())
        classes = tuple(dict.fromkeys(chain(previous.classes if previous else (), *rows)))
        return cls(names, features, rows, classes)


class Fitting:
    """One training. It starts from a `previous` model's weights, if one is given."""

    def __init__(
        self,
        data: TrainingSet,
        options: FitOptions,
        pair_features: Sequence[str] = (),
        previous: FeatureDictModel | None = None,
        constrain: bool = False,
    ) -> None:
        self._options, self._constrain, optimiser = options, constrain, options.optimiser
        self._names, self._features, rows, classes = data
        if (tags := len(classes)) > MAX_TAGS:
            raise ChaintagError(f"{tags:,} tags is over the limit of {MAX_TAGS:,}")
        # A few sentences may not show the scheme that the earlier ones did.
        schemes = [*([previous.scheme] if previous else []), TagSet.detect(rows).scheme]
        possible = possible_schemes(classes)
        self._tagset = TagSet(classes, next((s for s in schemes if s in possible), possible[0]))
        self._rules = rules_for(self._tagset, constrained=constrain)
        for number, row in enumerate(rows if constrain else ()):
            if not self._tagset.is_legal(row):
                cause = f"is not legal {self._tagset.scheme}, as constrain=True needs"
                raise ChaintagError(f"sequence {number} {cause}: {' '.join(row):.200}")
        self._gold = np.fromiter(map(self._tagset.index.__getitem__, chain(*rows)), np.int64)
        if len(pair_rows := self._rows_of(pair_features)):
            if not isinstance(optimiser, Lbfgs):
                raise ChaintagError(f"pair_features needs the algorithm lbfgs, not {options.name}")
            paired = self._features.attributes.with_columns(pair_rows)
            self._features = self._features._replace(pair_attributes=paired)
        check_training_size(self._features, tags, optimiser.cell_bytes)
        self._active = active = self._active_weights(pair_rows)
        self.start = active.zeros()
        if previous:
            sources = np.array([previous.tagset.index.get(tag, -1) for tag in classes])
            self.start = active.warm_start(
                previous.weights, np.arange(len(previous.states)), sources
            )
            for is_active, table in zip(active.tables[:3], self.start.tables, strict=False):
                is_active |= table != 0

    @property
    def size(self) -> int:
        """The number of weights that are learnt."""
        return sum(map(np.count_nonzero, self._active.tables))

    def iterations(self, threads: int) -> Iterator[Iteration]:
        optimiser, limit = self._options.optimiser, self._options.max_iterations
        if isinstance(optimiser, Lbfgs):  # for which, in CRFsuite, 0 is no limit
            steps = islice(self._lbfgs(optimiser, threads), limit or None)
        else:
            steps = islice(self._online(optimiser), limit)
        for iteration in steps:
            if not math.isfinite(iteration.loss):
                name = self._options.name
                raise ChaintagError(f"{name} diverged. Scale the numeric features down.")
            yield iteration

    def model(self, weights: LinearWeights) -> FeatureDictModel:
        """The model with these weights, less the attributes that have none."""
        (used, kept), tagset = weights.pruned(), self._tagset
        names = self._names.names(np.flatnonzero(used))
        arrays = kept.states, kept.transitions, kept.pair_rows, kept.pairs
        return FeatureDictModel(list(tagset.tags), tagset.scheme, self._constrain, names, *arrays)

    def _active_weights(self, pair_rows: Ints) -> LinearWeights:
        """Which weights are learnt: by default, those of what occurs in the training set."""
        (lengths, attributes, paired, *_), gold = self._features, self._gold
        tags, least = len(self._tagset.tags), self._options.min_freq
        every_state = self._options.all_possible_states and least <= 0
        every_move = self._options.all_possible_transitions and least <= 0
        moves = np.roll(gold, 1) * tags + gold
        moves[(lengths.cumsum() - lengths)[lengths > 0]] = -1
        counts = np.bincount(moves[moves >= 0], minlength=tags * tags).reshape(tags, tags)
        transitions = ((counts >= least) & (counts > 0)) | every_move
        states = observed(attributes, gold[:, None] == np.arange(tags), least) | every_state
        pairs = np.zeros((0, tags * tags), bool)
        if paired:
            pairs = observed(paired, moves[:, None] == np.arange(tags * tags), least) | every_move
        return LinearWeights(transitions, states, pairs, pair_rows=pair_rows)

    def _rows_of(self, keys: Sequence[str]) -> Ints:
        """The numbers of the attributes that these keys of a feature dict give."""
        names = self._names.names(np.arange(self._features.attributes.width if keys else 0))
        rows: set[int] = set()
        for key in keys:
            found = {row for row, name in enumerate(names) if f"{name}:".startswith(f"{key}:")}
            if not found:
                raise ChaintagError(f"pair_features names {key!r}, but no token has that feature")
            rows |= found
        return np.array(sorted(rows), np.int64)

    def _lbfgs(self, lbfgs: Lbfgs, threads: int) -> Iterator[Iteration]:
        history = lbfgs.bytes_for(self._active.tables)
        check_training_size(self._features, len(self._tagset.tags), lbfgs.cell_bytes, history)
        likelihood = Likelihood(self._features, self._gold, self._active, self._rules, threads)
        del self._features  # the largest thing here, and the likelihood has its own copy
        for point in lbfgs.steps(likelihood, likelihood.flat(self.start), threads):
            details = {
                "feature_norm": point.norm,
                "error_norm": point.steepest_norm,
                "active_features": point.nonzero,
                "linesearch_trials": point.trials,
                "linesearch_step": point.step,
            }
            yield Iteration(point.value, partial(likelihood.weights, point.x), details)

    def _online(self, learner: Descent | Correction) -> Iterator[Iteration]:
        (lengths, attributes, *_), start = self._features, self.start
        active = np.vstack([self._active.states, self._active.transitions], dtype=np.float32)
        kernel = online(attributes, lengths, self._gold, active, np.vstack(self._rules))
        weights, split = np.vstack([start.states, start.transitions]), attributes.width
        for loss, found in learner.passes(kernel, weights, np.flatnonzero(lengths)):
            tables = partial(start._replace, states=found[:split], transitions=found[split:])
            yield Iteration(loss, tables, {"feature_norm": float(np.linalg.norm(found))})


def checked_tags(y: Iterable[Iterable[str]], lengths: list[int]) -> list[list[str]]:
    """y as lists of strings, which must have these lengths."""
    rows = []
    for number, tags in enumerate(y if isinstance(y, Iterable) else [y]):
        row = list(tags) if isinstance(tags, Iterable) else [tags]
        if isinstance(tags, str) or not all(map(isinstance, row, repeat(str))):
            cause = f"tags must be a list of strings, not {tags!r:.60}"
            raise ChaintagError(f"sequence {number}: {cause}")
        if number < len(lengths) and len(row) != lengths[number]:
            raise ChaintagError(f"sequence {number}: {lengths[number]} tokens but {len(row)} tags")
        rows.append(list(map(str, row)))
    if len(rows) != len(lengths):
        raise ChaintagError(f"X has {len(lengths)} sequences, but y has {len(rows)}")
    if not any(rows):
        raise ChaintagError("X has no tokens")
    return rows
