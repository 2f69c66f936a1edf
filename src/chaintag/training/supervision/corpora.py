"""Reads labelled corpora, from files or from Python's objects."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any

from chaintag.data.partial import is_partial, settled
from chaintag.data.read.inputs import Input
from chaintag.data.read.reading import Corpus, PairReader, read_file, warn_of
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagArray
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError

Labelled = (
    str | PathLike[str] | Iterable[Sentence | tuple[Sequence[str], Sequence[str]] | tuple[str, Any]]
)
Corpora = Labelled | Sequence[str | PathLike[str] | Sequence[Sentence]]


def each_corpus(corpora: Corpora) -> list[Any]:
    """One corpus or several, as a list of them."""
    if isinstance(corpora, str | PathLike):
        return [corpora]
    items: list[Any] = list(corpora)
    return items if items and all(map(_is_corpus, items)) else [items]


def read_labelled(source: Labelled, name: str, reading: Mapping[str, Any]) -> list[Sentence]:
    """One corpus, from a file or from Python's objects. `name` is what errors call it."""
    if isinstance(source, str | PathLike):
        return _read_file(source, **reading)
    if reading.get("map_types"):
        raise ChaintagError(f"map_types is for files, and {name} is not one. Give it to `read`.")
    sentences, pairs = [], PairReader(name, nested=bool(reading.get("nested")))
    for number, item in enumerate(source):
        match item:
            case Sentence(tags=tags) if tags is not None:
                sentences.append(item)
            case ([*tokens], [*tags]) if len(tokens) == len(tags) and _are_strings(tokens + tags):
                sentences.append(Sentence(tuple(tokens), tuple(tags)))
            case (str(text), spans):
                sentences += pairs.sentences(text, spans, number)
            case _:
                raise ChaintagError(
                    f"item {number} of {name} must be a Sentence with tags, a pair (text, spans), "
                    f"or a pair of lists of strings (tokens, tags) of one length, not {item!r:.80}"
                )
    pairs.warn()
    if not any(sentence.tokens for sentence in sentences):
        raise ChaintagError(f"{name} has no tokens")
    array = tags_of([s for s in sentences if s.scheme != "plain" or not s.layers])
    if is_partial(array):
        array = TagArray.of(settled(sentence.tags or ()) for sentence in sentences)
    if (stray := array.first_stray()) is not None:
        number, place = array.place(stray)
        tag = array.names[array.ids[stray]]
        raise ChaintagError(
            f"item {number} of {name}, token {place}: {tag!r} is not a span tag, as most are"
        )
    return [sentence for sentence in sentences if sentence.tokens]


def sentences_of(inputs: Iterable[Input], tokenizer: Tokenizer) -> Iterator[Sentence]:
    """Unlabelled inputs as sentences that have tokens. Those of one raw text are one document."""
    for number, given in enumerate(inputs):
        yield from (s for s in given.sentences(tokenizer, -1 - number) if s.tokens)


def count_words(sentences: Sequence[Sentence]) -> Counter[str]:
    """How often each word occurs."""
    return Counter(token for sentence in sentences for token in sentence.tokens)


def name_of(corpus: Sequence[Sentence]) -> str:
    """What a message calls a corpus."""
    return corpus[0].file or "the training set"


def _read_file(
    path: str | PathLike[str], *, on_read: Callable[[Corpus], None], **options: Any
) -> list[Sentence]:
    """Reads with the options of `read_corpus`, and shows `on_read` how the file was read."""
    corpus = read_file(path, **options, partial=True)
    on_read(corpus)
    warn_of(corpus.problems)
    return corpus.sentences


def _is_corpus(item: object) -> bool:
    if isinstance(item, list | tuple):
        return bool(item) and isinstance(item[0], Sentence)
    return isinstance(item, str | PathLike)


def _are_strings(values: list[Any]) -> bool:
    return all(isinstance(value, str) for value in values)


def tags_of(sentences: Sequence[Sentence]) -> TagArray:
    return TagArray.of(sentence.tags or () for sentence in sentences)
