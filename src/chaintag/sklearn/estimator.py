"""The estimator, with the interface of sklearn-crfsuite."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from chaintag.data.sentence import NBestPath
from chaintag.decoding.options import MAX_WIDTH
from chaintag.decoding.posterior import ChainPosterior
from chaintag.errors import ChaintagError
from chaintag.features.dicts.fitting import Fitting, checked_tags
from chaintag.features.dicts.model import Model, read_items, span_probability
from chaintag.features.dicts.parameters import resolve
from chaintag.features.dicts.storage import check_target, load_model, save_model
from chaintag.kernels import default_threads
from chaintag.kernels.sparse import Names
from chaintag.sklearn.metrics import flat_accuracy_score

Sequences = Iterable[Any]
Tags = Iterable[Iterable[str]]


class Span(NamedTuple):
    start: int
    end: int
    type: str
    confidence: float


class TrainingLog(NamedTuple):
    """Each iteration has `num`, `loss` and `time`, and with a dev set `item_accuracy_float`."""

    iterations: list[dict[str, float]]

    @property
    def last_iteration(self) -> dict[str, float] | None:
        return self.iterations[-1] if self.iterations else None


@dataclass(repr=False, eq=False)
class CRF(BaseEstimator):  # type: ignore[misc]
    """A linear-chain CRF over features that you write. docs/crfsuite.md describes it.

    The arguments up to `trainer_cls` are those of `sklearn_crfsuite.CRF`, and None is the default
    of the algorithm.
    """

    algorithm: str | None = None
    min_freq: float | None = None
    all_possible_states: bool | None = None
    all_possible_transitions: bool | None = None
    c1: float | None = None
    c2: float | None = None
    max_iterations: int | None = None
    num_memories: int | None = None
    epsilon: float | None = None
    period: int | None = None
    delta: float | None = None
    linesearch: str | None = None
    max_linesearch: int | None = None
    calibration_eta: float | None = None
    calibration_rate: float | None = None
    calibration_samples: int | None = None
    calibration_candidates: int | None = None
    calibration_max_trials: int | None = None
    pa_type: int | None = None
    c: float | None = None
    error_sensitive: bool | None = None
    averaging: bool | None = None
    variance: float | None = None
    gamma: float | None = None
    verbose: bool = False
    model_filename: str | PathLike[str] | None = None
    keep_tempfiles: bool = False
    trainer_cls: None = None
    n_jobs: int | None = None
    pair_features: Iterable[str] | None = None
    constrain: bool = False
    warm_start: bool = False

    def __post_init__(self) -> None:
        self._model: Model | None = None
        self.training_log_: TrainingLog | None = None

    def fit(
        self, X: Sequences, y: Tags, X_dev: Sequences | None = None, y_dev: Tags | None = None
    ) -> Self:
        """Ctrl-C stops it, and leaves the model of the last whole iteration."""
        algorithm, parameters = resolve(self.get_params())
        if (X_dev is None) != (y_dev is None):
            raise ChaintagError("give both X_dev and y_dev, or neither")
        if self.trainer_cls is not None:
            raise ChaintagError(
                "trainer_cls has no use here, since CRFsuite does not run. Leave it out."
            )
        if self.model_filename:
            check_target(Path(self.model_filename), overwrite=True)
        dev = None if X_dev is None or y_dev is None else _checked_dev(X_dev, y_dev)
        fitting = Fitting(
            X,
            y,
            parameters,
            pair_features=self._pair_keys(),
            constrain=self.constrain,
            previous=self._model if self.warm_start else None,
        )
        log, tables, began = TrainingLog([]), fitting.start.copy, time.perf_counter()
        try:
            for number, (loss, tables) in enumerate(
                fitting.iterations(algorithm, self._threads()), 1
            ):
                entry = {"num": number, "loss": loss, "time": time.perf_counter() - began}
                if dev:
                    current = CRF(n_jobs=self.n_jobs, constrain=self.constrain)
                    current._model = fitting.model(tables())
                    entry["item_accuracy_float"] = current.score(*dev)
                log.iterations.append(entry)
                if self.verbose:
                    print(
                        *(f"{key} {value:.6g}" for key, value in entry.items()),
                        sep="  ",
                        file=sys.stderr,
                    )
                began = time.perf_counter()
        except KeyboardInterrupt:
            self._model, self.training_log_ = fitting.model(tables()), log
            raise
        self._model, self.training_log_ = fitting.model(tables()), log
        if self.model_filename:
            self.save(self.model_filename, overwrite=True)
        return self

    def predict(self, X: Sequences) -> NDArray[np.object_]:
        """A list of tags for each sequence."""
        names = np.array(self._fitted().classes, dtype=object)
        return self._each(X, lambda posterior: _unpadded(names[posterior.best()], posterior))

    def predict_marginals(self, X: Sequences) -> NDArray[np.object_]:
        """For each sequence, a list with a dict of each tag's probability for each token."""
        classes = self._fitted().classes

        def answer(posterior: ChainPosterior) -> list[Any]:
            rows = _unpadded(posterior.marginals, posterior)
            return [[dict(zip(classes, token, strict=True)) for token in row] for row in rows]

        return self._each(X, answer)

    def predict_nbest(self, X: Sequences, n: int) -> NDArray[np.object_]:
        """For each sequence, up to n readings with `tags` and `probability`, the best first."""
        if not (isinstance(n, Integral) and 1 <= int(n) <= MAX_WIDTH):
            raise ChaintagError(f"n must be from 1 to {MAX_WIDTH}, not {n}")
        names = np.array(self._fitted().classes, dtype=object)

        def answer(posterior: ChainPosterior) -> list[Any]:
            paths, scores = posterior.top_k(n)
            return [
                [
                    NBestPath(tuple(names[path[mask]]), min(float(np.exp(s)), 1.0))
                    for path, s in zip(own, logs, strict=True)
                    if s > -np.inf
                ]
                for own, logs, mask in zip(paths, scores, posterior.mask, strict=True)
            ]

        return self._each(X, answer)

    def predict_spans(self, X: Sequences) -> NDArray[np.object_]:
        """For each sequence, the spans of its best tags, each with its exact probability."""
        tagset = self._fitted().tagset
        if not tagset.marks_spans:
            raise ChaintagError("this model's tags mark no spans: they are not such as B-PER")
        names = np.array(tagset.tags, dtype=object)

        def answer(posterior: ChainPosterior) -> list[Any]:
            return [
                [
                    Span(*span, span_probability(posterior, row, span, tagset))
                    for span in tagset.spans(tags)
                ]
                for row, tags in enumerate(_unpadded(names[posterior.best()], posterior))
            ]

        return self._each(X, answer)

    def predict_single(self, xseq: Any) -> list[str]:
        return list(self.predict([xseq])[0])

    def predict_marginals_single(self, xseq: Any) -> list[dict[str, float]]:
        return list(self.predict_marginals([xseq])[0])

    def score(self, X: Sequences, y: Tags) -> float:
        """The share of the tokens that are tagged right."""
        return flat_accuracy_score(y, self.predict(X))

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        check_target(Path(folder), overwrite=overwrite)
        save_model(
            self._fitted(),
            self.get_params() | {"model_filename": None, "pair_features": self._pair_keys()},
            Path(folder),
        )

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Opens what `save` wrote, or a model file of CRFsuite's."""
        model, parameters = load_model(Path(path))
        estimator = cls(**parameters)
        estimator._model = model
        return estimator

    @property
    def classes_(self) -> list[str] | None:
        return list(model.classes) if (model := self._found()) else None

    @property
    def attributes_(self) -> list[str] | None:
        """The features that have a weight."""
        return list(model.attributes) if (model := self._found()) else None

    @property
    def num_attributes_(self) -> int | None:
        return len(model.attributes) if (model := self._found()) else None

    @property
    def size_(self) -> int | None:
        """In bytes."""
        if not (model := self._found()):
            return None
        arrays = (model.states, model.transitions, model.pairs)
        return sum(array.nbytes for array in arrays) + sum(map(len, model.attributes))

    @property
    def state_features_(self) -> dict[tuple[str, ...], float] | None:
        """{(feature, tag): weight}"""
        model = self._found()
        return _named(model.states, model.attributes, model.classes) if model else None

    @property
    def transition_features_(self) -> dict[tuple[str, ...], float] | None:
        """{(previous tag, tag): weight}"""
        model = self._found()
        return _named(model.transitions, model.classes, model.classes) if model else None

    @property
    def pair_features_(self) -> dict[tuple[str, ...], float] | None:
        """{(feature, previous tag, tag): weight}"""
        if not (model := self._found()):
            return None
        tags, names = model.classes, [model.attributes[row] for row in model.pair_rows]
        return _named(model.pairs.reshape(-1, len(tags), len(tags)), names, tags, tags)

    def __sklearn_is_fitted__(self) -> bool:
        return self._found() is not None

    def _found(self) -> Model | None:
        if (
            self._model is None
            and self.model_filename
            and _holds_something(Path(self.model_filename))
        ):
            self._model = load_model(Path(self.model_filename))[0]
        return self._model

    def _fitted(self) -> Model:
        if not (model := self._found()):
            absent = f", and {self.model_filename} holds no model" if self.model_filename else ""
            raise NotFittedError(f"this CRF has not been fitted{absent}")
        if model.constrained != self.constrain:
            self._model = model = replace(model, constrained=self.constrain)
        return model

    def _pair_keys(self) -> list[str]:
        keys = self.pair_features
        return [keys] if isinstance(keys, str) else sorted(map(str, () if keys is None else keys))

    def _threads(self) -> int:
        """As joblib counts below 0, but None is every core too."""
        jobs = self.n_jobs or -1
        if jobs != int(jobs):
            raise ChaintagError(f"n_jobs must be a whole number, not {jobs}")
        return int(jobs if jobs > 0 else max(default_threads() + 1 + jobs, 1))

    def _each(
        self, X: Sequences, answer: Callable[[ChainPosterior], list[Any]]
    ) -> NDArray[np.object_]:
        count, groups = self._fitted().posteriors(X, self._threads())
        results = np.fromiter(([] for _ in range(count)), object, count)
        for rows, posterior in groups:
            results[rows] = np.fromiter(answer(posterior), object, len(rows))
        return results


def _holds_something(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.is_file() and path.stat().st_size > 0


def _checked_dev(X: Sequences, y: Tags) -> tuple[list[Any], list[list[str]]]:
    sequences = list(X)
    try:
        return sequences, checked_tags(y, read_items(Names(), sequences, add=False)[1].tolist())
    except ChaintagError as error:
        raise ChaintagError(f"in the dev set, {error}") from None


def _unpadded(array: NDArray[Any], posterior: ChainPosterior) -> list[Any]:
    return [
        row[:length]
        for row, length in zip(array.tolist(), posterior.mask.sum(1).tolist(), strict=True)
    ]


def _named(weights: NDArray[Any], *axes: Sequence[str]) -> dict[tuple[str, ...], float]:
    places = np.nonzero(weights)
    keys = zip(
        *([names[i] for i in own.tolist()] for names, own in zip(axes, places, strict=True)),
        strict=True,
    )
    return dict(zip(keys, weights[places].tolist(), strict=True))
