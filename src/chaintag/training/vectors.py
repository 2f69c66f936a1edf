"""Opens what `--vectors` names, and says how much of a corpus it covers."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from chaintag.data.sentence import Sentence
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.data.text.vectors import Vectors, read_vectors
from chaintag.errors import ChaintagError, require
from chaintag.model import read_bundle
from chaintag.model.hub import HUB_CONFIG, may_be_on_hub
from chaintag.model.names import ENGLISH, chaintag_folder, english_command, is_installed
from chaintag.runtime.spelling import Spellings, index_of
from chaintag.training.corpora import count_words

# Words that are common in English and rare in other languages, and the least share of a text's
# tokens that they make up if it is English. In news and in tweets they have about 10%.
_ENGLISH_WORDS = frozenset(
    ("the", "and", "of", "that", "with", "for", "from", "this", "it", "you", "have", "are", "at")
)
_ENGLISH_SHARE = 0.035


def open_vectors(name: str | os.PathLike[str]) -> Vectors:
    """A file, or else a chaintag model or a Hugging Face encoder, by its folder or name."""
    path, text = Path(name), os.fspath(name)
    if not path.is_file() and (folder := chaintag_folder(name)):
        if (vectors := read_bundle(folder).vectors) is None:
            raise ChaintagError(f"the model {text} has no vectors. To start from it, pass --from.")
        return vectors
    if not ((path / HUB_CONFIG).is_file() or may_be_on_hub(name, needs_owner=False)):
        return read_vectors(name)
    require("torch", extra="transformers")
    from chaintag.nn.transformer.subword_vectors import subword_vectors

    return subword_vectors(text)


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


def advice_without_vectors(sentences: Sequence[Sentence]) -> Iterator[str]:
    """A notice of what would help a training that has no vectors, if its text is English."""
    counts = count_words(sentences)
    english = sum(count for word, count in counts.items() if word.lower() in _ENGLISH_WORDS)
    if english > _ENGLISH_SHARE * counts.total():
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
