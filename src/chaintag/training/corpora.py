"""Reads what a training learns from, and joins several corpora."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

from chaintag.data.partial import UNKNOWN, detect_tagset, is_partial, named_by, settled
from chaintag.data.read.reading import Corpus, PairReader, read_corpus, warn_of
from chaintag.data.read.source import Source
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagArray, TagSet
from chaintag.errors import ChaintagError
from chaintag.layers.decoding.notation import Notation
from chaintag.model import Layer
from chaintag.model.settings.sections import SupervisionSettings
from chaintag.runtime.backend import document_of
from chaintag.runtime.passages import number_passages

MAX_TAGS = 4096
# The share of sentences that must have a neighbour in their document, for context to be learnt.
_LEAST_IN_CONTEXT = 0.1

Labelled = (
    str | PathLike[str] | Iterable[Sentence | tuple[Sequence[str], Sequence[str]] | tuple[str, Any]]
)
Corpora = Labelled | Sequence[str | PathLike[str] | Sequence[Sentence]]


@dataclass(frozen=True)
class TrainingData:
    """The training set and the dev set, with the tags of all their corpora.

    `unmarked` has, for each training sentence, the types that its corpus never marks.
    `column` is the one of CoNLL-U that the tags came from, if any.
    `origins` has the source model's tag that a training tag starts as, if not its namesake.

    With `layers`, the tags are the first layer's, and unmarked types are `qualified` by theirs.
    `inherited` names the layers that a source model or a teacher has.
    """

    tagset: TagSet
    train: Sequence[Sentence]
    unmarked: Sequence[frozenset[str]]
    dev: Sequence[Sentence] = ()
    dev_unmarked: frozenset[str] = frozenset()
    column: str | None = None
    layers: tuple[Layer, ...] = ()
    inherited: tuple[str, ...] = ()
    origins: Mapping[str, str] = field(default_factory=dict)

    def of_layer(self, layer: Layer, *, dev_only: bool = False) -> "TrainingData":
        """The sentences that have this layer, with its tags as their own."""
        name, prefix = layer.name, f"{layer.name}\t"

        def own(types: frozenset[str]) -> frozenset[str]:
            return types and frozenset(
                t.removeprefix(prefix) for t in types if t.startswith(prefix)
            )

        places = [
            n for n, s in enumerate(() if dev_only else self.train) if name in (s.layers or ())
        ]
        return TrainingData(
            layer.tagset,
            [self.train[place].layer(name) for place in places],
            [own(self.unmarked[place]) for place in places],
            [sentence.layer(name) for sentence in self.dev if name in (sentence.layers or ())],
            own(self.dev_unmarked),
            layer.column,
        )

    @property
    def has_documents(self) -> bool:
        """Whether there are several documents, and enough sentences with context to learn from."""
        sizes = Counter(number_passages(map(document_of, self.train))).values()
        in_context = sum(size for size in sizes if size > 1)
        return len(sizes) > 1 and in_context >= _LEAST_IN_CONTEXT * len(self.train)

    def with_unlabelled(self, sentences: Sequence[Sentence]) -> "TrainingData":
        """The data with these sentences, which have no tags, after its own."""
        unmarked = [*self.unmarked, *[frozenset[str]()] * len(sentences)]
        return replace(self, train=[*self.train, *sentences], unmarked=unmarked)

    def split(self, held: Iterable[int]) -> "TrainingData":
        """The data with these training sentences moved to the dev set."""
        kept = sorted(set(range(len(self.train))) - set(held := sorted(held)))
        train, dev = ([self.train[i] for i in places] for places in (kept, held))
        return replace(self, train=train, unmarked=[self.unmarked[i] for i in kept], dev=dev)


def qualified(layer: Layer, types: Iterable[str]) -> frozenset[str]:
    """A layer's types, told apart from any other layer's."""
    return frozenset(f"{layer.name}\t{kind}" for kind in types)


def conllu_column(name: str) -> str | None:
    """The column of CoNLL-U that has this name. A table or JSON may name its own so."""
    known = name.lower() in ("lemma", "upos", "xpos", "feats", "deprel")
    return name.lower() if known else name if name.startswith("misc:") else None


def read_corpora(
    train: Corpora, reading: Mapping[str, Any], name: str = "the training set"
) -> list[list[Sentence]]:
    """One corpus or several, each as its sentences. `reading` has the options of `_read_file`."""
    return [read_labelled(corpus, name, reading) for corpus in each_corpus(train)]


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


def join(
    corpora: Sequence[Sequence[Sentence]],
    settings: SupervisionSettings,
    known: TagSet | None = None,
) -> TrainingData:
    """The corpora as one training set. `known` has a source model's tags, or a teacher's."""
    tagsets = [_tagset_of(corpus, settings) for corpus in corpora]
    if any(each.marks_spans for each in ([known] if known else []) + tagsets):
        # Alone, O and ? would be plain tags.
        tagsets = [
            TagSet(("O",), "BIO") if {*each.tags} <= {"O", UNKNOWN} else each for each in tagsets
        ]
    first = known or tagsets[0]
    for corpus, each in zip(corpora, tagsets, strict=True):
        if each.marks_spans != first.marks_spans:
            raise ChaintagError(
                f"{name_of(corpus)}: its tags ({', '.join(each.tags[:5])}) are of another kind "
                f"than the others ({', '.join(first.tags[:5])}): only one of the two marks spans. "
                "If the tags are in another column, pass --column. To learn both, name a layer "
                "for each, as in --column upos,entities."
            )
    tagset = union([known, *tagsets] if known else tagsets)
    check_size(tagset, name_of(corpora[0]) if corpora else "the model")
    train, unmarked = [], []
    for corpus, each in zip(corpora, tagsets, strict=True):
        train += [s if s.scheme == each.scheme else replace(s, scheme=each.scheme) for s in corpus]
        # A corpus with no entity at all is there to show what is none.
        absent = (
            set(tagset.types) - set(each.types) if each.types and settings.unknown_types else ()
        )
        unmarked += [frozenset(absent)] * len(corpus)
    return TrainingData(tagset, train, unmarked)


def count_words(sentences: Sequence[Sentence]) -> Counter[str]:
    """How often each word occurs."""
    return Counter(token for sentence in sentences for token in sentence.tokens)


def name_of(corpus: Sequence[Sentence]) -> str:
    """What a message calls a corpus."""
    return corpus[0].file or "the training set"


def _read_file(
    path: str | PathLike[str],
    *,
    on_read: Callable[[Corpus], None],
    encoding: str = "utf-8",
    **options: Any,
) -> list[Sentence]:
    """Reads with the options of `read_corpus`, and shows `on_read` how the file was read."""
    with Source(path, encoding) as source:
        corpus = read_corpus(source, **options, partial=True)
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


def _tagset_of(sentences: Sequence[Sentence], settings: SupervisionSettings) -> TagSet:
    tagset = detect_tagset(tags_of(sentences))
    if tagset.marks_spans or not settings.partial:
        return tagset
    names = named_by(choice for tag in tagset.tags for choice in tag.split("|") if choice)
    return TagSet(TagArray.of([names]).names, "plain")


def union(tagsets: Sequence[TagSet]) -> TagSet:
    """All their tags, in the first scheme that is not IO, which cannot part two spans."""
    if len(tagsets) == 1:
        return tagsets[0]
    if not tagsets[0].marks_spans:
        return TagSet(TagArray.of(each.tags for each in tagsets).names, "plain")
    schemes = [each.scheme for each in tagsets if each.types]
    scheme = next((name for name in schemes if name != "IO"), "IO")
    names = TagArray.of(each.for_training().tags for each in tagsets).names
    return Notation(TagSet(names, scheme)).written


def check_size(tagset: TagSet, name: str) -> None:
    count = len(tagset.for_training().tags)
    advice = "If the tags are in another column, pass --column."
    if count < 2:
        tag = (*tagset.tags, UNKNOWN)[0]
        raise ChaintagError(f"{name}: every token is tagged {tag!r}: nothing to learn. {advice}")
    if count > MAX_TAGS:
        raise ChaintagError(f"{name}: {count:,} tags is over the limit of {MAX_TAGS:,}. {advice}")
