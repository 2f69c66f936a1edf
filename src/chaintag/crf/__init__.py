"""An exact linear-chain CRF for PyTorch models. `CRF` replaces `torchcrf.CRF`."""

from chaintag.errors import require

require("torch", extra="train")

from chaintag.crf import objectives  # noqa: E402
from chaintag.crf.chain import Chain  # noqa: E402
from chaintag.crf.costs import Costs  # noqa: E402
from chaintag.crf.module import CRF  # noqa: E402

__all__ = ["CRF", "Chain", "Costs", "objectives"]
