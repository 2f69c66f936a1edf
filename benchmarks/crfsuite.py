"""The python-crfsuite baseline: words, affixes and shapes in a window of five."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import pycrfsuite

from chaintag import Sentence
from chaintag.data import TagSet


def features(tokens: Sequence[str]) -> list[list[str]]:
    own = [
        (
            word.lower(),
            "title"
            if word.istitle()
            else "upper"
            if word.isupper()
            else "digit"
            if word.isdigit()
            else "other",
        )
        for word in tokens
    ]
    rows = []
    for i, (lower, case) in enumerate(own):
        row = ["bias", f"w={lower}", f"c={case}", f"s3={lower[-3:]}", f"s2={lower[-2:]}"]
        row += [f"p3={lower[:3]}", f"p2={lower[:2]}", f"s1={lower[-1:]}", f"h={'-' in lower}"]
        for offset in (-2, -1, 1, 2):
            if 0 <= i + offset < len(own):
                row += [f"{offset}w={own[i + offset][0]}", f"{offset}c={own[i + offset][1]}"]
            else:
                row.append(f"{offset}edge")
        rows.append(row)
    return rows


class CRFSuite:
    """L-BFGS with c1 = c2 = 0.1 for 100 iterations, on BIOES tags as chaintag trains."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        training = TagSet.detect([s.tags or () for s in sentences]).for_training()
        trainer = pycrfsuite.Trainer(verbose=False)
        for sentence in sentences:
            tags = list(sentence.tags or ())
            if training.marks_spans:
                tags = training.encode(training.spans(tags), len(tags))
            trainer.append(features(sentence.tokens), tags)
        trainer.set_params(
            {"c1": 0.1, "c2": 0.1, "max_iterations": 100, "feature.possible_transitions": True}
        )
        with tempfile.TemporaryDirectory() as folder:
            trainer.train(f"{folder}/model")
            self.model = Path(folder, "model").read_bytes()
        self.tagger = pycrfsuite.Tagger()
        self.tagger.open_inmemory(self.model)

    def tag(self, sentences: Sequence[Sequence[str]]) -> list[list[str]]:
        return [self.tagger.tag(features(tokens)) for tokens in sentences]
