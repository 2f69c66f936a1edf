"""Opens what `--vectors` and `subwords` name, and says how much of a corpus the vectors cover."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from chaintag.data.sentence import Sentence
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.data.text.vectors import Vectors, read_vectors
from chaintag.errors import ChaintagError, require
from chaintag.kernels.network import Float32Array
from chaintag.model import read_model_folder
from chaintag.model.hub import HUB_CONFIG, may_be_on_hub
from chaintag.model.names import ENGLISH, chaintag_folder, english_command, is_installed
from chaintag.runtime.recurrent.lexicon import SUBWORDS
from chaintag.runtime.recurrent.weights import SUBWORD_TABLE
from chaintag.runtime.spelling import Spellings, index_of
from chaintag.runtime.subwords import subword_texts
from chaintag.training.supervision.corpora import count_words

# Words that are common in English and rare in other languages, and the least share of a text's
# tokens that they make up if it is English. In news and in tweets they have about 10%.
_ENGLISH_WORDS = frozenset(
    ("the", "and", "of", "that", "with", "for", "from", "this", "it", "you", "have", "are", "at")
)
_ENGLISH_SHARE = 0.035
_SUBWORD_SPREAD = 0.5  # as the vectors' is, once they are scaled


def open_vectors(name: str | os.PathLike[str]) -> Vectors:
    """A file, or else a chaintag model or a Hugging Face encoder, by its folder or name."""
    path, text = Path(name), os.fspath(name)
    if not path.is_file() and (folder := chaintag_folder(name)):
        if (vectors := read_model_folder(folder).vectors) is None:
            raise ChaintagError(f"the model {text} has no vectors. To start from it, pass --from.")
        return vectors
    if not ((path / HUB_CONFIG).is_file() or may_be_on_hub(name, needs_owner=False)):
        return read_vectors(name)
    require("torch", extra="transformers")
    from chaintag.nn.transformer.subword_vectors import subword_vectors

    return subword_vectors(text)


def open_subwords(name: str, size: int) -> tuple[list[str], Float32Array]:
    """The subwords of a chaintag model or a Hugging Face encoder, and their embeddings.

    Those are [1 + subwords, size], where the first row is for a character that no subword has.
    """
    if folder := chaintag_folder(name):
        model = read_model_folder(folder)
        if SUBWORD_TABLE not in model.weights:
            raise ChaintagError(f"the model {name} has no subwords")
        subwords, table = list(model.vocabularies[SUBWORDS]), model.weights[SUBWORD_TABLE]
    else:
        subwords, table = _subwords_of_encoder(name, size)
    if table.shape[1] != size:
        raise ChaintagError(f"for the subwords of {name}, set subword_size to {table.shape[1]}")
    return subwords, np.array(table, np.float32)


def _subwords_of_encoder(name: str, size: int) -> tuple[list[str], Float32Array]:
    require("torch", extra="transformers")
    from chaintag.nn.transformer.subword_vectors import subword_vectors

    vectors = subword_vectors(name, size)
    assert vectors.subwords
    rows = subword_texts(vectors.subwords)
    if all(text == text.lower() for text in rows):
        raise ChaintagError(f"the subwords of {name} have no capitals. Choose a cased model.")
    table = vectors.table[list(rows.values())].astype(np.float32)
    return list(rows), np.pad(table * (_SUBWORD_SPREAD / table.std()), ((1, 0), (0, 0)))


def with_normalised_words(vectors: Vectors, tokenizer: Tokenizer) -> Vectors:
    """The vectors under the words that a model looks up. A word that is normal keeps its own."""
    words = list(tokenizer.normalise(vectors.words))
    changed = [row for row, word in enumerate(vectors.words) if word != words[row]]
    if not changed:
        return vectors
    taken = set(vectors.words)
    for row in changed:
        if words[row] in taken:
            words[row] = vectors.words[row]
        taken.add(words[row])
    return replace(vectors, words=words)


def looks_english(sentences: Sequence[Sentence]) -> bool:
    counts = count_words(sentences)
    english = sum(count for word, count in counts.items() if word.lower() in _ENGLISH_WORDS)
    return english > _ENGLISH_SHARE * counts.total()


def advice_without_vectors(sentences: Sequence[Sentence]) -> Iterator[str]:
    """A notice of what would help a training that has no vectors, if its text is English."""
    if looks_english(sentences):
        install = "" if is_installed(ENGLISH) else f", after: {english_command()}"
        yield (
            "no vectors, and this text looks English: --vectors en or --from en would likely give "
            f"a better model{install}"
        )


def coverage(vectors: Vectors, corpora: Mapping[str, Sequence[Sentence]]) -> Iterator[str]:
    """Notices of the vectors' size, and of how much of each corpus has one."""
    rows, width = vectors.table.shape
    yield f"vectors: {rows:,} {'subwords' if vectors.subwords else 'words'} of width {width}"
    for name, sentences in corpora.items():
        if vectors.subwords or not (counts := count_words(sentences)):
            continue
        found = index_of(vectors).has(Spellings(list(counts)))
        share = (
            sum(n for n, has in zip(counts.values(), found, strict=True) if has) / counts.total()
        )
        yield f"coverage of {name}: {share:.1%} of tokens, {found.mean():.1%} of words"
