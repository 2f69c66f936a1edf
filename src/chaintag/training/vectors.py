"""Opens what `--vectors` names, and says how much of a corpus it covers."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from chaintag.data import Sentence, Tokenizer
from chaintag.data.text.vectors import Vectors, read_vectors
from chaintag.errors import require
from chaintag.runtime.spelling import Spellings, index_of
from chaintag.training.supervision.corpora import count_words

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_FILE_SUFFIX = re.compile(r"\.(txt|vec|gz|zip|bin|emb|tsv)(/|$)", re.IGNORECASE)


def open_vectors(name: str | os.PathLike[str]) -> Vectors:
    """A file, or else a Hugging Face encoder by its folder or name."""
    path, text = Path(name), os.fspath(name)
    on_hub = isinstance(name, str) and _HUB_NAME.fullmatch(text) and not _FILE_SUFFIX.search(text)
    if not ((path / "config.json").is_file() or (on_hub and not path.exists())):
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
