"""The page that `chaintag evaluate --report` writes."""

from chaintag.report.evaluation import Evaluation
from chaintag.report.page import render

__all__ = ["Evaluation", "render"]
