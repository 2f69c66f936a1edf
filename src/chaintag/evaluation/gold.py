"""Reads the gold for a model, and finds which of the model's layers it can score."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple

from chaintag.data.annotation import EMPTY, UNNAMED
from chaintag.data.partial import is_partial
from chaintag.data.read.reading import read_file, warn_of
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagSet, split_tag
from chaintag.data.write.layout import column_for
from chaintag.errors import ChaintagError
from chaintag.layers.layout import kind_of
from chaintag.model.model import Layer, by_shown_name
from chaintag.runtime.tagger import Tagger
from chaintag.scoring.layer_matching import holds_lemmas
from chaintag.scoring.type_names import meaning_of
from chaintag.training.supervision.corpora import Labelled, read_labelled, tags_of


class GoldLayer(NamedTuple):
    """The sentences that have a layer, with it alone as their tags, and their places among all."""

    sentences: Sequence[Sentence]
    places: Sequence[int]
    tagset: TagSet


class Gold(NamedTuple):
    """Labelled sentences. `layers` has their labels by the name of the model's layer for each.

    `marks_characters` says that the labels are spans of raw text, to which the tokens were fitted.
    `is_mapped` says that the user has chosen their types' names.
    """

    sentences: Sequence[Sentence]
    layers: Mapping[str, GoldLayer]
    marks_characters: bool
    is_mapped: bool


def read_gold(
    tagger: Tagger,
    source: Labelled,
    *,
    say: Callable[[str], None] = lambda message: None,
    layers: str | None = None,
    patterns: str | PathLike[str] | None = None,
    nested: bool | None = None,
    column: Any = None,
    **reading: Any,
) -> Gold:
    """The labels of a file or of sentences, paired with the tagger's layers.

    `reading` has `read`'s other arguments. `say` is told what was read, and what is lacking.
    `layers` is what the model was loaded with. It names the gold's columns to read by default.
    The types of the `patterns` count as the model's.
    """
    ours = by_shown_name(tagger.model.layers)
    nested = tagger.is_nested if nested is None else nested
    if isinstance(source, str | PathLike):
        learnt = column_for(tagger.model.layers[0].column, marks_spans=tagger.scheme != "plain")
        corpus = read_file(
            source,
            column=(layers or tagger.layers or None) if column is None else column,
            missing_ok=column is None,
            nested=nested,
            as_gold=True,
            columns=tagger.columns,
            conllu_column=learnt,
            **reading,
        )
        say(corpus.summary)
        warn_of(corpus.problems)
        name, sentences, is_raw = corpus.file, corpus.sentences, corpus.marks_characters
    else:
        if column is not None:
            raise ChaintagError("column is for files, and the gold is not one. Give it to `read`.")
        name, items = "the gold", list(source) if isinstance(source, Iterable) else [source]
        sentences = read_labelled(items, name, reading | {"nested": nested})
        is_raw = not any(
            isinstance(item, Sentence) or not isinstance(item[0], str) for item in items
        )
    if (marking := entity_layer(ours)) is not None:
        ours[marking] = _with_types(ours[marking], pattern_types(patterns))
    paired = _paired(_layers_of(sentences), ours, name, needs_all=column is not None)
    if lacking := [layer for layer in ours if layer not in paired]:
        say(f"{name} has no labels for {', '.join(lacking)}: only the rest is scored")
    return Gold(sentences, paired, is_raw, is_mapped=bool(reading.get("map_types")))


def entity_layer(layers: Mapping[str, Layer]) -> str | None:
    """The layer that `types` and `patterns` apply to: the first that marks spans, if any does."""
    return next((name for name, layer in layers.items() if layer.tagset.marks_spans), None)


def pattern_types(patterns: str | PathLike[str] | None) -> set[str]:
    """The types of the entities that a file of patterns finds."""
    if not isinstance(patterns, str | PathLike):
        return set()  # The tagger refuses anything else but None.
    from chaintag.runtime.patterns.matching import open_matcher

    return open_matcher(patterns).types - {"O"}


def _with_types(layer: Layer, types: Iterable[str]) -> Layer:
    added = (layer.tagset.encode([(0, 1, kind)], 1)[0] for kind in sorted(types))
    tags = tuple(dict.fromkeys([*layer.tagset.tags, *added]))
    return replace(layer, tagset=replace(layer.tagset, tags=tags))


def _layers_of(sentences: Sequence[Sentence]) -> dict[str, GoldLayer]:
    """The gold's layers by their own names."""
    layers = {}
    for name in dict.fromkeys(name for sentence in sentences for name in sentence.annotations):
        places = [at for at, sentence in enumerate(sentences) if name in sentence.annotations]
        own = [sentences[at].layer(name) for at in places]
        tags, is_plain = tags_of(own), all(sentence.scheme == "plain" for sentence in own)
        if not is_plain and is_partial(tags):
            raise ChaintagError("the gold has partial labels, and scores need every tag")
        tagset = TagSet(tags.names, "plain") if is_plain else TagSet.detect(tags)
        layers[name] = GoldLayer(own, places, tagset)
    return layers


def _paired(
    given: Mapping[str, GoldLayer], ours: Mapping[str, Layer], file: str, *, needs_all: bool
) -> dict[str, GoldLayer]:
    """Each of the model's layers with the gold's of the same name, or else with the same tags.

    A layer that has no name goes with any.
    """
    choices = []
    for name, gold in given.items():
        for our_name, layer in ours.items():
            name_fits = our_name.lower() in (UNNAMED, name.lower())
            share = _share_known(name, gold, layer, takes_any=our_name == UNNAMED)
            # Two sets of plain tags share a few by chance, such as SYM or the full stop.
            if share > (0 if name_fits or gold.tagset.marks_spans else 0.5):
                choices.append((name_fits + share, our_name, name))
    pairs: dict[str, str] = {}
    for _, our_name, name in sorted(choices, key=lambda choice: -choice[0]):
        if name not in pairs.values():
            pairs.setdefault(our_name, name)
    unused = [name for name in given if name not in pairs.values()]
    if unused and (needs_all or not pairs):
        raise _foreign(file, unused[0], given[unused[0]].tagset, ours)
    return {name: given[pairs[name]] for name in ours if name in pairs}


def _share_known(name: str, gold: GoldLayer, layer: Layer, *, takes_any: bool) -> float:
    """The share of the gold's labels that the model's layer can give.

    Lemmas go only with lemmas, and an empty column with nothing, unless the layer `takes_any`.
    """
    theirs, ours = gold.tagset, layer.tagset
    if theirs.marks_spans != ours.marks_spans or (theirs.tags == (EMPTY,) and not takes_any):
        return 0
    are_lemmas = not theirs.marks_spans and holds_lemmas(name, gold.sentences)
    if not kind_of(layer).has_tags:
        return are_lemmas or takes_any
    if are_lemmas and not takes_any:
        return 0
    if not (theirs.labels and ours.labels):
        return 1
    counts = Counter(tag for sentence in gold.sentences for tag in sentence.tags or ())
    if theirs.marks_spans:
        del counts["O"]
        meanings = set(map(meaning_of, ours.types))
        known = {tag for tag in counts if meaning_of((split_tag(tag) or "O-")[1] or "") in meanings}
    else:
        known = set(ours.labels)
    return sum(n for tag, n in counts.items() if tag in known) / counts.total()


def _foreign(file: str, name: str, theirs: TagSet, ours: Mapping[str, Layer]) -> ChaintagError:
    """The error for a layer of the gold that the model cannot give."""
    whose = f"the tags of its column {name}" if name else "its tags"
    examples = "; ".join(
        f"{our_name}: " * bool(our_name) + ", ".join(layer.tagset.tags[:5])
        for our_name, layer in ours.items()
        if kind_of(layer).has_tags
    )
    return ChaintagError(
        f"{file}: {whose} ({', '.join(theirs.tags[:5])}) fit none of the model's layers "
        f"({examples or 'lemmas'}). Pass --column to read another column, or --map-types to "
        "rename types."
    )
