from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch

from chaintag.families import open_backend
from chaintag.nn.recurrent.network import RecurrentNetwork
from chaintag.runtime.backend import Surroundings
from chaintag.runtime.recurrent.batch import NumberedSentences
from chaintag.runtime.recurrent.lexicon import Lexicon

ARCHITECTURES = {
    "fast": {},
    "pair": {"head": "pair-crf", "tune_vectors": True, "hidden_size": 19},
    "context": {"context_size": 21},
    "pair with context": {"head": "pair-crf", "context_size": 5},
    "independent": {"head": "independent", "characters": "none", "suffixes": [1, 4]},
    "rnn": {"head": "independent", "constrain": False, "encoder": "rnn", "shape_size": 0},
    "deep": {"depth": 3, "hidden_size": 37, "context_size": 9, "subword_size": 21},
}


@pytest.fixture(scope="module", params=ARCHITECTURES)
def bundle(request, train, train_set, encoder, tmp_path_factory):
    vectors = tmp_path_factory.mktemp("vectors") / "vectors.txt"
    words, random = (
        sorted({t.lower() for s in train_set[::3] for t in s.tokens}),
        np.random.default_rng(0),
    )
    vectors.write_text("".join(f"{w} {' '.join(map(str, random.normal(size=7)))}\n" for w in words))
    settings = ARCHITECTURES[request.param] | {"precision": "float32"}
    settings |= {"subwords": encoder} if "subword_size" in settings else {}
    return train(train_set[:100], vectors=vectors, settings=settings, epochs=2).model


def by_sentence(backend, sentences, around):
    (scores,), lengths = backend.prepare(sentences, around)(2)
    groups = backend.layers[0].posteriors(scores, lengths)
    return {
        row: (marginals[mask], path[mask].tolist())
        for rows, posterior in groups
        for row, marginals, path, mask in zip(
            rows.tolist(), posterior.marginals, posterior.best(), posterior.mask, strict=True
        )
    }


@torch.no_grad()
def in_pytorch(model, sentences, around):
    lexicon, found = Lexicon.of_model(model), {}
    network = RecurrentNetwork(model.settings, lexicon, model.layers).eval()
    network.load_state_dict({name: torch.tensor(x) for name, x in model.weights.items()})
    documents = around.documents if model.settings.reads_documents else ()
    numbered = NumberedSentences(sentences, lexicon, documents)
    for rows in numbered.in_order(4096):
        mask = torch.from_numpy((batch := numbered.batch(rows)).mask)
        chain = network.head.distribution(0, 0, network(batch), mask)
        parts = zip(rows.tolist(), chain.marginals(), chain.best()[0], mask, strict=True)
        found |= {row: (table[live], path[live].tolist()) for row, table, path, live in parts}
    return found


def test_the_native_network_gives_the_pytorch_models_distribution(isa, bundle, dev_set):
    sentences = [s.tokens for s in dev_set] + [("", "\U0001f680", "x" * 300)]
    sentences += [
        (),
        ("Lisbon", "LISBON", "lisbon"),
        ("İSTANBUL", "Straße", "STRASSE", "ΟΔΟΣ", "ǆ", "٣²", "\ud800"),
        (),
    ]
    around = Surroundings(documents=[n // 9 or None for n in range(len(sentences))])
    found = by_sentence(open_backend(bundle), sentences, around)
    expected = in_pytorch(bundle, sentences, around)
    assert found.keys() == expected.keys() == {n for n, s in enumerate(sentences) if s}
    for number, (marginals, path) in expected.items():
        np.testing.assert_allclose(found[number][0], marginals, atol=1e-5, rtol=0)
        assert found[number][1] == path


def in_int8(bundle):
    return replace(bundle, settings=bundle.settings.changed({"int8": True}))


def test_int8_gives_nearly_the_distribution_of_float32(isa, bundle, dev_set):
    sentences = [s.tokens for s in dev_set] + [("", "\U0001f680", "x" * 300), ()]
    around = Surroundings(documents=[n // 9 or None for n in range(len(sentences))])
    found, expected = (
        by_sentence(open_backend(each), sentences, around) for each in (in_int8(bundle), bundle)
    )
    errors = np.concatenate([abs(found[n][0] - expected[n][0]).max(1) for n in expected])
    assert 0 < errors.mean() < 0.005
    assert errors.max() < 0.05


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize("cache_bytes", [0, 20_000, 2**25])
def test_the_cache_and_the_batch_change_no_bit(
    isa, bundle, dev_set, monkeypatch, int8, cache_bytes
):
    bundle, sentences = in_int8(bundle) if int8 else bundle, [s.tokens for s in dev_set[:40]]
    expected = open_backend(bundle).prepare(sentences)(2).layers[0]
    monkeypatch.setattr("chaintag.runtime.recurrent.backend._CACHE_BYTES", cache_bytes)
    backend = open_backend(bundle)
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda s: backend.prepare([s])(1).layers[0], sentences * 2))
    np.testing.assert_array_equal(np.concatenate(found), np.concatenate([expected] * 2))
