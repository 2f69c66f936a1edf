"""Reads a Hugging Face token classifier's labels as tags, and finds their scheme."""

from collections.abc import Callable
from typing import Any

import numpy as np

from chaintag.data.tagset import TagArray, TagSet, join_tag, possible_schemes, split_tag
from chaintag.errors import ChaintagError
from chaintag.kernels.network import Float32Array


class ClassifierLabels:
    """`numbers` has each tag's place among the classifier's outputs."""

    def __init__(self, name: str, config: Any) -> None:
        names = [config.id2label[number] for number in range(config.num_labels)]
        if len(set(names)) < len(names) or all(label.startswith("LABEL_") for label in names):
            raise ChaintagError(
                f"{name} does not name its labels. Set id2label in its config.json."
            )
        # Among span tags, a label such as [PAD] is never right.
        among_spans = TagArray.of([names]).first_stray() is not None
        kept = {tag: n for n, tag in enumerate(names) if not among_spans or split_tag(tag)}
        self._schemes = possible_schemes(kept)
        if self._schemes != ["plain"]:
            kept = {join_tag(*(split_tag(tag) or (tag, None))): n for tag, n in kept.items()}
        if (stated := getattr(config, "crf_scheme", "plain")) != "plain":
            self._schemes = [stated or self._schemes[0]]
        self.numbers = kept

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
