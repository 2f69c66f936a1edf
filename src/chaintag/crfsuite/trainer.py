"""The trainer, with the interface of python-crfsuite."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from os import PathLike, fsdecode
from pathlib import Path
from time import perf_counter
from typing import Any, Self

from chaintag.crfsuite.labels import CRFSuiteError, Label
from chaintag.crfsuite.log import Holdout, TrainerLog, iteration_text
from chaintag.crfsuite.parameters import Parameters
from chaintag.crfsuite.sequences import AppendedSequences
from chaintag.errors import ChaintagError
from chaintag.features.dicts.crfsuite_file import CrfsuiteModel, check_writable, write_file
from chaintag.features.dicts.fitting import Fitting
from chaintag.features.weights import LinearWeights
from chaintag.kernels import default_threads


class BaseTrainer:
    """Collects labelled sequences, trains a CRF on them, and writes a CRFsuite model file.

    `threads` is every core by default. The model does not depend on it.
    """

    logparser: TrainerLog | None = None  # of the latest training
    verbose = False
    _threads: int | None = None
    # While a part's last line is being reported: its name, and the arguments of its hook.
    _event: tuple[str, tuple[Any, ...]] | None = None
    _parameters: Parameters
    _sequences: AppendedSequences

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        """Makes a trainer that works as it is: python-crfsuite's subclasses may skip `__init__`."""
        trainer = super().__new__(cls)
        trainer._parameters, trainer._sequences = Parameters(None), AppendedSequences()
        return trainer

    def __init__(
        self,
        algorithm: str | None = None,
        params: Mapping[str, Any] | None = None,
        verbose: bool = True,
        *,
        threads: int | None = None,
    ) -> None:
        if threads is not None and not (isinstance(threads, Integral) and threads > 0):
            raise ChaintagError(f"threads must be a whole number from 1, not {threads!r}")
        self.verbose, self._threads = verbose, threads
        self._parameters = Parameters(algorithm)
        self.set_params(params or {})

    def append(self, xseq: Any, yseq: Iterable[Label], group: int = 0) -> None:
        """Adds a sequence: its tokens' features, their labels, and a group that can be held out."""
        self._sequences.append(xseq, yseq, group)

    def clear(self) -> None:
        """Forgets every sequence."""
        self._sequences = AppendedSequences()

    def select(self, algorithm: str, type: str = "crf1d") -> None:
        """Chooses lbfgs, l2sgd, ap, pa or arow. Every parameter goes back to its default."""
        if type != "crf1d":
            raise ChaintagError(f"the only type of model is 'crf1d', not {type!r}")
        self._parameters = Parameters(algorithm)

    def params(self) -> list[str]:
        """The names of the algorithm's parameters."""
        return list(self._parameters.values)

    def set(self, name: str, value: Any) -> None:
        self._parameters.set(name, value)

    def get(self, name: str) -> Any:
        return self._parameters.get(name)

    def set_params(self, params: Mapping[str, Any]) -> None:
        for name, value in params.items():
            self.set(name, value)

    def get_params(self) -> dict[str, Any]:
        return dict(self._parameters.values)

    def help(self, name: str) -> str:
        """What a parameter does."""
        return self._parameters.help(name)

    def train(self, model: str | bytes | PathLike[str], holdout: int = -1) -> None:
        """Trains, and writes the file `model` unless that is "".

        The group `holdout` is not trained on, but scored after each iteration.
        """
        if not isinstance(holdout, Integral):
            raise ChaintagError(f"holdout must be a group's number, or -1, not {holdout!r:.60}")
        if not isinstance(model, str | bytes | PathLike):
            raise ChaintagError(f'model must be a file name, or "" for none, not {model!r:.60}')
        if path := Path(fsdecode(model)) if model else None:
            check_writable(path)
        self.logparser = log = TrainerLog()
        try:
            fitting, held_out = self._prepare(holdout, log)
            weights = self._optimise(fitting, held_out, log)
        except ChaintagError as error:
            raise CRFSuiteError(str(error)) from None
        if path:
            began, found = perf_counter(), CrfsuiteModel.of(fitting.model(weights))
            write_file(found, path)
            log.storing_seconds = perf_counter() - began
            active = len(found.states) + len(found.transitions)
            text = f"Number of active features: {active} ({log.featgen_num_features})\n"
            self._report(log, "end", f"Storing the model\n{text}\n")

    def message(self, message: str) -> None:
        """Receives the training's log, line by line. It prints that if `verbose`."""
        if self.verbose:
            print(message, end="")

    def _prepare(self, holdout: int, log: TrainerLog) -> tuple[Fitting, Holdout | None]:
        began = perf_counter()
        training, held = self._sequences.split(holdout)
        self._report(log, "start", "Feature generation\ntype: CRF1d\n")
        fitting = Fitting(training, self._parameters.options())
        log.featgen_num_features, log.featgen_seconds = fitting.size, perf_counter() - began
        self._report(log, "featgen_progress", "", 100)
        seconds = f"Seconds required: {log.featgen_seconds:.3f}"
        self._report(log, "featgen_end", f"Number of features: {fitting.size}\n{seconds}\n\n")
        settings = {"algorithm": self._parameters.algorithm} | self.get_params()
        self._report(log, "prepared", "".join(f"{k}: {v}\n" for k, v in settings.items()) + "\n")
        return fitting, held and Holdout(held)

    def _optimise(
        self, fitting: Fitting, held_out: Holdout | None, log: TrainerLog
    ) -> LinearWeights:
        threads, last = int(self._threads or default_threads()), None
        first = began = perf_counter()
        for number, last in enumerate(fitting.iterations(threads), 1):
            info = {"num": number, "scores": {}, "loss": last.loss, "time": perf_counter() - began}
            info |= last.details | (held_out.scores(last.weights(), threads) if held_out else {})
            log.iterations.append(info)
            self._report(log, "iteration", iteration_text(info), info)
            began = perf_counter()
        log.training_seconds = perf_counter() - first
        text = f"Total seconds required for training: {log.training_seconds:.3f}\n\n"
        self._report(log, "optimization_end", text)
        return last.weights() if last else fitting.start

    def _report(self, log: TrainerLog, event: str, text: str, *details: Any) -> None:
        lines = text.splitlines(keepends=True) or [""]
        for number, line in enumerate(lines, 1):
            log.log.append(line)
            self._event = (event, (text, *details)) if number == len(lines) else None
            self.message(line)


class Trainer(BaseTrainer):
    """A trainer that, if `verbose`, hands each part of its log to a method. Each prints it."""

    def message(self, message: str) -> None:
        if self.verbose and self._event:
            event, arguments = self._event
            getattr(self, f"on_{event}")(*arguments)

    def on_start(self, log: str) -> None:
        print(log, end="")

    def on_featgen_progress(self, log: str, percent: int) -> None:
        print(log, end="")

    def on_featgen_end(self, log: str) -> None:
        print(log, end="")

    def on_prepared(self, log: str) -> None:
        print(log, end="")

    def on_iteration(self, log: str, info: dict[str, Any]) -> None:
        print(log, end="")

    def on_optimization_end(self, log: str) -> None:
        print(log, end="")

    def on_end(self, log: str) -> None:
        print(log, end="")
