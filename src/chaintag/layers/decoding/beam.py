"""Beam search over any left-to-right scorer. A width of 1 is greedy search."""

from collections.abc import Callable

import numpy as np

from chaintag.kernels.chain import Floats, Ints

# step(t, parents, tags) -> the score [batch, width, tags] of each hypothesis's next tag. Hypothesis
# w extends hypothesis parents[:, w] of the step before with tags[:, w]. At t = 0 both are zeros.
Step = Callable[[int, Ints, Ints], Floats]


def beam_search(step: Step, lengths: Ints, width: int) -> tuple[Ints, Floats]:
    """Paths [batch, width, time] and scores [batch, width], best first, as `top_k` gives them."""
    batch, time = len(lengths), int(lengths.max(initial=0))
    scores = np.full((batch, width), -np.inf)
    scores[:, 0] = 0
    parents = tags = np.zeros((batch, width), dtype=np.int64)
    trail = []
    for t in range(time):
        extended = scores[..., None] + step(t, parents, tags)
        count, live = extended.shape[2], (t < lengths)[:, None]
        flat = extended.reshape(batch, -1)
        chosen = np.argsort(-flat, axis=1, kind="stable")[:, :width]
        scores = np.where(live, np.take_along_axis(flat, chosen, 1), scores)
        parents, tags = np.where(live, chosen // count, np.arange(width)), chosen % count
        trail.append((parents, np.where(live, tags, -1)))
    paths = np.empty((batch, width, time), dtype=np.int64)
    places = np.tile(np.arange(width), (batch, 1))
    for t in reversed(range(time)):
        paths[..., t] = np.take_along_axis(trail[t][1], places, 1)
        places = np.take_along_axis(trail[t][0], places, 1)
    paths[scores == -np.inf] = -1
    return paths, scores
