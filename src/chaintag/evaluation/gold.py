"""Reads the gold for a model, and finds which of the model's layers it can score."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple

from chaintag.data.annotation import EMPTY
from chaintag.data.partial import is_partial
from chaintag.data.read.reading import read_corpus, warn_of
from chaintag.data.read.source import Source
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagSet, split_tag
from chaintag.data.terminal import printable
from chaintag.data.write.layout import column_for
from chaintag.errors import ChaintagError
from chaintag.runtime.outputs import Output, outputs_of
from chaintag.runtime.tagger import Tagger
from chaintag.scoring.layer_matching import holds_lemmas, layer_names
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
    layers: Mapping[str | None, GoldLayer]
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
    encoding: str = "utf-8",
    **reading: Any,
) -> Gold:
    """The labels of a file or of sentences, paired with the tagger's layers.

    `reading` has `read`'s other arguments. `say` is told what was read, and what is lacking.
    `layers` is what the model was loaded with. It names the gold's columns to read by default.
    The types of the `patterns` count as the model's.
    """
    outputs = outputs_of(tagger)
    nested = tagger.is_nested if nested is None else nested
    if isinstance(source, str | PathLike):
        learnt = column_for(tagger.model.layers[0].column, marks_spans=tagger.scheme != "plain")
        with Source(source, encoding) as opened:
            corpus = read_corpus(
                opened,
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
    if (added := pattern_types(patterns)) and outputs[entity_layer(outputs)].tagset.marks_spans:
        own = outputs[entity_layer(outputs)]
        tags = {*own.tagset.tags, *(own.tagset.encode([(0, 1, kind)], 1)[0] for kind in added)}
        outputs[entity_layer(outputs)] = own._replace(
            tagset=replace(own.tagset, tags=tuple(sorted(tags)))
        )
    paired = _paired(_layers_of(sentences), outputs, name, needs_all=column is not None)
    if lacking := [layer or "" for layer in outputs if layer not in paired]:
        say(printable(f"{name} has no labels for {', '.join(lacking)}: only the rest is scored"))
    return Gold(sentences, paired, is_raw, is_mapped=bool(reading.get("map_types")))


def entity_layer(outputs: Mapping[str | None, Output]) -> str | None:
    """The layer that `types` and `patterns` apply to: the first that marks spans."""
    marking = (name for name, output in outputs.items() if output.tagset.marks_spans)
    return next(marking, next(iter(outputs)))


def pattern_types(patterns: str | PathLike[str] | None) -> set[str]:
    """The types of the entities that a file of patterns finds."""
    if not isinstance(patterns, str | PathLike):
        return set()  # The tagger refuses anything else but None.
    from chaintag.runtime.patterns.matching import open_matcher

    return open_matcher(patterns).types - {"O"}


def _layers_of(sentences: Sequence[Sentence]) -> dict[str | None, GoldLayer]:
    """The gold's layers by their own names. Tags that nobody has named are under None."""

    def layer(own: Sequence[Sentence], places: Sequence[int]) -> GoldLayer:
        tags = tags_of(own)
        is_plain = all(sentence.scheme == "plain" for sentence in own)
        if not is_plain and is_partial(tags):
            raise ChaintagError("the gold has partial labels, and scores need every tag")
        return GoldLayer(
            own, places, TagSet(tags.names, "plain") if is_plain else TagSet.detect(tags)
        )

    layers: dict[str | None, GoldLayer] = {}
    for name in layer_names(sentences):
        places = [at for at, sentence in enumerate(sentences) if name in (sentence.layers or ())]
        layers[name] = layer([sentences[at].layer(name) for at in places], places)
    if places := [at for at, sentence in enumerate(sentences) if not sentence.layers]:
        layers[None] = layer([sentences[at] for at in places], places)
    return layers


def _paired(
    given: Mapping[str | None, GoldLayer],
    outputs: Mapping[str | None, Output],
    file: str,
    *,
    needs_all: bool,
) -> dict[str | None, GoldLayer]:
    """Each of the model's layers with the gold's of the same name, or else with the same tags."""
    choices = []
    for name, layer in given.items():
        for ours, output in outputs.items():
            is_named = ours is None or ours.lower() == (name or "").lower()
            share = _share_known(name, layer, output, is_only=ours is None)
            # Two sets of plain tags share a few by chance, such as SYM or the full stop.
            if share > (0 if is_named or layer.tagset.marks_spans else 0.5):
                choices.append((is_named + share, ours, name))
    pairs: dict[str | None, str | None] = {}
    for _, ours, name in sorted(choices, key=lambda choice: -choice[0]):
        if name not in pairs.values():
            pairs.setdefault(ours, name)
    unused = [name for name in given if name not in pairs.values()]
    if unused and (needs_all or not pairs):
        raise _foreign(file, unused[0], given[unused[0]].tagset, outputs)
    return {ours: given[pairs[ours]] for ours in outputs if ours in pairs}


def _share_known(name: str | None, layer: GoldLayer, output: Output, *, is_only: bool) -> float:
    """The share of the gold's labels that the model's layer can give."""
    theirs, ours = layer.tagset, output.tagset
    if theirs.marks_spans != ours.marks_spans or (theirs.tags == (EMPTY,) and not is_only):
        return 0
    are_lemmas = not theirs.marks_spans and holds_lemmas(name, layer.sentences)
    if output.holds_lemmas or (are_lemmas and not is_only):
        return output.holds_lemmas and (are_lemmas or is_only)
    if not (theirs.labels and ours.labels):
        return 1
    counts = Counter(tag for sentence in layer.sentences for tag in sentence.tags or ())
    if theirs.marks_spans:
        del counts["O"]
        meanings = set(map(meaning_of, ours.types))
        known = {tag for tag in counts if meaning_of((split_tag(tag) or "O-")[1] or "") in meanings}
    else:
        known = set(ours.labels)
    return sum(n for tag, n in counts.items() if tag in known) / counts.total()


def _foreign(
    file: str, name: str | None, theirs: TagSet, outputs: Mapping[str | None, Output]
) -> ChaintagError:
    """The error for a layer of the gold that the model cannot give."""
    whose = "its tags" if name is None else f"the tags of its column {name}"
    ours = "; ".join(
        f"{layer}: " * bool(layer) + ", ".join(output.tagset.tags[:5])
        for layer, output in outputs.items()
        if not output.holds_lemmas
    )
    return ChaintagError(
        f"{file}: {whose} ({', '.join(theirs.tags[:5])}) fit none of the model's layers "
        f"({ours or 'lemmas'}). Pass --column to read another column, or --map-types to rename "
        "types."
    )
