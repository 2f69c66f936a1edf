import numpy as np
import pytest

from chaintag.heads import HEADS
from chaintag.nn.recurrent.backend import PyTorchRecurrentBackend
from chaintag.runtime.backend import Surroundings
from chaintag.training.families import open_backend

ARCHITECTURES = {
    "fast": {},
    "pair": {"head": "pair-crf", "tune_vectors": True, "hidden_size": 19},
    "context": {"context_size": 21},
    "pair with context": {"head": "pair-crf", "context_size": 5},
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


def by_sentence(groups):
    return {
        row: (marginals[mask], path[mask].tolist())
        for rows, posterior in groups
        for row, marginals, path, mask in zip(
            rows.tolist(), posterior.marginals, posterior.best(), posterior.mask, strict=True
        )
    }


def test_the_native_network_gives_the_pytorch_models_distribution(isa, bundle, dev_set):
    sentences = [s.tokens for s in dev_set] + [("", "\U0001f680", "x" * 300)]
    reference = PyTorchRecurrentBackend(bundle, HEADS[bundle.settings.head.name])
    sentences += [(), ("Lisbon", "LISBON", "lisbon"), ()]
    around = Surroundings(documents=[n // 9 or None for n in range(len(sentences))])
    found, expected = (
        by_sentence(backend.prepare(sentences, around)(2))
        for backend in (open_backend(bundle), reference)
    )
    assert found.keys() == expected.keys() == {n for n, s in enumerate(sentences) if s}
    for number, (marginals, path) in expected.items():
        np.testing.assert_allclose(found[number][0], marginals, atol=1e-5, rtol=0)
        assert found[number][1] == path
