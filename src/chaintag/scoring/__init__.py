"""Scores predicted tags against gold tags."""

from chaintag.scoring.scores import Scores, score
from chaintag.scoring.significance import compare, confidence_interval

__all__ = ["Scores", "compare", "confidence_interval", "score"]
