"""A Hugging Face token classifier with a CRF, for `Trainer`."""

from chaintag.errors import require

require("transformers", extra="transformers")

from chaintag.nn.transformer.classifier import AutoModelWithCRF  # noqa: E402

__all__ = ["AutoModelWithCRF"]
