import numpy as np
import pytest
import torch

from chaintag.heads import HEADS
from chaintag.nn.recurrent.backend import PyTorchRecurrentBackend
from chaintag.runtime.recurrent.batch import NumberedSentences
from chaintag.training.families import open_backend

ARCHITECTURES = {
    "fast": {},
    "pair": {"head": "pair-crf", "tune_vectors": True, "hidden_size": 19},
    "independent": {"head": "independent", "characters": "none", "suffixes": [1, 4]},
    "rnn": {"head": "independent", "constrain": False, "encoder": "rnn", "shape_size": 0},
}


@pytest.fixture(scope="module", params=ARCHITECTURES)
def bundle(request, train, train_set, tmp_path_factory):
    vectors = tmp_path_factory.mktemp("vectors") / "vectors.txt"
    words, random = (
        sorted({t.lower() for s in train_set[::3] for t in s.tokens}),
        np.random.default_rng(0),
    )
    vectors.write_text("".join(f"{w} {' '.join(map(str, random.normal(size=7)))}\n" for w in words))
    settings = ARCHITECTURES[request.param] | {"precision": "float32"}
    return train(train_set[:100], vectors=vectors, settings=settings, epochs=2).bundle


def test_the_native_network_gives_the_pytorch_models_distribution(isa, bundle, dev_set):
    sentences = [s.tokens for s in dev_set] + [("", "\U0001f680", "x" * 300)]
    reference = PyTorchRecurrentBackend(bundle, HEADS[bundle.settings.head.name])
    model, corpus = reference.network, NumberedSentences(sentences, reference.lexicon)
    for rows, posterior in open_backend(bundle).prepare(sentences)(2):
        chain = model(corpus.batch(rows))
        torch.testing.assert_close(
            torch.from_numpy(posterior.marginals), chain.marginals(), atol=1e-5, rtol=0
        )
        assert posterior.best().tolist() == chain.best()[0].tolist()
