"""The heads, which turn an encoder's states into a distribution over tag sequences."""

from chaintag.runtime.head import Head
from chaintag.variants import Variants

HEADS = Variants[Head](
    "head",
    {
        "crf": "chaintag.heads.crf",
        "pair-crf": "chaintag.heads.pair_crf",
        "independent": "chaintag.heads.independent",
        "history": "chaintag.heads.history",
    },
)
