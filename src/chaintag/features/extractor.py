"""From sentences to the attributes that a recipe's templates give them.

Among a word's properties is the cluster of its vector, which a linear model cannot read off the
vector's numbers.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from chaintag.data.sentence import Columns
from chaintag.data.text.vectors import Vectors
from chaintag.errors import ChaintagError
from chaintag.features.gazetteer import Gazetteer
from chaintag.features.templates import Template, Window
from chaintag.features.weights import TokenFeatures
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array, product
from chaintag.kernels.sparse import Sparse
from chaintag.kernels.strings import Strings, StringTable
from chaintag.layers.ragged import Ragged, number_words
from chaintag.model.settings.sections import FeatureSettings
from chaintag.runtime.spelling import Spellings, index_of

_BUILT_IN = re.compile(r"bias|exact|word|shape|kind|(prefix|suffix)[1-9]\d?|cluster[1-9]\d{0,3}")


def gazetteer_name(path: str) -> str:
    return "gazetteer:" + "_".join(Path(path).stem.split())


def templates_of(settings: FeatureSettings, *, vectors: bool) -> list[Template]:
    """The settings' templates, and each gazetteer's and column's. Clusters need `vectors`."""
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
        if unknown := [n for n in names if not (_BUILT_IN.fullmatch(n) or n in given)]:
            known = ["bias, exact, word, shape, kind, prefixN, suffixN, clusterN", *given]
            cause = f"the template '{template}' names {unknown[0]!r}"
            raise ChaintagError(f"{cause}. There are: {', '.join(known)}")
        if vectors or not any(name.startswith("cluster") for name in names):
            templates.append(template)
    if not templates:
        raise ChaintagError("these settings leave the model no templates")
    return templates


class TokenProperties(NamedTuple):
    """What the templates read of sentences that lie end to end."""

    lengths: Ints
    # For each property: some strings, and for each token which of them it has.
    properties: dict[str, tuple[Strings, Ints]]
    window: Sparse | None  # this and the vectors are as in TokenFeatures
    vectors: Float32Array

    def features(self, keys: Sequence[Ints], known: Sequence[Ints]) -> TokenFeatures:
        """The tokens' features. The `known` keys, template after template, are the attributes."""
        columns, first = np.full((len(keys[0]), len(keys)), -1, np.int32), 0
        for column, (wanted, table) in enumerate(zip(keys, known, strict=True)):
            if len(table):
                places = np.searchsorted(table, wanted).clip(max=len(table) - 1)
                columns[:, column] = np.where(table[places] == wanted, places + first, -1)
            first += len(table)
        attributes = Sparse.of_rows(columns, first)
        return TokenFeatures(self.lengths, attributes, None, self.window, self.vectors)


class Extractor:
    """A recipe's templates, ready to apply. `lists` has each gazetteer's entries."""

    def __init__(
        self, settings: FeatureSettings, vectors: Vectors | None, lists: Mapping[str, Sequence[str]]
    ) -> None:
        self.settings = settings
        self.templates = templates_of(settings, vectors=vectors is not None)
        self.properties = list(dict.fromkeys(name for t in self.templates for name, _ in t.parts))
        self.clusterings = [name for name in self.properties if name.startswith("cluster")]
        self.centres: dict[str, Float32Array] = {}  # of each clustering, which the caller supplies
        self.index = None if vectors is None else index_of(vectors)
        self._width = 0 if vectors is None else vectors.width
        names = map(gazetteer_name, settings.gazetteers)
        self._gazetteers = {name: Gazetteer(lists[f"entries/{name}"]) for name in names}
        self._columns = {"_".join(f"column:{c}".split()): str(c) for c in settings.columns}

    def vector_shape(self, tags: int) -> tuple[int, int]:
        """The shape of the weights on the vectors."""
        return self._width, (2 * self.settings.vector_window + 1) * tags

    def describe(
        self, sentences: Sequence[Sequence[str]], columns: Sequence[Columns], threads: int
    ) -> TokenProperties:
        words, tokens = number_words(sentences)
        spellings = Spellings(words)
        vectors = np.zeros((len(words), 0), np.float32)
        if self.index is not None:
            vectors = unit(self.index.lookup(spellings))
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
        window = None if self.index is None else self._window(tokens, len(words))
        vectors = vectors * np.float32(self.settings.vector_scale)
        return TokenProperties(tokens.lengths, properties, window, vectors)

    def keys(self, tokens: TokenProperties, tables: Mapping[str, StringTable]) -> list[Ints]:
        """Each template's keys, given each property's known values."""
        window, values = Window(tokens.lengths), {}
        for name, (strings, which) in tokens.properties.items():
            places = tables[name].find(strings)
            values[name] = np.where(places < 0, -1, places + 1)[which]
        return [template.keys(values, window) for template in self.templates]

    def _window(self, tokens: Ragged, words: int) -> Sparse:
        window, reach = Window(tokens.lengths), self.settings.vector_window
        size = 2 * reach + 1
        picks = [window.shifted(tokens.values * size + i, i - reach, -1) for i in range(size)]
        return Sparse.of_rows(np.stack(picks, 1), words * size)

    def _of_words(
        self, name: str, spellings: Spellings, vectors: Float32Array, threads: int
    ) -> tuple[Strings, Ints | None]:
        """A property's value for each word; or some values, and for each word which it has."""
        if name == "bias":
            return Strings.of(["1"]), np.zeros(len(vectors), np.int64)
        if name == "exact":
            return spellings.written, None
        if name == "kind":
            shapes, which = number_words([spellings.values("shape").unpacked()])
            kinds = ["".join(c for c, _ in groupby(shape)) for shape in shapes]
            return Strings.of(kinds), which.values
        if name.startswith("cluster"):
            centres = self.centres[name]
            numbers = np.where(vectors.any(1), nearest(vectors, centres, threads) + 1, 0)
            return Strings.of(["none", *map(str, range(len(centres)))]), numbers
        return spellings.values(name), None


def _column(
    name: str, sentences: Sequence[Sequence[str]], columns: Sequence[Columns]
) -> list[Sequence[str]]:
    given = [{str(key): values for key, values in (row or {}).items()} for row in columns]
    rows = [list(map(str, row.get(name, ()))) for row in given]
    if list(map(len, rows)) != list(map(len, sentences)):
        raise ChaintagError(
            f"this model needs column {name}, with a value for each token. Give it a file that has "
            f"it, or Sentences from read(path, columns=[{name!r}])."
        )
    return list(rows)


_ROUNDS = 10
_BLOCK = 4096


def unit(vectors: Float32Array) -> Float32Array:
    """Each row scaled to length 1. A row of zeros stays so."""
    norms = np.sqrt(np.square(vectors).sum(1, keepdims=True))
    return np.asarray(vectors / np.maximum(norms, np.float32(1e-12)))


def nearest(vectors: Float32Array, centres: Float32Array, threads: int) -> Ints:
    """The number of each vector's nearest centre, by cosine."""
    blocks = np.array_split(vectors, len(vectors) // _BLOCK + 1)
    return np.concatenate(
        [product(b, centres.T, bfloat16=False, threads=threads).argmax(1) for b in blocks]
    )


def fit_centres(vectors: Float32Array, count: int, seed: int, threads: int) -> Float32Array:
    """Spherical k-means on unit vectors."""
    centres = vectors[np.random.default_rng(seed).permutation(len(vectors))[:count]]
    for _ in range(_ROUNDS):
        members = Sparse.of_rows(nearest(vectors, centres, threads)[:, None], len(centres))
        # A trace of the old centre keeps an empty cluster in place.
        centres = unit(members.transposed().times(vectors, threads) + np.float32(1e-3) * centres)
    return centres
