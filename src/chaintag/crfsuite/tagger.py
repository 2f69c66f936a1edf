"""The tagger, with the interface of python-crfsuite."""

import sys
from collections.abc import Iterable
from contextlib import closing
from operator import index
from os import PathLike, fsdecode
from pathlib import Path
from typing import Any, Self

import numpy as np

from chaintag.crfsuite.dump import ModelInfo, dump_text
from chaintag.crfsuite.labels import Allowed, CRFSuiteError, Label, ModelLabels, Pairs, label_list
from chaintag.data.tagged import NBestPath
from chaintag.errors import ChaintagError, printable
from chaintag.features.dicts.crfsuite_file import CrfsuiteModel, read_bytes, read_file
from chaintag.features.dicts.crfsuite_layout import Header
from chaintag.features.dicts.model import NO_PATH, ScoredSpan, check_nbest, nbest_paths
from chaintag.kernels.chain import Floats
from chaintag.kernels.sequence import listed_kernel
from chaintag.kernels.sparse import Names
from chaintag.layers.decoding.notation import Rules
from chaintag.layers.decoding.posterior import ChainPosterior

FileName = str | bytes | PathLike[str]


class _OpenModel:
    """A model file, ready to tag under some rules. It never changes."""

    def __init__(self, model: CrfsuiteModel, header: Header, rules: Rules | None = None) -> None:
        self.model, self.header, self.labels = model, header, ModelLabels(model.labels)
        transitions, start, end = rules or self.labels.rules(None, ())
        self.edges = model.transition_table() + transitions, start, end
        states, names = model.states, Names(model.attributes)
        starts = np.searchsorted(states["source"], np.arange(len(model.attributes) + 1))
        weights = states["target"].astype(np.int32), states["weight"].copy()
        self.kernel = listed_kernel(names, model.labels, self.edges, starts, *weights)

    def table(self, emissions: bytes) -> Floats:
        """The kernel's emissions as an array [tokens, labels]."""
        return np.frombuffer(emissions).reshape(-1, len(self.model.labels))

    def best(self, emissions: bytes) -> list[str]:
        if (path := self.kernel.best(emissions)) is None:
            raise ChaintagError(NO_PATH)
        return path

    def marginals(self, emissions: bytes) -> "memoryview[float]":
        """The probability of each label at each token, flattened to [tokens * labels]."""
        flat = memoryview(self.kernel.marginals(emissions)).cast("d")
        if flat and not any(flat[: len(self.model.labels)]):
            raise ChaintagError(NO_PATH)
        return flat

    def posterior(self, emissions: bytes) -> ChainPosterior:
        table = self.table(emissions)[None]
        return ChainPosterior(table, *self.edges, np.ones(table.shape[:2], bool))


class Tagger:
    """Tags sequences with a CRFsuite model file, in float64.

    It remembers the last sequence that it was given, for the methods that take none. A call that
    is given its own sequence is safe from other threads.
    """

    # Defaults here, since python-crfsuite's subclasses need not call __init__.
    _open: _OpenModel | None = None
    _emissions = b""
    _marginals: "memoryview[float] | None" = None  # of those emissions, once asked for

    def open(self, name: FileName) -> closing[Self]:
        """Opens a model file. A `with` on the result closes it again."""
        return self._replace(_OpenModel(*read_file(Path(fsdecode(name)))))

    def open_inmemory(self, value: bytes) -> closing[Self]:
        """Opens a model from a file's bytes."""
        return self._replace(_OpenModel(*read_bytes(bytes(memoryview(value)), "the model")))

    def close(self) -> None:
        self._replace(None)

    def labels(self) -> list[str]:
        return list(self._opened().model.labels)

    def set(self, xseq: Any, *, allowed: Allowed | None = None) -> None:
        """Sets the sequence. `allowed` limits the tokens at some positions to some labels."""
        if xseq is None:
            raise ChaintagError("set needs a sequence, with features for each token, not None")
        self._emissions_of(self._opened(), xseq, allowed)

    def tag(self, xseq: Any = None, *, allowed: Allowed | None = None) -> list[str]:
        """The most probable labels of this sequence, or of the last one."""
        model = self._open or self._opened()
        return model.best(self._emissions_of(model, xseq, allowed))

    def probability(self, yseq: Iterable[Label]) -> float:
        """The probability of these labels for the last sequence."""
        model, emissions = self._opened(), self._emissions
        labels = label_list(yseq, len(emissions) // (8 * len(model.labels.names)))
        return model.kernel.probability(emissions, model.labels.path(labels))

    def marginal(self, y: Label, pos: int) -> float:
        """The probability that the last sequence has the label y at this position."""
        model = self._open or self._opened()
        if (marginals := self._marginals) is None:
            marginals = self._marginals = model.marginals(self._emissions)
        numbers = model.labels.numbers
        number = numbers[y] if y in numbers else model.labels.number(y)
        place = index(pos) * len(numbers) + number  # a narrow NumPy integer would overflow
        if not 0 <= place < len(marginals):
            raise ChaintagError(f"no position {pos} in {len(marginals) // len(numbers)} tokens")
        return marginals[place]

    def nbest(self, xseq: Any = None, *, n: int, allowed: Allowed | None = None) -> list[NBestPath]:
        """The n most probable paths, in order, each with its `tags` and `probability`."""
        emissions = self._emissions_of(model := self._opened(), xseq, allowed)
        labels, tokens = model.labels.names, len(model.best(emissions))
        check_nbest(n, np.array([tokens]), len(labels))
        return nbest_paths(model.posterior(emissions), n, labels)[0] if tokens else []

    def spans(self, xseq: Any = None, *, allowed: Allowed | None = None) -> list[ScoredSpan]:
        """The best path's spans, each with `start`, `end`, `type` and its exact `confidence`."""
        emissions = self._emissions_of(model := self._opened(), xseq, allowed)
        return model.labels.spans(model.posterior(emissions), model.best(emissions))

    def constrain(self, scheme: str | None = None, *, forbid: Pairs = ()) -> None:
        """From now on, allows only the paths that are legal in a scheme, such as "BIO".

        It also forbids each pair of (previous label, label), in which None is the sequence's start
        or end. A call replaces the last one's constraints.
        """
        model = self._opened()
        self._open = _OpenModel(model.model, model.header, model.labels.rules(scheme, forbid))
        self._marginals = None

    def info(self) -> ModelInfo:
        """The model's header, labels, attributes and weights."""
        model = self._opened()
        return ModelInfo.of(model.model, model.header)

    def dump(self, filename: FileName | None = None) -> None:
        """Writes `info` as CRFsuite's text, to a file or to the standard output."""
        text = dump_text(self.info())
        if filename is None:
            sys.stdout.write(printable(text))
        else:
            Path(fsdecode(filename)).write_bytes(text.encode(errors="backslashreplace"))

    def _replace(self, model: _OpenModel | None) -> closing[Self]:
        self._open, self._emissions, self._marginals = model, b"", None
        return closing(self)

    def _opened(self) -> _OpenModel:
        if self._open is None:
            raise CRFSuiteError("the tagger has no model: call open first")
        return self._open

    def _emissions_of(self, model: _OpenModel, xseq: Any, allowed: Allowed | None) -> bytes:
        """The emissions of `xseq`, or of the last sequence if it is None. They are remembered."""
        if xseq is None and allowed is None:
            return self._emissions
        emissions = self._emissions if xseq is None else model.kernel.emissions(xseq)
        if allowed is not None:
            emissions = model.labels.restricted(model.table(emissions), allowed).tobytes()
        self._emissions, self._marginals = emissions, None
        return emissions
