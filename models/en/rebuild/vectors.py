"""Makes the model's word vectors from those of spaCy's `en_core_web_lg`, which are CC0."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from chaintag.model.writing import write_whole

PIPELINE = "en_core_web_lg"
WIDTH = 192
_CASES = (str.lower, str.capitalize, str.upper)
_COMMON = 30_000  # a number or a compound keeps its vector only among so many commonest words
_PLAIN = re.compile(r"[^\W\d_]+|[\w.&']{1,5}(?<!\d)")
_SAMPLE = 100_000  # the commonest words, which give the principal components


def write_vectors(file: Path) -> None:
    """Writes the vectors in word2vec's text format."""
    import spacy

    vocab = spacy.load(PIPELINE, exclude=spacy.info(PIPELINE, silent=True)["components"]).vocab
    rows = {vocab.strings[key]: row for key, row in vocab.vectors.key2row.items()}
    words, table = reduced(rows, np.asarray(vocab.vectors.data))
    line = "%s" + " %.2f" * WIDTH + "\n"
    lines = (line % (word, *row.tolist()) for word, row in zip(words, table, strict=True))
    write_whole(file, "".join(lines).encode())


def reduced(rows: Mapping[str, int], table: NDArray[np.float32]) -> tuple[list[str], NDArray]:
    """Words in lower case and their vectors: principal components, and then the word's usual case.

    `rows` has each spelling's row of `table`, the commonest spelling first. All the spellings of
    a word share a row, so only their order says that "Lisbon" is likelier than "lisbon".
    """
    uncased = {word.lower(): row for word, row in rows.items() if word.split() == [word]}
    words = [w for rank, w in enumerate(uncased) if rank < _COMMON or _PLAIN.fullmatch(w)]
    table = table[[uncased[word] for word in words]]
    table -= table[:_SAMPLE].mean(0)
    cases = _cases(words, list(rows))
    axes = np.linalg.eigh(table[:_SAMPLE].T @ table[:_SAMPLE]).eigenvectors[:, ::-1]
    components = table @ axes[:, : WIDTH - cases.shape[1]]
    return words, np.hstack([components, cases * components[:, 0].std()])


def _cases(words: Sequence[str], spellings: Sequence[str]) -> NDArray[np.float32]:
    """[words, 4]: each one's rarity, and how much rarer in lower case, capitalised, in capitals."""
    ranks = {spelling: rank for rank, spelling in enumerate(spellings)}
    found = [[ranks.get(case(word), 2 * len(ranks)) for case in _CASES] for word in words]
    rarities = np.log1p(np.array(found, np.float32))
    least = rarities.min(1, keepdims=True)
    columns = np.hstack([least, rarities - least])
    return (columns - columns.mean(0)) / columns.std(0).clip(1e-6)
