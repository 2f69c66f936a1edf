"""Where a tagger that was pickled in format 1 looks for `Vectors`."""

from chaintag.data.text.vectors import Vectors

__all__ = ["Vectors"]
