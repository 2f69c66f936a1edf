"""`import chaintag.crfsuite as pycrfsuite` replaces python-crfsuite, and keeps its model files."""

from chaintag.crfsuite.explanation import explain_weights
from chaintag.crfsuite.labels import CRFSuiteError
from chaintag.crfsuite.sequences import ItemSequence
from chaintag.crfsuite.tagger import Tagger
from chaintag.crfsuite.trainer import BaseTrainer, Trainer

# The release of CRFsuite whose files and parameters these are.
CRFSUITE_VERSION = "0.12.2"

__all__ = [
    "CRFSUITE_VERSION",
    "BaseTrainer",
    "CRFSuiteError",
    "ItemSequence",
    "Tagger",
    "Trainer",
    "explain_weights",
]
