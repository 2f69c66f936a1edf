"""Which of a Doc's attributes each layer of a model sets."""

from collections.abc import Sequence
from typing import NamedTuple

from spacy.parts_of_speech import IDS  # type: ignore[import-not-found]

from chaintag.data.layers import are_feature_sets
from chaintag.errors import ChaintagError
from chaintag.runtime.outputs import Output, outputs_of
from chaintag.runtime.tagger import Tagger


class Targets(NamedTuple):
    """Layers, by their names in the records, under the targets that they set.

    `ents` has one layer or none. `spans` is by the key in `doc.spans`, `tokens` by the attribute.
    """

    ents: Sequence[str | None]
    spans: dict[str, str | None]
    tokens: dict[str, str | None]


def targets_of(tagger: Tagger, asked: Sequence[str] | None, spans_key: str) -> Targets:
    """The layers for the targets that were asked for, or else for every layer's usual ones."""
    outputs = outputs_of(tagger)
    fitting = {name: _fitting(name, output) for name, output in outputs.items()}
    possible = list(dict.fromkeys(t for usual, rest in fitting.values() for t in usual + rest))
    for target in asked or ():
        if target not in possible:
            what = f"tags {', '.join(tagger.tags):.60}"
            what = what if None in outputs else f"layers {', '.join(map(str, outputs))}"
            raise ChaintagError(
                f"a model with the {what} cannot set {target!r}. "
                f"Use the target {' or '.join(map(repr, possible))}."
            )

    def layers(target: str) -> list[str | None]:
        """Those that are to set it, XPOS before the others."""
        able = [name for name, (usual, _) in fitting.items() if target in usual]
        if asked:
            able += [name for name, (_, rest) in fitting.items() if target in rest]
        return (
            sorted(able, key=lambda name: name != "xpos") if target in (asked or possible) else []
        )

    spans = {spans_key if outputs[n].is_nested else n or spans_key: n for n in layers("spans")}
    tokens = {t: able[0] for t in ("pos", "tag", "morph", "lemma") if (able := layers(t))}
    return Targets(layers("ents")[:1], spans, tokens)


def _fitting(name: str | None, output: Output) -> tuple[list[str], list[str]]:
    """The targets that a layer sets by default, and those that it can set on request."""
    tags = output.tagset.tags
    if output.tagset.marks_spans:
        return ["ents", "spans"] if output.is_nested or name is not None else ["ents"], []
    if output.holds_lemmas:
        return ["lemma"], ["tag"]
    if are_feature_sets(tags):
        return (["morph", "tag"], []) if name is None else (["morph"], ["tag"])
    return (["pos"], ["tag"]) if set(tags) <= IDS.keys() and name != "xpos" else (["tag"], [])
