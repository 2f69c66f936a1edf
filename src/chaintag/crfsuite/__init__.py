"""`import chaintag.crfsuite as pycrfsuite` replaces python-crfsuite, and keeps its model files."""

from chaintag.crfsuite.errors import CRFSuiteError
from chaintag.crfsuite.explanation import explain_weights
from chaintag.crfsuite.items import ItemSequence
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
