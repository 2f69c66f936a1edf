"""Where a tagger that was pickled in format 1 looks for `Tokenizer`."""

from chaintag.data.text.tokenizer import Tokenizer

__all__ = ["Tokenizer"]
