"""What a head declares about itself, and how one runs without PyTorch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

from chaintag.data.tagset import TagSet
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding.chains import Chains
from chaintag.layers.decoding.notation import Notation
from chaintag.layers.decoding.posterior import Posterior
from chaintag.model import Model, Settings
from chaintag.model.weights import Weights
from chaintag.runtime.backend import Groups

if TYPE_CHECKING:
    from torch import nn


class TagAxis(Enum):
    """What an axis of a head's weight runs over."""

    TAGS = auto()
    TAGS_AND_START = auto()  # the tags, and then one row for the start of the sentence
    TAG_PAIRS = auto()  # previous * tags + next


# The built-in heads score each tag by a linear map of the state, named `emissions`.
EMISSION_AXES: dict[str, tuple[TagAxis, ...]] = {
    "emissions.weight": (TagAxis.TAGS,),
    "emissions.bias": (TagAxis.TAGS,),
}


class HeadRuntime:
    """A stored head in NumPy: a linear map of each token's state, and a chain over the results.

    This class reads the emissions. A subclass adds rows to `weight`, or scores to `edges`.
    """

    def __init__(self, bundle: Model, weights: Weights, width: int | None) -> None:
        """`width` is that of the states, where the encoder can tell it."""
        self.edges = Notation(bundle.tagset).rules
        self.tags = len(self.edges.start)
        self.weight: Float32Array = weights.take("head.emissions.weight", (self.tags, width))
        self._bias = weights.take("head.emissions.bias", (self.tags,))

    def groups(self, products: Float32Array, lengths: Ints) -> Groups:
        """The sentences' posteriors, from the products of their tokens' states with `weight`."""
        if len(products):
            products[:, : self.tags] += self._bias
        return Chains(products, lengths, self.edges)


@dataclass(frozen=True, kw_only=True)
class Head:
    """A head's entry in the table of heads."""

    # Its PyTorch module, from the settings, the training tags and the width of the states.
    # The module turns states [batch, time, width] and a mask into a distribution.
    build: Callable[[Settings, TagSet, int], "nn.Module"]
    # The leading axes of each weight that grows when fine-tuning adds tags.
    tag_axes: Mapping[str, tuple[TagAxis, ...]]
    # Without a runtime class, the head needs PyTorch to tag.
    runtime: type[HeadRuntime] | None = None
    # For a distribution that is not a `Chain`: its posterior, for the decoders.
    inexact_posterior: Callable[[Any], Posterior] | None = None
    scores_pairs: bool = False  # whether each token has a score for every pair of tags
    can_decode_freely: bool = False  # whether it takes `constrain=false`
    starts_at_zero: tuple[str, ...] = ()  # weights that the default initialisation zeroes

    @property
    def is_exact(self) -> bool:
        """Whether its distribution is a `Chain`, with exact marginals and an exact best path."""
        return self.inexact_posterior is None

    @property
    def is_exportable(self) -> bool:
        return self.runtime is not None

    def scores_per_token(self, tags: int) -> int:
        return tags + tags**2 * self.scores_pairs
