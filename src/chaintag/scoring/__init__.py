"""Scores predicted tags against gold tags."""

from chaintag.scoring.scores import Scores, score

__all__ = ["Scores", "score"]
