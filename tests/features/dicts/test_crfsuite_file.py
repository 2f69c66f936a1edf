import os
import struct
from dataclasses import replace

import numpy as np
import pytest

from chaintag import ChaintagError, crfsuite
from chaintag.features.dicts.crfsuite_file import read_bytes, to_bytes
from tests.feature_dicts import dicts_and_tags, train_with_crfsuite

TRIALS = 50 * int(os.environ.get("EXAMPLES", "12"))


@pytest.fixture(scope="module")
def file(train_set, tmp_path_factory):
    path = tmp_path_factory.mktemp("crfsuite") / "m"
    return train_with_crfsuite(path, *dicts_and_tags(train_set[:4])).read_bytes()


@pytest.mark.parametrize("parameters", [{}, {"c1": 0.3}, {"c1": 1e9}], ids=str)
def test_a_model_is_written_byte_for_byte_as_crfsuite_wrote_it(
    isa, train_set, tmp_path, parameters
):
    X, y = dicts_and_tags(train_set[:60])
    X[0][0]["of every length"] = ["x" * length for length in range(30)]
    X[0][1] = ["", "a", "é", b"\xff", "ten letter", "elevenchars"]
    data = train_with_crfsuite(tmp_path / "m", X, y, max_iterations=9, **parameters).read_bytes()
    assert to_bytes(read_bytes(data, "m")[0]) == data


def test_any_name_reads_back_as_it_was_written(file):
    model, names = (
        read_bytes(file, "m")[0],
        ["é", "\udcc3\udca9", "\udcff", "\ud800", "\ud800\udcff"],
    )
    model = replace(model, attributes=names + model.attributes[len(names) :])
    assert read_bytes(to_bytes(model), "m")[0].attributes == model.attributes


def with_word(data, place, value):
    return data[:place] + struct.pack("<I", value) + data[place + 4 :]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "is not a model file of CRFsuite: it is empty"),
        (lambda data: b"version https://git-lfs", "is not a model file of CRFsuite: it starts"),
        (lambda data: data[:20], "is damaged: it ends inside its header"),
        (lambda data: data[:999], "is damaged: it has 999 of its"),
        (lambda data: data.replace(b"\n", b"\r\n"), "is damaged"),
        (lambda data: data.replace(b"bias", b"bIas"), "is damaged: its attributes do not match"),
        (lambda data: with_word(data, 12, 200), "is damaged: .* version 200"),
        (lambda data: with_word(data, 20, 0), "has 0 labels"),
        (lambda data: with_word(data, 20, 5000), "has 5,000 labels"),
        (lambda data: with_word(data, 76, 0x7FF80000), "is damaged: .* impossible weight"),
    ],
)
def test_a_damaged_file_is_refused_with_its_name_and_the_cause(file, damage, message):
    with pytest.raises(ChaintagError, match=f"^ner.crfsuite {message}"):
        read_bytes(damage(file), "ner.crfsuite")


def mutated(data, header, random):
    """The file with a few changes, half of them at a chunk's start, where its counts are."""
    data, starts = bytearray(data), [0, *header[-5:]]
    for _ in range(random.integers(1, 4)):
        near = random.choice(starts) + 4 * random.integers(12)
        place = int(near if random.random() < 0.5 else random.integers(header.size)) % len(data)
        old = int.from_bytes(data[place : place + 4], "little")
        match random.integers(5):
            case 0:
                data[place] ^= 1 << int(random.integers(8))
            case 1:
                extremes = [0, 1, 2**31 - 1, 2**31, 2**32 - 1, len(data), *starts]
                data[place : place + 4] = struct.pack("<I", random.choice(extremes))
            case 2:
                data[place : place + 4] = struct.pack("<I", (old + random.integers(-9, 9)) % 2**32)
            case 3:
                source = random.integers(len(data))
                piece = data[source : source + random.integers(1, 40)]
                data[place : place + len(piece)] = piece
            case 4:  # shorter or longer, under a header that says so
                data[place + 1 : place + random.integers(2, 400)] = random.bytes(random.integers(9))
                data[4:8] = struct.pack("<I", len(data))
    return bytes(data)


@pytest.mark.native
def test_a_fuzzed_file_is_refused_or_differs_only_in_its_weights(file):
    random, tagger, refused = np.random.default_rng(0), crfsuite.Tagger(), 0
    model, header = read_bytes(file, "m")
    for _ in range(TRIALS):
        try:
            tagger.open_inmemory(mutated(file, header, random))
        except ChaintagError:
            refused += 1
            continue
        info = tagger.info()
        assert (list(info.labels), list(info.attributes)) == (model.labels, model.attributes)
        assert len(info.state_features) == len(model.states)
        assert len(tagger.tag([model.attributes] * 2)) == 2
        assert sum(tagger.marginal(label, 0) for label in model.labels) == pytest.approx(1)
    assert TRIALS / 2 < refused < TRIALS
