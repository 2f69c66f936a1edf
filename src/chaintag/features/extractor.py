"""From sentences to the attributes that a recipe's templates give them."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaintag.bundle.settings.features import FeatureSettings
from chaintag.data.sentence import Columns
from chaintag.data.text.vectors import Vectors
from chaintag.errors import ChaintagError
from chaintag.features.clusters import nearest, unit
from chaintag.features.gazetteer import Gazetteer
from chaintag.features.templates import Template, Window
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.kernels.sparse import Sparse
from chaintag.kernels.strings import Strings, StringTable
from chaintag.runtime.batch import number_words
from chaintag.runtime.spelling import Spellings, index_of

_OWN = re.compile(r"bias|exact|word|shape|kind|(prefix|suffix)[1-9]\d?|cluster[1-9]\d{0,3}")


def gazetteer_name(path: str) -> str:
    return "gazetteer:" + "_".join(Path(path).stem.split())


def templates_of(settings: FeatureSettings, *, vectors: bool) -> list[Template]:
    """With those of each gazetteer and column, and without those that need absent vectors."""
    given = [*map(gazetteer_name, settings.gazetteers), *(f"column:{c}" for c in settings.columns)]
    given = ["_".join(name.split()) for name in given]
    if len(set(given)) < len(given):
        raise ChaintagError("two gazetteers have the same name. Rename one of the files.")
    texts = [*settings.templates, *settings.extra_templates]
    for name in given:
        texts += [f"{name}[{offset}]" for offset in (-1, 0, 1)]
        texts += [f"{name}[0] kind[0]", f"{name}[-1] {name}[0]", f"{name}[0] {name}[1]"]
    templates = []
    for template in dict.fromkeys(map(Template.parse, texts)):
        names = [name for name, _ in template.parts]
        if unknown := [name for name in names if not (_OWN.fullmatch(name) or name in given)]:
            known = ", ".join(
                ["bias, exact, word, shape, kind, prefixN, suffixN, clusterN", *given]
            )
            raise ChaintagError(
                f"the template '{template}' names {unknown[0]!r}. There are: {known}"
            )
        if vectors or not any(name.startswith("cluster") for name in names):
            templates.append(template)
    if not templates:
        raise ChaintagError("these settings leave the model no templates")
    return templates


class Passage(NamedTuple):
    """Sentences end to end."""

    lengths: Ints
    # For each property: some strings, and for each token which of them it has.
    properties: dict[str, tuple[Strings, Ints]]
    vectors: Float32Array  # of the distinct words, at length 1
    vector_window: Sparse  # see VectorBlock


class Extractor:
    """`lists` has each gazetteer's entries, and `arrays` the centres of each clustering."""

    def __init__(
        self,
        settings: FeatureSettings,
        vectors: Vectors | None,
        lists: Mapping[str, Sequence[str]],
        arrays: Mapping[str, NDArray[Any]],
    ) -> None:
        self.settings, self._arrays = settings, arrays
        self.templates = templates_of(settings, vectors=vectors is not None)
        self.properties = list(dict.fromkeys(name for t in self.templates for name, _ in t.parts))
        self.index = None if vectors is None else index_of(vectors)
        names = map(gazetteer_name, settings.gazetteers)
        self._gazetteers = {name: Gazetteer(lists[f"entries/{name}"]) for name in names}
        self._columns = {"_".join(f"column:{c}".split()): str(c) for c in settings.columns}

    def passage(
        self, sentences: Sequence[Sequence[str]], columns: Sequence[Columns], threads: int
    ) -> Passage:
        words, tokens = number_words(sentences)
        spellings = Spellings(words)
        vectors = (
            np.zeros((len(words), 0), np.float32)
            if self.index is None
            else unit(self.index.lookup(spellings))
        )
        properties = {}
        for name in self.properties:
            if name in self._gazetteers:
                rows: Sequence[Sequence[str]] = list(map(self._gazetteers[name].marks, sentences))
            elif name in self._columns:
                rows = _column(self._columns[name], sentences, columns)
            else:
                strings, which = self._of_words(name, spellings, vectors, threads)
                properties[name] = strings, tokens.values if which is None else which[tokens.values]
                continue
            values, numbers = number_words(rows)
            properties[name] = Strings.of(values), numbers.values
        window, reach = Window(tokens.lengths), self.settings.vector_window
        offsets = range(-reach, reach + 1)
        picks = [
            window.shifted(tokens.values * len(offsets) + i, o, -1) for i, o in enumerate(offsets)
        ]
        picked = Sparse.of_rows(np.stack(picks, 1), len(words) * len(offsets))
        return Passage(
            tokens.lengths, properties, vectors * np.float32(self.settings.vector_scale), picked
        )

    def keys(self, passage: Passage, tables: Mapping[str, StringTable]) -> list[Ints]:
        """Each template's keys, given each property's known values."""
        window, values = Window(passage.lengths), {}
        for name, (strings, which) in passage.properties.items():
            places = tables[name].find(strings)
            values[name] = np.where(places < 0, -1, places + 1)[which]
        return [template.keys(values, window) for template in self.templates]

    def _of_words(
        self, name: str, spellings: Spellings, vectors: Float32Array, threads: int
    ) -> tuple[Strings, Ints | None]:
        """A string for each word; or some strings, and for each word which it has."""
        if name == "bias":
            return Strings.of(["1"]), np.zeros(len(vectors), np.int64)
        if name == "exact":
            return spellings.written, None
        if name == "kind":
            shapes, which = number_words([spellings.values("shape").unpacked()])
            return Strings.of(
                ["".join(c for c, _ in groupby(shape)) for shape in shapes]
            ), which.values
        if name.startswith("cluster"):
            centres = self._arrays[f"centres/{name}"]
            numbers = np.where(vectors.any(1), nearest(vectors, centres, threads) + 1, 0)
            return Strings.of(list(chain(["none"], map(str, range(len(centres)))))), numbers
        return spellings.values(name), None


def _column(
    name: str, sentences: Sequence[Sequence[str]], columns: Sequence[Columns]
) -> list[Sequence[str]]:
    given = [{str(key): values for key, values in (own or {}).items()} for own in columns]
    rows = [list(map(str, own.get(name, ()))) for own in given]
    if list(map(len, rows)) != list(map(len, sentences)):
        raise ChaintagError(
            f"this model needs column {name}, with a value for each token. Give it a file that has "
            f"it, or Sentences from read(path, columns=[{name!r}])."
        )
    return list(rows)
