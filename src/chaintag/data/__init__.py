"""Sentences, tag schemes, and the files that they are read from and written to."""

from chaintag.data.reading import read
from chaintag.data.sentence import Entity, Sentence, Tagged
from chaintag.data.tagset import TagSet

__all__ = ["Entity", "Sentence", "TagSet", "Tagged", "read"]
