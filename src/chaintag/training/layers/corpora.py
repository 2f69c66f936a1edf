"""Joins corpora that have layers, or that have different ones, into one training set."""

from collections.abc import Sequence
from dataclasses import replace

from chaintag.data.annotation import EMPTY, Annotation, are_feature_sets, are_lemmas
from chaintag.data.partial import UNKNOWN, detect_tagset
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagArray, TagSet, join_tag
from chaintag.errors import ChaintagError
from chaintag.model import Layer
from chaintag.model.settings.sections import SupervisionSettings
from chaintag.training.corpora import (
    TrainingData,
    check_size,
    conllu_column,
    join,
    name_of,
    qualified,
    tags_of,
    union,
)

# A chain's work grows with the square of its tags. With more than these, it is more than the rest.
MOST_CHAIN_TAGS = 200

Corpus = Sequence[Sentence]


def kind_of(name: str, sentences: Corpus) -> str:
    """The kind of layer that suits these sentences' tags."""
    if any(sentence.spans is not None for sentence in sentences):
        return "nested"
    tags = {tag for sentence in sentences for tag in sentence.tags or ()}
    if are_feature_sets(tags):
        return "features"
    # A few tags may well start as their words do, as those of punctuation.
    tokens = (s for s in sentences if len(tags) > MOST_CHAIN_TAGS)
    if are_lemmas(
        name, (pair for s in tokens for pair in zip(s.tokens, s.tags or (), strict=True))
    ):
        return "lemmas"
    is_many = len(tags) > MOST_CHAIN_TAGS and not detect_tagset(tags_of(sentences)).marks_spans
    return "many-tags" if is_many else "tags"


def default_name(corpus: Corpus) -> str:
    """The name of a layer that the user has not named."""
    return "entities" if detect_tagset(tags_of(corpus)).marks_spans else "tags"


def layer_names(corpus: Corpus) -> list[str]:
    return list(dict.fromkeys(name for sentence in corpus for name in sentence.layers or ()))


def as_layer(corpus: Corpus, name: str) -> list[Sentence]:
    """A corpus with one column of tags, as one with a layer of this name."""
    return [
        s.annotated({name: Annotation(s.tags or (), scheme=s.scheme, spans=s.spans)})
        for s in corpus
    ]


def matching_layer(corpus: Corpus, layers: Sequence[Layer]) -> str | None:
    """The layer that a corpus's one column of tags belongs to, if that is clear."""
    kind, tagset = kind_of("", corpus), detect_tagset(tags_of(corpus))
    if tagset.marks_spans:
        layers = [layer for layer in layers if layer.tagset.marks_spans]
    elif kind in ("lemmas", "features"):
        layers = [layer for layer in layers if layer.kind == kind]
    else:
        layers = [layer for layer in layers if not layer.tagset.is_foreign_to(tagset)]
    best = max(layers, key=lambda layer: len(layer.tagset.labels & tagset.labels), default=None)
    return best.name if best and (len(layers) == 1 or best.tagset.labels & tagset.labels) else None


def join_layers(
    corpora: Sequence[Corpus],
    names: Sequence[str],
    known: Sequence[Layer],
    settings: SupervisionSettings,
) -> TrainingData:
    """Corpora whose layers have their names, as one training set with the layers `names`.

    `known` are a source model's layers or a teacher's, which keep their kinds, tags and lexicons.
    """
    train = [sentence for corpus in corpora for sentence in corpus]
    schemes: list[dict[str, str]] = [{} for _ in train]
    unmarked: list[frozenset[str]] = [frozenset()] * len(train)
    layers = []
    for name in names:
        parts = [[s.layer(name) for s in corpus if name in (s.layers or ())] for corpus in corpora]
        old = next((layer for layer in known if layer.name == name), None)
        layer, data = _joined(name, [part for part in parts if part], old, settings)
        layers.append(layer)
        places = [place for place, s in enumerate(train) if name in (s.layers or ())]
        for place, sentence, absent in zip(places, data.train, data.unmarked, strict=True):
            schemes[place][name] = sentence.scheme or "plain"
            unmarked[place] |= qualified(layer, absent)
    train = [
        with_first_layer(
            s.annotated({n: s.annotations[n]._replace(scheme=own[n]) for n in own}), layers
        )
        for s, own in zip(train, schemes, strict=True)
    ]
    return TrainingData(
        layers[0].tagset,
        train,
        unmarked,
        column=layers[0].column,
        layers=tuple(layers),
        inherited=tuple(layer.name for layer in known),
    )


def with_first_layer(sentence: Sentence, layers: Sequence[Layer]) -> Sentence:
    """The sentence with the model's first layer first, if it has that."""
    own, name = sentence.annotations, layers[0].name
    return sentence.annotated({name: own[name], **own}) if name in own else sentence


def _joined(
    name: str, parts: Sequence[Corpus], old: Layer | None, settings: SupervisionSettings
) -> tuple[Layer, TrainingData]:
    """One layer, and its corpora joined."""
    sentences = [sentence for part in parts for sentence in part]
    kind = kind_of(name, sentences)
    if old and not (kind == "nested" and old.tagset.marks_spans):
        kind = old.kind
    if settings.partial:
        _check_partial_labels(name, kind, sentences)
    layer = (
        replace(old, kind=kind)
        if old
        else Layer(name, kind, TagSet((), "plain"), conllu_column(name))
    )
    if not parts:
        return layer, TrainingData(layer.tagset, [], [])
    try:
        if layer.is_chain:
            data = join(parts, settings, old.tagset if old else None)
            return replace(layer, tagset=_with_inner_types(data)), data
        tags = [(EMPTY,)] if kind == "lemmas" else [layer.tagset.tags, tags_of(sentences).names]
        tagset = TagSet(TagArray.of(tags).names, "plain")
        if kind != "lemmas":
            check_size(tagset, name_of(sentences))
    except ChaintagError as error:
        raise ChaintagError(f"in the layer {name}, {error}") from None
    plain = [replace(sentence, scheme="plain") for sentence in sentences]
    return replace(layer, tagset=tagset), TrainingData(tagset, plain, [frozenset()] * len(plain))


def _check_partial_labels(name: str, kind: str, sentences: Corpus) -> None:
    """Refuses unknown tags outside chains, and among features, whose | would be read as "or"."""
    if kind in ("tags", "nested") and not are_feature_sets({*tags_of(sentences).names} - {UNKNOWN}):
        return
    for sentence in sentences:
        for at, (token, tag) in enumerate(zip(sentence.tokens, sentence.tags or (), strict=True)):
            if tag == UNKNOWN and (token, kind) != (UNKNOWN, "lemmas"):
                place = f"{sentence.file}:{sentence.line_of(at)}: " if sentence.file else ""
                raise ChaintagError(
                    f"{place}the layer {name} cannot have the partial label ?, which is for "
                    f"entities and up to {MOST_CHAIN_TAGS} plain tags. Put such sentences in a "
                    "corpus without that layer."
                )


def _with_inner_types(data: TrainingData) -> TagSet:
    """The tag set, with the types that are found only inside other entities."""
    types = {kind for sentence in data.train for _, _, kind in sentence.spans or ()}
    inner = tuple(join_tag("B", kind) for kind in sorted(types - set(data.tagset.types)))
    return union([data.tagset, TagSet(inner, "BIO")]) if inner else data.tagset
