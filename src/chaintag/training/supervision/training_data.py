"""A training's layers and sentences, and how several corpora are joined into them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from chaintag.data.annotation import EMPTY, Annotation, are_feature_sets
from chaintag.data.partial import UNKNOWN, detect_tagset, named_by
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagArray, TagSet, join_tag
from chaintag.errors import ChaintagError
from chaintag.layers.decoding.notation import Notation
from chaintag.layers.kind import MOST_CHAIN_TAGS
from chaintag.layers.layout import KINDS, kind_of
from chaintag.model import Layer, Settings
from chaintag.model.settings.sections import SupervisionSettings
from chaintag.runtime.backend import document_of
from chaintag.runtime.passages import number_passages
from chaintag.training.supervision.corpora import name_of, tags_of

MAX_TAGS = 4096
# The share of sentences that must have a neighbour in their document, for context to be learnt.
_LEAST_IN_CONTEXT = 0.1
_RUN_TOKENS = 16_384

Sentences = Sequence[Sentence]
# The entity types that a corpus never marks though others do, by the name of their layer.
Unmarked = Mapping[str, frozenset[str]]


class Origin(NamedTuple):
    """What a fine-tuned layer starts from."""

    layer: int  # its number in the source model
    tags: Mapping[str, str] = {}  # the old training tag for each new one, if not its namesake


@dataclass(frozen=True)
class TrainingData:
    """The layers to learn, the training set and the dev set.

    A sentence has an annotation for each layer that its corpus labels, under that layer's name.
    """

    layers: tuple[Layer, ...]
    train: Sentences
    unmarked: Sequence[Unmarked]  # for each training sentence
    dev: Sentences = ()
    dev_unmarked: Unmarked = field(default_factory=dict)
    origins: Mapping[str, Origin] = field(default_factory=dict)  # by the layer's name

    @property
    def has_documents(self) -> bool:
        """Whether there are several documents, and enough sentences with context to learn from."""
        sizes = Counter(number_passages(map(document_of, self.train))).values()
        in_context = sum(size for size in sizes if size > 1)
        return len(sizes) > 1 and in_context >= _LEAST_IN_CONTEXT * len(self.train)

    def with_unlabelled(self, sentences: Sentences) -> "TrainingData":
        """The data with these sentences after its own."""
        unmarked = [*self.unmarked, *[{}] * len(sentences)]
        return replace(self, train=[*self.train, *sentences], unmarked=unmarked)

    def without(self, places: Iterable[int]) -> "TrainingData":
        """The data without these training sentences."""
        kept = sorted(set(range(len(self.train))) - set(places))
        train, unmarked = [self.train[i] for i in kept], [self.unmarked[i] for i in kept]
        return replace(self, train=train, unmarked=unmarked)


def in_layer(sentences: Iterable[Sentence], name: str) -> list[Sentence]:
    """Those of the sentences that have this layer, each with that layer alone."""
    return [sentence.layer(name) for sentence in sentences if name in sentence.annotations]


def runs(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    """Cuts sentences into runs to score at once. Only a huge document is cut in the middle."""
    run: list[Sentence] = []
    tokens = 0
    for sentence in sentences:
        document = document_of(sentence)
        goes_on = bool(run and document) and document == document_of(run[-1])
        if tokens >= _RUN_TOKENS * (2 if goes_on else 1):
            yield run
            run, tokens = [], 0
        run.append(sentence)
        tokens += len(sentence.tokens)
    if run:
        yield run


def conllu_column(name: str) -> str | None:
    """The column of CoNLL-U that has this name. A table or JSON may name its own so."""
    known = name.lower() in ("lemma", "upos", "xpos", "feats", "deprel")
    return name.lower() if known else name if name.startswith("misc:") else None


def suitable_kind(name: str, sentences: Sentences) -> str:
    """The kind of layer for these sentences' tags, which are from the column `name`."""
    tags = tags_of(sentences)
    return next((k for k in reversed(KINDS) if KINDS[k].suits(name, sentences, tags)), "tags")


def join(corpora: Sequence[Sentences], layers: Sequence[Layer], settings: Settings) -> TrainingData:
    """The corpora as one training set, and the layers with the corpora's tags added to theirs."""
    schemes: list[dict[str, str]] = [{} for _ in corpora]
    unmarked: list[dict[str, frozenset[str]]] = [{} for _ in corpora]
    joined = []
    for layer in layers:
        parts = {n: own for n, each in enumerate(corpora) if (own := in_layer(each, layer.name))}
        try:
            tagset, of_parts = _tagsets(layer, list(parts.values()), settings.supervision)
        except ChaintagError as error:
            raise ChaintagError(
                f"in the layer {layer.name}, " * bool(layer.name) + str(error)
            ) from None
        if settings.supervision.partial:
            _check_partial_labels(layer, [s for part in parts.values() for s in part])
        joined.append(replace(layer, tagset=tagset, head=settings.head))
        for number, theirs in zip(parts, of_parts, strict=True):
            schemes[number][layer.name] = theirs.scheme
            # A corpus with no entity at all is there to show what is none.
            types = {*theirs.types, *_inner_types(parts[number])}
            if types and settings.supervision.unknown_types and types < {*tagset.types}:
                unmarked[number][layer.name] = frozenset(tagset.types) - types
    train = [_in_schemes(s, own) for each, own in zip(corpora, schemes, strict=True) for s in each]
    of_sentences = [own for each, own in zip(corpora, unmarked, strict=True) for _ in each]
    return TrainingData(tuple(joined), train, of_sentences)


def _in_schemes(sentence: Sentence, schemes: Mapping[str, str]) -> Sentence:
    """The sentence with these layers alone, in this order, each with its corpus's scheme."""
    own = sentence.annotations
    wanted: dict[str, Annotation] = {
        name: own[name]._replace(scheme=scheme) for name, scheme in schemes.items() if name in own
    }
    return sentence if list(wanted.items()) == list(own.items()) else sentence.annotated(wanted)


def _tagsets(
    layer: Layer, parts: Sequence[Sentences], settings: SupervisionSettings
) -> tuple[TagSet, list[TagSet]]:
    """The tag set of a layer that learns these corpora too, and that of each corpus."""
    kind = kind_of(layer)
    if not parts:
        return layer.tagset, []
    if not kind.has_tags:
        return TagSet((EMPTY,), "plain"), [TagSet((), "plain")] * len(parts)
    known = [layer.tagset] if layer.tagset.tags else []
    if kind.is_chain:
        tagsets = [_tagset_of(part, settings) for part in parts]
    else:
        tagsets = [TagSet(tags_of(part).names, "plain") for part in parts]
    if any(each.marks_spans for each in known + tagsets):
        # Alone, O and ? would be plain tags.
        tagsets = [
            TagSet(("O",), "BIO") if {*each.tags} <= {"O", UNKNOWN} else each for each in tagsets
        ]
    first = (known + tagsets)[0]
    for part, each in zip(parts, tagsets, strict=True):
        if each.marks_spans != first.marks_spans:
            raise ChaintagError(
                f"{name_of(part)}: its tags ({', '.join(each.tags[:5])}) are of another kind "
                f"than the others ({', '.join(first.tags[:5])}): only one of the two marks spans. "
                "If the tags are in another column, pass --column. To learn both, name a layer "
                "for each, as in --column upos,entities."
            )
    tagset = _union(known + tagsets)
    if inner := sorted({kind for part in parts for kind in _inner_types(part)} - {*tagset.types}):
        tagset = _union([tagset, TagSet(tuple(join_tag("B", kind) for kind in inner), "BIO")])
    _check_size(tagset, name_of(parts[0]))
    return tagset, tagsets


def _inner_types(sentences: Sentences) -> set[str]:
    """The types of nested entities, of which the tags show only the outermost."""
    return {kind for sentence in sentences for _, _, kind in sentence.spans or ()}


def _tagset_of(sentences: Sentences, settings: SupervisionSettings) -> TagSet:
    tagset = detect_tagset(tags_of(sentences))
    if tagset.marks_spans or not settings.partial:
        return tagset
    names = named_by(choice for tag in tagset.tags for choice in tag.split("|") if choice)
    return TagSet(TagArray.of([names]).names, "plain")


def _union(tagsets: Sequence[TagSet]) -> TagSet:
    """All their tags, in the first scheme that is not IO, which cannot part two spans."""
    if len(tagsets) == 1:
        return tagsets[0]
    if not tagsets[0].marks_spans:
        return TagSet(TagArray.of(each.tags for each in tagsets).names, "plain")
    schemes = [each.scheme for each in tagsets if each.types]
    scheme = next((name for name in schemes if name != "IO"), "IO")
    names = TagArray.of(each.for_training().tags for each in tagsets).names
    return Notation(TagSet(names, scheme)).written


def _check_size(tagset: TagSet, name: str) -> None:
    count = len(tagset.for_training().tags)
    advice = "If the tags are in another column, pass --column."
    if count < 2:
        tag = (*tagset.tags, UNKNOWN)[0]
        raise ChaintagError(f"{name}: every token is tagged {tag!r}: nothing to learn. {advice}")
    if count > MAX_TAGS:
        raise ChaintagError(f"{name}: {count:,} tags is over the limit of {MAX_TAGS:,}. {advice}")


def _check_partial_labels(layer: Layer, sentences: Sentences) -> None:
    """Refuses the label ? in a layer that is no chain, or whose tags hold | for another reason."""
    kind = kind_of(layer)
    holds_features = layer.name and are_feature_sets({*tags_of(sentences).names} - {UNKNOWN})
    if kind.is_chain and not holds_features:
        return
    for sentence in sentences:
        for at, (token, tag) in enumerate(zip(sentence.tokens, sentence.tags or (), strict=True)):
            if tag == UNKNOWN and (token != UNKNOWN or kind.has_tags):  # ? is the lemma of ?
                place = f"{sentence.file}:{sentence.line_of(at)}: " if sentence.file else ""
                raise ChaintagError(
                    f"{place}the layer {layer.name} cannot have the partial label ?, which is for "
                    f"entities and up to {MOST_CHAIN_TAGS} plain tags. Put such sentences in a "
                    "corpus without that layer."
                )
