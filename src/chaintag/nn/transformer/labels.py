"""Reads a Hugging Face token classifier's labels as tags, and finds their scheme."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from chaintag.data.partial import prefix_first
from chaintag.data.tagset import TagArray, TagSet, join_tag, possible_schemes, split_tag
from chaintag.errors import ChaintagError
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding.notation import Notation, Rules

# What classifiers call the label of a word that is in no entity, the likeliest first.
_OUTSIDE = ("o", "0", "outside", "out", "other", "others", "none", "no", "-")
# Labels for padding, special tokens and a word's later subwords, which are never right for a word.
_FILLER = re.compile(r"\[\w+\]|</?\w+>|_*(pad|padding|ignore|ign|unk)_*|x|-100|", re.IGNORECASE)
_PARTS_OF_SPEECH = {"NOUN", "VERB", "NN", "VB", "N", "V"}


class ClassifierLabels:
    """`numbers` has each tag's place among the classifier's outputs."""

    def __init__(self, name: str, config: Any) -> None:
        names = [config.id2label[number] for number in range(config.num_labels)]
        if len(set(names)) < len(names) or all(label.startswith("LABEL_") for label in names):
            raise ChaintagError(
                f"{name} does not name its labels. Set id2label in its config.json."
            )
        self.numbers = _numbers_by_tag(name, names)
        self._schemes = possible_schemes(self.numbers)
        if (stated := getattr(config, "crf_scheme", "plain")) != "plain":
            self._schemes = [stated or self._schemes[0]]

    def tagset(self, sample_scores: Callable[[], Float32Array], *, margin: int = 0) -> TagSet:
        """The tag set that its predictions keep to best. Names alone cannot tell BIO from IOB1.

        `sample_scores` gives its outputs for some words. A less usual scheme must make over
        `margin` more of their transitions legal.
        """
        names = list(self.numbers)
        tagsets = [TagSet(TagArray.of([names]).names, scheme) for scheme in self._schemes]
        if len(tagsets) == 1:
            return tagsets[0]
        best = sample_scores()[:, list(self.numbers.values())].argmax(1)
        ids = np.array([tagsets[0].index[name] for name in names])[best]
        legal = [int(tagset.legal_transitions[ids[:-1], ids[1:]].sum()) for tagset in tagsets]
        legal[0] += margin
        return tagsets[int(np.argmax(legal))]

    def chain_rows(
        self, by_label: Float32Array, absent: Float32Array, notation: Notation
    ) -> Float32Array:
        """A row for each output of a chain, from a row of scores or of weights for each label.

        A tag that has no label gets the row `absent`. IOB1 and IOE1 also get a row for each pair
        of tags, since where two spans touch, one token has a mark in place of its usual tag.
        """
        places = [self.numbers.get(tag, -1) for tag in notation.written.tags]
        written = np.vstack([by_label, absent])[places]
        rows: Float32Array = written[notation.spelling]
        if not notation.mark_side:
            return rows
        before, after = np.nonzero(notation.touch)
        tags, marked = len(rows), after if notation.mark_side < 0 else before
        gains = np.zeros((tags, tags, rows.shape[1]), np.float32)
        gains[before, after] = written[notation.marks[notation.kinds[marked]]] - rows[marked]
        return np.vstack([rows, gains.reshape(tags**2, -1)])

    def edges(self, crf: Any, notation: Notation) -> Rules:
        """The scores of the classifier's CRF over the training tags, or zeros if it has none."""
        if crf is None:
            return Rules(*map(np.zeros_like, notation.rules))
        rows = np.array([self.numbers.get(tag, 0) for tag in notation.written.tags])
        rows = rows[notation.spelling]
        learnt = (
            crf.transitions[rows][:, rows],
            crf.start_transitions[rows],
            crf.end_transitions[rows],
        )
        return Rules(*(scores.numpy(force=True) for scores in learnt))


def _numbers_by_tag(name: str, labels: list[str]) -> dict[str, int]:
    """Each label in its usual spelling, with its place among the outputs.

    As in Transformers' pipeline, bare types beside an outside label mark runs of words.
    """
    places = {label: number for number, label in enumerate(labels)}
    words = [label for label in labels if not _FILLER.fullmatch(label)]
    outside = next((label for known in _OUTSIDE for label in words if label.lower() == known), None)
    others = [label for label in words if label != outside]
    respelt = prefix_first(others)
    tags = {label: respelt.get(label, label) for label in others}
    prefixed = [tag for tag in tags.values() if split_tag(tag)]
    if not others or _PARTS_OF_SPEECH & {*others}:
        return places
    if prefixed and possible_schemes(prefixed) != ["plain"]:
        if bare := [label for label in others if not split_tag(tags[label])]:
            raise ChaintagError(
                f"{name} has the label {bare[0]!r} among span tags such as {prefixed[0]!r}, and it "
                "is unclear what it marks. In id2label of its config.json, name it O, or give it a "
                "prefix."
            )
        tags = {label: join_tag(*(split_tag(tag) or (tag, None))) for label, tag in tags.items()}
    elif outside and all(label[0].isalpha() for label in others):
        tags = {label: join_tag("I", label) for label in others}
    else:
        return places
    if outside:
        tags[outside] = "O"
    return {tags[label]: number for label, number in places.items() if label in tags}
