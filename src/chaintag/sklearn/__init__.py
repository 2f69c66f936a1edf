"""`CRF`, `metrics`, `scorers` and `utils` replace those of sklearn-crfsuite, without PyTorch."""

from chaintag.errors import require

require("sklearn", extra="sklearn")

from chaintag.crfsuite import explain_weights  # noqa: E402
from chaintag.sklearn import metrics, scorers, utils  # noqa: E402
from chaintag.sklearn.estimator import CRF  # noqa: E402

__all__ = ["CRF", "explain_weights", "metrics", "scorers", "utils"]
