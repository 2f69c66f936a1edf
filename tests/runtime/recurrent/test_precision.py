"""Tagging in 8-bit integers, and the choice of a precision."""

import json
import pickle

import numpy as np
import pytest

import chaintag
from chaintag import ChaintagError
from chaintag.cli.main import main
from chaintag.kernels.strings import StringTable
from chaintag.kernels.tagging import NativeEmbedder, VectorBlock, network
from tests.paths import STORED

TEXT = "Bayer opened an office in Lisbon."


def scores(precision, vectors, cells, head):
    words = [str(number) for number in range(len(vectors))]
    no_characters = np.zeros(1, np.int64), np.zeros((2, 3, 0), np.float32)
    embedder = NativeEmbedder(
        [], StringTable(words), [VectorBlock(vectors)], vectors.shape[1], 1.0, False, *no_characters
    )
    kernel = network(embedder, [cells], head, None, precision=precision, cache_bytes=0)
    sentences = [(words * 3)[:length] for length in (1, 2, 3, 5, 8, 9, 9, 9, 12)]
    return kernel.run(kernel.read(sentences), None, [], 1)


@pytest.mark.native
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("kept", [1, 2, 4, 70], ids="{} weights".format)
def test_no_integer_sum_overflows_with_every_factor_at_its_limit(isa, sign, kept):
    def weights(rows, size):
        return np.tile(np.float32(size) * (np.arange(70) < kept), (rows, 1))

    # Each gate is wide open, and the cell's candidate has the sign, so every state nears it.
    signs = np.repeat(np.float32([1, 1, sign, 1]), 70)[:, None]
    cells = [weights(280, 9 / kept) * signs, weights(280, 0.01 / kept), np.zeros(280, np.float32)]
    head, vectors = np.tile(weights(3, 1 / kept), 2), np.ones((4, 70), np.float16)
    found, expected = (scores(each, vectors, cells * 2, head) for each in ("int8", "float32"))
    assert abs(expected).max() > 1.99
    np.testing.assert_allclose(found, expected, rtol=0.04)


@pytest.mark.native
def test_vectors_in_float16_of_any_size_are_read_as_numpy_reads_them(isa):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)][:: 31 * 8].reshape(4, -1)
    # One tanh unit for each value of one word, scaled to be far from its limits.
    for row in halves:
        size, values = len(row), row.astype(np.float32)
        weights = np.diag(0.5 / np.maximum(abs(values), 1e-9))
        cells = [weights, np.zeros_like(weights), np.zeros(size, np.float32)]
        found = scores("float32", row[None], cells * 2, np.eye(size, 2 * size, dtype=np.float32))
        np.testing.assert_allclose(found[0], np.tanh(0.5 * np.sign(values)), atol=1e-6)


def test_a_new_model_tags_in_int8_unless_its_precision_was_set(model, train, train_set):
    def record(**options):
        return chaintag.load(model, **options).tag(TEXT)

    assert record() == record(precision="int8") != record(precision="float32")
    assert record().tags == record(precision="float32").tags
    chosen = train(train_set[:20], epochs=1, settings={"precision": "float32"})
    assert not chosen.model.settings.recurrent.int8


def test_a_stored_model_keeps_its_arithmetic_unless_asked(tmp_path, capsys):
    own, asked = chaintag.load(STORED), chaintag.load(STORED, precision="int8")
    assert own.tag(TEXT) == chaintag.load(STORED, precision="float32").tag(TEXT) != asked.tag(TEXT)
    assert pickle.loads(pickle.dumps(asked)).tag(TEXT) == asked.tag(TEXT)
    asked.save(tmp_path / "copy")
    assert chaintag.load(tmp_path / "copy").tag(TEXT) == own.tag(TEXT)
    assert main(["tag", str(STORED), "--precision", "int8", "--text", TEXT]) == 0
    assert json.loads(capsys.readouterr().out) == asked.tag(TEXT).as_json()


def test_a_precision_that_cannot_be_had_is_refused(train_set, tmp_path):
    with pytest.raises(ChaintagError, match="unknown precision 'int4'"):
        chaintag.load(STORED, precision="int4")
    chaintag.train(train_set[:20], recipe="features", epochs=1, out=tmp_path, quiet=True)
    with pytest.raises(ChaintagError, match="no choice of precision"):
        chaintag.load(tmp_path, precision="int8")
