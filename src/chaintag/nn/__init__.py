"""The trainable stages of a tagger: embedder, encoder and head."""

from chaintag.errors import require

require("torch", extra="train")
