"""From features and tags to a model, by any of the algorithms."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, repeat
from typing import Any

import numpy as np

from chaintag.data import TagSet
from chaintag.data.tagset import possible_schemes
from chaintag.errors import ChaintagError
from chaintag.features.dicts.model import Model, read_items, rules_for
from chaintag.features.lbfgs import Lbfgs
from chaintag.features.likelihood import Layout, Likelihood, SparseBlock, observed, observed_pairs
from chaintag.features.online import Correction, Descent
from chaintag.kernels.network import Float32Array
from chaintag.kernels.sparse import Names, Rule, online

MAX_TAGS = 4096
Tables = list[Float32Array]  # transitions, states and pairs
# The loss after each iteration, and a way to get the weights then.
Iterations = Iterator[tuple[float, Callable[[], Tables]]]


class Fitting:
    """A `previous` model's names and tags keep their numbers, and its weights are the start."""

    def __init__(
        self,
        X: Iterable[Any],
        y: Iterable[Iterable[str]],
        parameters: dict[str, Any],
        *,
        pair_features: Sequence[str],
        constrain: bool,
        previous: Model | None,
    ) -> None:
        self.parameters, self.constrain = dict(parameters), constrain
        self.names = Names(previous.attributes if previous else ())
        self.items, self.lengths = read_items(self.names, X, add=True)
        rows = checked_tags(y, self.lengths.tolist())
        classes = tuple(dict.fromkeys(chain(previous.classes if previous else (), *rows)))
        if len(classes) > MAX_TAGS:
            raise ChaintagError(f"{len(classes):,} tags is over the limit of {MAX_TAGS:,}")
        # A few sentences may not show the scheme that the earlier ones did.
        schemes = [*([previous.scheme] if previous else []), TagSet.detect(rows).scheme]
        possible = possible_schemes(classes)
        self.tagset = TagSet(classes, next((s for s in schemes if s in possible), possible[0]))
        self.rules = rules_for(self.tagset, constrained=constrain)
        if constrain:
            _check_legal(rows, self.tagset)
        self.gold = np.array([self.tagset.index[tag] for row in rows for tag in row])
        self._choose_weights(pair_features)
        self.start = [np.zeros(active.shape, np.float32) for active in self.active]
        if previous:
            self._start_from(previous)

    def iterations(self, algorithm: str, threads: int) -> Iterations:
        limit = self.parameters.pop("max_iterations")
        if algorithm != "lbfgs" and len(self.pair_rows):
            raise ChaintagError(f"pair_features needs the algorithm lbfgs, not {algorithm}")
        steps = self._lbfgs(threads) if algorithm == "lbfgs" else self._online(algorithm)
        # For CRFsuite's L-BFGS, 0 is no limit.
        for loss, tables in islice(steps, None if algorithm == "lbfgs" and not limit else limit):
            if not math.isfinite(loss):
                raise ChaintagError(f"{algorithm} diverged. Scale the numeric features down.")
            yield loss, tables

    def model(self, tables: Tables) -> Model:
        """Attributes with no weight are left out."""
        transitions, states, pairs = tables
        used, paired = np.asarray(states.any(1)), pairs.any(1)
        used[self.pair_rows[paired]] = True
        kept = np.flatnonzero(used)
        return Model(
            classes=list(self.tagset.tags),
            scheme=self.tagset.scheme,
            constrained=self.constrain,
            attributes=self.names.names(kept),
            states=states[kept],
            transitions=transitions.copy(),
            pair_rows=np.searchsorted(kept, self.pair_rows[paired]),
            pairs=pairs[paired],
        )

    def _choose_weights(self, pair_features: Sequence[str]) -> None:
        least, tags = self.parameters.pop("min_freq"), len(self.tagset.tags)
        every_state = self.parameters.pop("all_possible_states")
        every_move = self.parameters.pop("all_possible_transitions")
        moves = observed_pairs(self.lengths, self.gold, tags)
        counts = np.bincount(moves[moves >= 0], minlength=tags * tags).reshape(tags, tags)
        self.pair_rows = np.zeros(0, np.int64)
        pairs = np.zeros((0, tags * tags), bool)
        if pair_features:
            self.pair_rows = self._rows_of(pair_features)
            own = self.items.with_columns(self.pair_rows)
            pairs = observed(own, moves, tags * tags, every=every_move, min_freq=least)
        states = observed(self.items, self.gold, tags, every=every_state, min_freq=least)
        self.active = [(counts >= least) & ((counts > 0) | every_move), states, pairs]

    def _rows_of(self, keys: Sequence[str]) -> Any:
        names, rows = self.names.names(np.arange(self.items.width)), set()
        for key in keys:
            own = {
                row for row, name in enumerate(names) if name == key or name.startswith(f"{key}:")
            }
            if not own:
                raise ChaintagError(f"pair_features names {key!r}, but no token has that feature")
            rows |= own
        return np.array(sorted(rows))

    def _start_from(self, previous: Model) -> None:
        (transitions, states, pairs), old, tags = (
            self.start,
            len(previous.classes),
            len(self.tagset.tags),
        )
        transitions[:old, :old] = previous.transitions
        states[: len(previous.states), :old] = previous.states
        _, ours, theirs = np.intersect1d(self.pair_rows, previous.pair_rows, return_indices=True)
        pairs.reshape(-1, tags, tags)[ours, :old, :old] = previous.pairs.reshape(-1, old, old)[
            theirs
        ]
        for active, start in zip(self.active, self.start, strict=True):
            active |= start != 0

    def _lbfgs(self, threads: int) -> Iterations:
        layout, pairs = Layout(self.lengths, self.gold), None
        if len(self.pair_rows):
            pairs = SparseBlock(self.items.with_columns(self.pair_rows), self.active[2], layout)
        states = SparseBlock(self.items, self.active[1], layout)
        del self.items  # the blocks have it in their own order, and it is the largest thing here
        likelihood = Likelihood(layout, self.active[0], self.rules, [states], pairs, threads)
        x = np.concatenate(
            [start[active] for start, active in zip(self.start, self.active, strict=True)]
        )

        def tables(x: Float32Array) -> Tables:
            return [*likelihood.tables(x), self.start[2]][:3]

        for point in Lbfgs(**self.parameters).steps(likelihood, x):
            yield point.value, partial(tables, point.x)

    def _online(self, algorithm: str) -> Iterations:
        own = self.parameters
        active = np.vstack([self.active[1], self.active[0]], dtype=np.float32)
        kernel = online(self.items, self.lengths, self.gold, active, np.vstack(self.rules))
        weights, split = np.vstack([self.start[1], self.start[0]]), self.items.width
        for loss, found in _learner(algorithm, own).passes(
            kernel, weights, np.flatnonzero(self.lengths)
        ):
            yield loss, [found[split:], found[:split], self.start[2]].copy


def _learner(algorithm: str, own: dict[str, Any]) -> Descent | Correction:
    if algorithm == "l2sgd":
        return Descent(**own)
    if algorithm == "pa":
        return Correction(
            rule=Rule(Rule.PASSIVE + own.pop("pa_type")), strength=own.pop("c"), **own
        )
    if algorithm == "arow":
        return Correction(rule=Rule.AROW, strength=own.pop("gamma"), **own)
    return Correction(rule=Rule.PERCEPTRON, **own)


def checked_tags(y: Iterable[Iterable[str]], lengths: list[int]) -> list[list[str]]:
    rows = []
    for number, tags in enumerate(y if isinstance(y, Iterable) else [y]):
        row = list(tags) if isinstance(tags, Iterable) else [tags]
        if isinstance(tags, str) or not all(map(isinstance, row, repeat(str))):
            raise ChaintagError(
                f"sequence {number}: tags must be a list of strings, not {tags!r:.60}"
            )
        if number < len(lengths) and len(row) != lengths[number]:
            raise ChaintagError(f"sequence {number}: {lengths[number]} tokens but {len(row)} tags")
        rows.append(list(map(str, row)))
    if len(rows) != len(lengths):
        raise ChaintagError(f"X has {len(lengths)} sequences, but y has {len(rows)}")
    if not any(rows):
        raise ChaintagError("X has no tokens")
    return rows


def _check_legal(rows: list[list[str]], tagset: TagSet) -> None:
    for number, row in enumerate(rows):
        if not tagset.is_legal(row):
            raise ChaintagError(
                f"sequence {number} is not legal {tagset.scheme}, as constrain=True needs: "
                f"{' '.join(row):.200}"
            )
