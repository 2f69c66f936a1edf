"""Where a tagger that was pickled in format 1 looks for `Tokenizer`."""

from chaintag.data.text.format_1 import Format1Tokenizer as Tokenizer

__all__ = ["Tokenizer"]
