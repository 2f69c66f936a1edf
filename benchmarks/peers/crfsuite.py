"""The python-crfsuite baseline: words, affixes and shapes in a window of five."""

import tempfile
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import pycrfsuite

from chaintag import Sentence
from chaintag.data.tagset import TagSet


def shape(word: str) -> str:
    kinds = (
        "X" if c.isupper() else "x" if c.islower() else "d" if c.isdigit() else c for c in word
    )
    return "".join(kind for kind, _ in groupby(kinds))


def features(tokens: Sequence[str]) -> list[dict[str, object]]:
    lowered, shapes = [word.lower() for word in tokens], [shape(word) for word in tokens]
    rows = []
    for i, (word, lower) in enumerate(zip(tokens, lowered, strict=True)):
        row = {
            "bias": 1.0,
            "word": word,
            "lower": lower,
            "shape": shapes[i],
            "upper": word.isupper(),
        }
        for size in (1, 2, 3, 4):
            row[f"prefix{size}"], row[f"suffix{size}"] = lower[:size], lower[-size:]
        for offset in (-2, -1, 1, 2):
            if 0 <= i + offset < len(tokens):
                row[f"{offset}:lower"], row[f"{offset}:shape"] = (
                    lowered[i + offset],
                    shapes[i + offset],
                )
            else:
                row[f"{offset}:edge"] = True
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
