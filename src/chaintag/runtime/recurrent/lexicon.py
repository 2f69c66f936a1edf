"""What a model knows of a word by itself: its vector, features, subwords and characters.

Nothing here looks at a word's neighbours, so a tagger can work out each distinct word once.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from chaintag.data.text.vectors import Vectors
from chaintag.kernels.chain import Ints
from chaintag.kernels.strings import StringTable, code_points
from chaintag.layers.ragged import runs_of
from chaintag.model import Model
from chaintag.model.manifest import damaged
from chaintag.model.settings.recurrent import RecurrentSettings
from chaintag.runtime.spelling import Spellings, index_of

UNKNOWN = 0  # in every table
BOUNDARY = 1  # the character between words
CHARACTERS, SUBWORDS = "characters", "subwords"


def feature_sizes(settings: RecurrentSettings, vector_width: int) -> dict[str, int]:
    """The width of each feature's embedding, in the order that they are joined."""
    tuned = settings.tune_vectors and vector_width > 0
    sizes = {"word": vector_width if tuned else settings.word_size, "shape": settings.shape_size}
    sizes |= {f"prefix{n}": settings.affix_size for n in settings.prefixes}
    sizes |= {f"suffix{n}": settings.affix_size for n in settings.suffixes}
    return {name: size for name, size in sizes.items() if size}


def input_width(settings: RecurrentSettings, vector_width: int) -> int:
    """The width of all that the embedder joins for a word."""
    fixed = 0 if settings.tune_vectors else vector_width
    filters = settings.character_filters if settings.characters == "cnn" else 0
    subwords = 2 * settings.subword_size if settings.subwords else 0
    return fixed + sum(feature_sizes(settings, vector_width).values()) + subwords + filters


@dataclass(frozen=True)
class DescribedWords:
    """Distinct words, as numbers."""

    features: Ints  # [words, features]
    vectors: NDArray[np.float32]  # [words, width]
    characters: Ints  # all words' end to end: word i has characters[bounds[i]:bounds[i + 1]]
    bounds: Ints
    subwords: tuple[Ints, Ints] | None = None  # end to end too, and their bounds

    def select(self, rows: Ints) -> "DescribedWords":
        characters = _select_runs(self.characters, self.bounds, rows)
        subwords = self.subwords and _select_runs(*self.subwords, rows)
        return DescribedWords(
            self.features.take(rows, 0), self.vectors.take(rows, 0), *characters, subwords
        )

    def windows(self) -> Ints:
        """[characters, 3]: each character between its neighbours in the word."""
        windows = np.stack([np.roll(self.characters, shift) for shift in (1, 0, -1)], axis=1)
        windows[self.bounds[:-1], 0] = windows[self.bounds[1:] - 1, 2] = BOUNDARY
        return windows


def _select_runs(values: Ints, bounds: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """These runs of values, end to end, and their new bounds."""
    firsts, chosen = bounds[rows], np.zeros(len(rows) + 1, np.int64)
    sizes = bounds[rows + 1] - firsts
    sizes.cumsum(out=chosen[1:])
    return values[runs_of(firsts, sizes)], chosen


class Lexicon:
    """A model's tables of words, shapes, affixes, subwords and characters, and its vectors.

    `vocabularies` lists each feature's known values, which are numbered from 1.
    """

    def __init__(self, vocabularies: Mapping[str, Sequence[str]], vectors: Vectors | None) -> None:
        self.vocabularies = vocabularies
        self.vectors = vectors
        self.vector_width: int = 0 if vectors is None else vectors.width
        self.vector_index = None if vectors is None else index_of(vectors)
        self.features = {
            name: StringTable(values)
            for name, values in vocabularies.items()
            if name not in (CHARACTERS, SUBWORDS)
        }
        self.subwords = StringTable(vocabularies.get(SUBWORDS, ()))
        codes = code_points("".join(vocabularies[CHARACTERS]))
        # Each code point's row. The last serves all higher ones.
        self.characters = np.full(int(codes.max(initial=0)) + 2, UNKNOWN, dtype=np.int64)
        self.characters[codes] = np.arange(len(codes)) + BOUNDARY + 1

    @classmethod
    def of_model(cls, model: Model) -> "Lexicon":
        """A stored model's lexicon, with the features that its settings imply."""
        width = 0 if model.vectors is None else model.vectors.width
        names = [*feature_sizes(model.settings.recurrent, width), CHARACTERS]
        names += [SUBWORDS] if model.settings.recurrent.subwords else []
        if set(names) != set(model.vocabularies):
            raise damaged(model.name, "its vocabularies are not those of its settings")
        return cls({name: model.vocabularies[name] for name in names}, model.vectors)

    @classmethod
    def fit(
        cls, counts: Counter[str], vectors: Vectors | None, settings: RecurrentSettings
    ) -> "Lexicon":
        """The lexicon of a corpus with these counts of words.

        Shapes, affixes and characters that are seen once stay unknown, which trains that row.
        """
        spellings = Spellings(list(counts))
        vocabularies = {}
        for name in feature_sizes(settings, 0 if vectors is None else vectors.width):
            totals: Counter[str] = Counter()
            for value, count in zip(
                spellings.values(name).unpacked(), counts.values(), strict=True
            ):
                totals[value] += count
            least = 1 if name == "word" else 2
            vocabularies[name] = [value for value, n in totals.most_common() if n >= least]
        letters = Counter("".join(word * min(count, 2) for word, count in counts.items()))
        vocabularies[CHARACTERS] = [letter for letter, n in letters.most_common() if n >= 2]
        return cls(vocabularies, vectors)

    def rows(self, name: str) -> int:
        """The height of a feature's table, the subwords' or the characters'."""
        return len(self.vocabularies[name]) + (2 if name == CHARACTERS else 1)

    def vector_scale(self) -> float:
        """The factor that brings the vectors to about GloVe's size. Files differ tenfold."""
        if self.vectors is None:
            return 1.0
        size = float(np.square(self.vectors.table[:20_000].astype(np.float32)).mean())
        return 0.5 / size**0.5 if size else 1.0

    def describe(self, words: Sequence[str]) -> DescribedWords:
        """Looks up distinct words."""
        spellings = Spellings(words if all(words) else [word or " " for word in words])
        features = np.empty((len(words), len(self.features)), dtype=np.int64)
        for column, (name, table) in enumerate(self.features.items()):
            features[:, column] = table.find(spellings.values(name)) + 1
        codes, _, ends = spellings.written
        if self.vector_index is None:
            vectors = np.zeros((len(words), 0), dtype=np.float32)
        else:
            vectors = self.vector_index.lookup(spellings)
        return DescribedWords(
            features,
            vectors,
            self.characters.take(codes, mode="clip"),
            np.concatenate([[0], ends]),
            self.subwords.cut(spellings.written) if SUBWORDS in self.vocabularies else None,
        )
