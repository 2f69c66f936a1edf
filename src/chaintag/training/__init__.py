"""Training: from labelled sentences to a bundle."""

from chaintag.errors import require

require("torch", extra="train")
