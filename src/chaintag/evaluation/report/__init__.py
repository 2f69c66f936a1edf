"""The page that `chaintag evaluate --report` writes."""

from chaintag.evaluation.report.evaluation import Evaluation
from chaintag.evaluation.report.page import render

__all__ = ["Evaluation", "render"]
