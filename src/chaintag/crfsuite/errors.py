"""The error that programs written for python-crfsuite may catch by name."""

from chaintag.errors import ChaintagError


class CRFSuiteError(ChaintagError, RuntimeError):
    """A failed training, an unknown label or a closed tagger.

    python-crfsuite raises this class, `RuntimeError` or `ValueError` for those, so it is all three.
    """
