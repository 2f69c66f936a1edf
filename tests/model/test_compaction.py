import pickle
from dataclasses import replace

import numpy as np
import pytest

import chaintag
from chaintag import ChaintagError
from chaintag.cli.main import main
from chaintag.data.text.vectors import Vectors
from chaintag.families import open_backend
from chaintag.model import compaction, read_model_folder, write_model
from chaintag.model.compaction import compacted, stored_size
from chaintag.model.packing import GROUP_SIZES, PackedTable, Quantised, as_blocks, unpacked
from tests.commands import output
from tests.paths import DEV, RELEASE_MODELS

RANDOM = np.random.default_rng(0)


def error(found, expected):
    return np.linalg.norm(found.astype(float) - expected) / np.linalg.norm(expected.astype(float))


def size_of(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


@pytest.fixture(scope="module")
def large(model):
    """A model's data with a table of vectors and a learnt one, which no backend would take."""
    bundle, words = read_model_folder(model), [f"w{number}" for number in range(5999)]
    tables = np.random.default_rng(0).normal(size=(2, 6000, 8))
    vectors = Vectors([*words, "Lisbon"], tables[0].astype(np.float16))
    weights = {**bundle.weights, "a/layer.table": tables[1, :4096, :2].astype(np.float32)}
    return replace(bundle, vectors=vectors, weights=weights)


@pytest.fixture(scope="module")
def with_vectors(train, train_set, tmp_path_factory):
    file = tmp_path_factory.mktemp("vectors") / "vectors.txt"
    rows = np.random.default_rng(0).normal(size=(90, 7))
    file.write_text("".join(f"w{n} {' '.join(map(str, row))}\n" for n, row in enumerate(rows)))
    return train(train_set[:10], vectors=file, epochs=1).model


@pytest.fixture(autouse=True)
def few_common_rows(monkeypatch):
    monkeypatch.setattr(compaction, "_COMMON_ROWS", 1000)


@pytest.mark.parametrize("size", GROUP_SIZES)
def test_a_row_is_stored_as_its_nearest_centres(size):
    table = RANDOM.normal(size=(700, 11)).astype(np.float32)
    codes, centres = block = Quantised.of(table, size)
    assert codes.nbytes + centres.nbytes == Quantised.bytes_for(700, 11, size)
    found = unpacked(as_blocks("t", [block], 11))["t"]
    groups = np.pad(table, ((0, 0), (0, -11 % size))).reshape(700, -1, 1, size)
    least = np.square(groups - centres).sum(3).min(2).sum(1)
    assert np.square(found - table).sum(1) == pytest.approx(least, abs=0.01)
    assert error(found, table) < 2 * 2 ** (-8 / size)


@pytest.mark.parametrize("values", [[0.0], [-3.0, 0.0, 60.0]])
def test_a_table_of_few_values_is_stored_exactly(values):
    table = RANDOM.choice(values, (300, 4)).astype(np.float32)
    assert np.array_equal(unpacked(as_blocks("t", [Quantised.of(table, 2)], 4))["t"], table)


def test_codes_that_do_not_fit_their_table_are_refused():
    block = Quantised.of(RANDOM.normal(size=(300, 4)), 2)
    with pytest.raises(ValueError, match="do not fit"):
        unpacked(as_blocks("t", [block], 4000))


def test_a_compact_model_is_read_and_saved_as_it_was_made(large, tmp_path):
    small = compacted(large)
    write_model(small, tmp_path / "first")
    read = pickle.loads(pickle.dumps(read_model_folder(tmp_path / "first")))
    write_model(read, tmp_path / "second")
    assert size_of(tmp_path / "first") == size_of(tmp_path / "second") < stored_size(large) / 2
    assert read.vectors.words == large.vectors.words
    assert np.array_equal(read.vectors.table, small.vectors.table)
    assert error(read.vectors.table[:1000], large.vectors.table[:1000]) < 0.1
    assert error(read.vectors.table, large.vectors.table) < 0.35
    for name, array in large.weights.items():
        assert np.array_equal(read.weights[name], small.weights[name])
        assert error(read.weights[name], array) < (0.02 if name == "a/layer.table" else 0.001)


def test_more_room_keeps_more_and_less_drops_the_rarest_unseen_words(large):
    default = stored_size(compacted(large)) / 1e6
    assert error(compacted(large, 2 * default).vectors.table, large.vectors.table) < 0.02
    small = compacted(large, default - 0.02)
    assert default - 0.023 < stored_size(small) / 1e6 <= default - 0.02
    *common, last = small.vectors.words
    assert 1000 < len(common) < 5999 and common == large.vectors.words[: len(common)]
    assert last == "Lisbon"
    with pytest.raises(ChaintagError, match=r"cannot be made smaller than about 0\.\d MB"):
        compacted(large, 0.01)


def test_values_beyond_float16_are_kept_as_they_are(large):
    huge = np.full((5000, 2), 1e6, np.float32)
    assert compacted(replace(large, weights={"huge": huge}, vectors=None)).weights["huge"] is huge


@pytest.mark.parametrize("kind", ["crf", "features", "transformer-crf"])
def test_a_compact_model_tags_as_its_source_does(kind, dev_set, tmp_path, capsys):
    source = RELEASE_MODELS / kind
    output(capsys, "compact", source, tmp_path, "--licence", "MIT")
    assert size_of(tmp_path) < 0.75 * size_of(source)
    before, after = (chaintag.load(folder, threads=1) for folder in (source, tmp_path))
    assert [r.tags for r in after.tag(dev_set)] == [r.tags for r in before.tag(dev_set)]
    assert after.info == before.info | {"licence": "MIT"}


def test_a_compact_model_can_be_fine_tuned_and_overwritten(model, tmp_path, capsys):
    small, options = tmp_path / "small", ("--epochs", "1", "--threads", "1")
    output(capsys, "compact", model, small)
    output(capsys, "train", DEV, "--from", small, "--out", tmp_path / "tuned", *options)
    assert chaintag.load(tmp_path / "tuned").tag("in Lisbon").entities[0].type == "LOC"
    output(capsys, "train", DEV, "--out", small, "--overwrite", *options)
    assert sorted(f.name for f in small.iterdir()) == sorted(f.name for f in model.iterdir())


def test_what_cannot_be_compacted_is_refused_and_leaves_nothing(model, tmp_path, capsys):
    out = str(tmp_path / "out")
    assert main(["compact", str(model), out, "--megabytes", "0.001"]) == 1
    assert main(["compact", str(model), str(model)]) == 1
    errors = capsys.readouterr().err
    assert "Raise --megabytes" in errors and "this is in the model" in errors
    for size in "0", "nan", "inf", "-1", "small":
        with pytest.raises(SystemExit):
            main(["compact", str(model), out, f"--megabytes={size}"])
    assert list(tmp_path.iterdir()) == []


@pytest.mark.native
@pytest.mark.parametrize("sizes", [(1, 4), (2, 2)])
def test_packed_vectors_tag_as_their_table_does_without_being_unpacked(isa, with_vectors, sizes):
    words, table = with_vectors.vectors.words, with_vectors.vectors.table
    blocks = list(map(Quantised.of, np.split(table, [5]), sizes))
    packed, same = (PackedTable(as_blocks("t", blocks, 7), "t", np.float16) for _ in range(2))
    found, expected = (
        open_backend(replace(with_vectors, vectors=Vectors(words, stored)))
        .prepare([[*words, "unknown"]])(1)
        .layers
        for stored in (packed, np.asarray(same))
    )
    np.testing.assert_array_equal(found, expected)
    assert "_whole" not in vars(packed)
