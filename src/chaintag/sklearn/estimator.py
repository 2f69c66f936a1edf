"""The estimator, with the interface of sklearn-crfsuite."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from chaintag.crfsuite import Tagger
from chaintag.data.terminal import notify
from chaintag.errors import ChaintagError
from chaintag.features.dicts.crfsuite_file import CrfsuiteModel, to_bytes, write_file
from chaintag.features.dicts.fitting import Fitting, TrainingSet, checked_tags
from chaintag.features.dicts.model import FeatureDictModel, Predictions, Sequences, read_features
from chaintag.features.dicts.parameters import resolve
from chaintag.features.dicts.storage import check_target, holds_something, load_model, save_model
from chaintag.kernels import default_threads
from chaintag.kernels.sparse import Names
from chaintag.model.manifest import damaged
from chaintag.sklearn.metrics import Tags, flat_accuracy_score

# A tagger remembers its last sequence, so each model keeps one. Here, no pickle takes it along.
_TAGGERS: WeakKeyDictionary[FeatureDictModel, Tagger] = WeakKeyDictionary()


class TrainingLog(NamedTuple):
    """A fit's iterations: dicts with `num`, `loss`, `time` and more. Pickles hold this name."""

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
        self._model: FeatureDictModel | None = None
        self.training_log_: TrainingLog | None = None

    def fit(
        self, X: Sequences, y: Tags, X_dev: Sequences | None = None, y_dev: Tags | None = None
    ) -> Self:
        """Trains the model. Ctrl-C stops it, and keeps the last whole iteration's weights."""
        options = resolve(self.get_params())
        if (X_dev is None) != (y_dev is None):
            raise ChaintagError("give both X_dev and y_dev, or neither")
        if self.trainer_cls is not None:
            raise ChaintagError("trainer_cls has no use here: CRFsuite does not run. Leave it out.")
        if self.model_filename:
            check_target(Path(self.model_filename), overwrite=True)
        dev = None if X_dev is None or y_dev is None else _checked_dev(X_dev, y_dev)
        keys, previous = self._pair_keys(), self._model if self.warm_start else None
        fitting = Fitting(TrainingSet.read(X, y, previous), options, keys, previous, self.constrain)
        weights: Callable[[], Any] = lambda: fitting.start  # noqa: E731
        log, threads, began = TrainingLog([]), self._threads(), time.perf_counter()
        try:
            for number, (loss, weights, details) in enumerate(fitting.iterations(threads), 1):
                entry = {"num": number, "loss": loss, "time": time.perf_counter() - began}
                entry |= details
                if dev:
                    predicted = fitting.model(weights()).best_tags(dev[0], threads)
                    entry["item_accuracy_float"] = flat_accuracy_score(dev[1], predicted)
                log.iterations.append(entry)
                if self.verbose:
                    notify("  ".join(f"{k} {v:.6g}" for k, v in entry.items()))
                began = time.perf_counter()
        except KeyboardInterrupt:
            self._model, self.training_log_ = fitting.model(weights()), log
            raise
        self._model, self.training_log_ = fitting.model(weights()), log
        if self.model_filename:
            self.save(self.model_filename, overwrite=True)
        return self

    def predict(self, X: Sequences) -> Predictions:
        """A list of tags for each sequence."""
        return self._fitted().best_tags(X, self._threads())

    def predict_marginals(self, X: Sequences) -> Predictions:
        """For each sequence, a list with a dict of each tag's probability for each token."""
        return self._fitted().marginals(X, self._threads())

    def predict_nbest(self, X: Sequences, n: int) -> Predictions:
        """For each sequence, its n best paths, in order, with `tags` and `probability`."""
        return self._fitted().nbest(X, n, self._threads())

    def predict_spans(self, X: Sequences) -> Predictions:
        """For each sequence, the spans of its best tags, each with its exact probability."""
        return self._fitted().spans(X, self._threads())

    def predict_single(self, xseq: Any) -> list[str]:
        return self._fitted().best_tags_of_one(xseq)

    def predict_marginals_single(self, xseq: Any) -> list[dict[str, float]]:
        return self._fitted().marginals_of_one(xseq)

    def score(self, X: Sequences, y: Tags) -> float:
        """The share of the tokens that are tagged right."""
        return flat_accuracy_score(y, self.predict(X))

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Writes a model folder. If that fails or is killed, any old model is kept."""
        changes = {"model_filename": None, "pair_features": self._pair_keys()}
        save_model(self._fitted(), self.get_params() | changes, Path(folder), overwrite=overwrite)

    def save_crfsuite(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Writes a model file that CRFsuite and `chaintag.crfsuite.Tagger` open."""
        model = CrfsuiteModel.of(self._fitted())
        if not overwrite and holds_something(Path(path)):
            raise ChaintagError(f"{path} exists. Pass overwrite=True to replace it.")
        write_file(model, Path(path))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Opens what `save` wrote, or a model file of CRFsuite's."""
        model, parameters = load_model(Path(path))
        if unknown := parameters.keys() - cls._get_param_names():
            raise damaged(path, f"it has the unknown parameter {min(unknown)}")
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
        """The bytes that the model takes as a CRFsuite file, plus those of any pair weights."""
        if not (model := self._found()):
            return None
        return len(_crfsuite_bytes(model)) + model.pairs.nbytes

    @property
    def tagger_(self) -> Tagger | None:
        """The model as a `chaintag.crfsuite.Tagger`."""
        if not self._found():
            return None
        if len((model := self._fitted()).pair_rows):
            raise AttributeError("a model with pair_features has no tagger_. Use its own methods.")
        if (tagger := _TAGGERS.get(model)) is None:
            (tagger := Tagger()).open_inmemory(_crfsuite_bytes(model))
            if model.constrained:
                tagger.constrain(model.scheme)
            _TAGGERS[model] = tagger
        return tagger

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

    def _found(self) -> FeatureDictModel | None:
        if not self._model and self.model_filename and holds_something(Path(self.model_filename)):
            self._model = load_model(Path(self.model_filename))[0]
        return self._model

    def _fitted(self) -> FeatureDictModel:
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
        """n_jobs as a number of threads. As in joblib, -1 is every core; here None is too."""
        jobs = self.n_jobs or -1
        if jobs != int(jobs):
            raise ChaintagError(f"n_jobs must be a whole number, not {jobs}")
        return int(jobs if jobs > 0 else max(default_threads() + 1 + jobs, 1))


def _crfsuite_bytes(model: FeatureDictModel) -> bytes:
    """As much of the model as a CRFsuite file can hold: all but constraints and pair weights."""
    plain = replace(model, constrained=False, pair_rows=model.pair_rows[:0])
    return to_bytes(CrfsuiteModel.of(plain))


def _checked_dev(X: Sequences, y: Tags) -> tuple[list[Any], list[list[str]]]:
    sequences = list(X)
    try:
        return sequences, checked_tags(y, read_features(Names(), sequences).lengths.tolist())
    except ChaintagError as error:
        raise ChaintagError(f"in the dev set, {error}") from None


def _named(weights: NDArray[Any], *axes: Sequence[str]) -> dict[tuple[str, ...], float]:
    """The weights that are not 0, by the names of their places on each axis."""
    places = np.nonzero(weights)
    names = ([axis[i] for i in found.tolist()] for axis, found in zip(axes, places, strict=True))
    return dict(zip(zip(*names, strict=True), weights[places].tolist(), strict=True))
