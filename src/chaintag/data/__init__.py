"""Sentences, tag schemes, and the files that they are read from and written to."""

from chaintag.data.inputs import Input, read_inputs
from chaintag.data.output import open_output
from chaintag.data.reading import read
from chaintag.data.sentence import Entity, Sentence, Tagged
from chaintag.data.tagset import TagSet
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.data.writing import write_tagged

__all__ = [
    "Entity",
    "Input",
    "Sentence",
    "TagSet",
    "Tagged",
    "Tokenizer",
    "open_output",
    "read",
    "read_inputs",
    "write_tagged",
]
