"""The `history` head, in which each tag depends on all the earlier ones. It needs PyTorch."""

from dataclasses import dataclass

import numpy as np

from chaintag.data.tagset import TagSet
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Floats, Ints
from chaintag.layers.decoding.notation import Bools, Notation
from chaintag.model import Settings
from chaintag.nn.history import History, HistoryHead
from chaintag.nn.threads import using_threads
from chaintag.runtime.head import EMISSION_AXES, Head, TagAxis

_BEAM_WIDTH = 8


def build(settings: Settings, tagset: TagSet, width: int) -> HistoryHead:
    return HistoryHead(tagset, width, settings.head.history_size)


@dataclass(frozen=True)
class HistoryPosterior:
    """The head's distribution, for the decoders. Its steps are too small for a second thread.

    It has no exact marginals. A tag's confidence is its probability given the tags before it.
    """

    history: History

    @property
    def mask(self) -> Bools:
        return self.history.mask.numpy()

    def tempered(self, temperature: float) -> "HistoryPosterior":
        """Unchanged: here a temperature would change the best path."""
        return self

    @using_threads(pytorch=1)
    def shifted(self, tags: Floats, pairs: Floats | None) -> "HistoryPosterior":
        if pairs is not None:
            raise ChaintagError("the history head cannot force tags of this scheme. Force spans.")
        old = self.history
        emissions = old.emissions + old.emissions.new_tensor(tags)
        return HistoryPosterior(History(old.head, emissions, old.summaries, old.mask))

    def best(self) -> Ints:
        return self.beam(_BEAM_WIDTH)

    def beam(self, width: int) -> Ints:
        return self.top_k(width)[0][:, 0]

    @using_threads(pytorch=1)
    def top_k(self, k: int) -> tuple[Ints, Floats]:
        paths, scores = self.history.top_k(k)
        return paths.numpy(), scores.numpy()

    @using_threads(pytorch=1)
    def confidences(self, paths: Ints, notation: Notation) -> tuple[Floats, Floats]:
        tags = self.history.mask.long().new_tensor(paths)
        chances = self.history.step_log_probs(tags).exp().nan_to_num().numpy()
        return chances, np.where(notation.kinds[paths] >= 0, chances, np.float32(1))


ENTRY = Head(
    build=build,
    tag_axes=EMISSION_AXES
    | {
        "previous.weight": (TagAxis.TAGS_AND_START,),
        "correction.weight": (TagAxis.TAGS,),
        "correction.bias": (TagAxis.TAGS,),
    },
    inexact_posterior=HistoryPosterior,
)
