"""Tags and spans that the caller has settled, as scores that rule out everything else."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Floats
from chaintag.layers.decoding.notation import Bools, Notation, penalties
from chaintag.layers.decoding.posterior import ChainPosterior, Posterior


class Forced(NamedTuple):
    """What is forced in one sentence. A span of type "O" holds no entity."""

    spans: Sequence[tuple[int, int, str]] = ()
    tags: Sequence[str | None] = ()
    words: Sequence[str] = ()  # the sentence, for an error to show


def forced_posterior(
    posterior: Posterior, sentences: Sequence[Forced], notation: Notation
) -> Posterior:
    """The posterior over the paths that keep to what is forced in each of its sentences."""
    tags, pairs = forcing_scores(sentences, posterior.mask, notation)
    stuck = np.isneginf(tags[:, 0]).all(1)
    if stuck.any():
        sentence = " ".join(sentences[int(stuck.argmax())].words)
        raise ChaintagError(f"no legal tag sequence keeps to what is forced in {sentence!r:.80}")
    return posterior.shifted(tags, pairs)


def forcing_scores(
    sentences: Sequence[Forced], mask: Bools, notation: Notation
) -> tuple[Floats, Floats | None]:
    """Scores for `Posterior.shifted` that rule out every path that breaks what is forced.

    Tags that lead to a dead end are ruled out too, for the sake of searches that cannot look ahead.
    Where the forcing is impossible, that is all of them.
    """
    count = len(notation.training.tags)
    allowed = np.ones((*mask.shape, count), bool)
    pairs = None
    if notation.mark_side and any(forced.tags for forced in sentences):
        pairs = np.ones((len(mask), mask.shape[1] - 1, count, count), bool)
    for row, forced in enumerate(sentences):
        for start, end, kind in forced.spans:
            allowed[row, start:end] &= _span_tags(kind, end - start, notation)
        for time, tag in enumerate(forced.tags):
            if tag is None:
                continue
            number = _known(tag, notation.written.tags, "tag")
            if pairs is None:
                allowed[row, time] &= notation.spelling == number
                continue
            # Whether a token bears a mark depends on its neighbour too.
            marked, link = number in notation.marks, time - (notation.mark_side < 0)
            allowed[row, time] &= notation.kinds == notation.written_kinds[number]
            if link >= 0 and mask[row, link + 1 : link + 2].any():
                pairs[row, link] &= notation.touch == marked
            elif marked:
                allowed[row, time] = False
    moves = notation.legal_transitions if pairs is None else notation.legal_transitions & pairs
    edges = notation.rules.start, notation.rules.end
    legal = ChainPosterior(penalties(allowed).astype(float), penalties(moves), *edges, mask)
    bound = mask & np.array([bool(each.spans or each.tags) for each in sentences])[:, None]
    allowed[bound] = legal.marginals[bound] > 0
    return penalties(allowed), None if pairs is None else penalties(pairs)


def _span_tags(kind: str, length: int, notation: Notation) -> Bools:
    training = notation.training
    if not notation.marks_spans or kind == "O":
        run = [_known(kind, training.tags, "tag")] * length
    else:
        run = notation.run(_known(kind, training.types, "type"), length)
    return np.asarray(np.array(run)[:, None] == np.arange(len(training.tags)))


def _known(name: str, names: Sequence[str], noun: str) -> int:
    if name not in names:
        raise ChaintagError(f"cannot force the {noun} {name!r}: the model has {', '.join(names)}")
    return names.index(name)
