"""`CRF`, `metrics` and `scorers` replace those of sklearn-crfsuite, without PyTorch."""

from chaintag.errors import require

require("sklearn", extra="sklearn")

from chaintag.sklearn import metrics, scorers  # noqa: E402
from chaintag.sklearn.estimator import CRF  # noqa: E402

__all__ = ["CRF", "metrics", "scorers"]
