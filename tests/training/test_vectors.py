import json

import numpy as np
import pytest
import safetensors.numpy

import chaintag
from chaintag import ChaintagError
from chaintag.runtime.spelling import Spellings, index_of
from chaintag.training.vectors import open_vectors
from tests.commands import base_install


def test_a_words_vector_is_made_of_its_subwords_rows(encoder):
    table = safetensors.numpy.load_file(encoder / "model.safetensors")
    table = table["embeddings.word_embeddings.weight"]
    numbers = json.loads((encoder / "tokenizer.json").read_text())["model"]["vocab"]
    rows = (table - table.mean(0))[[numbers["a"], numbers["z"], numbers["##z"]]]
    expected = np.array([rows[0], (rows[1] + rows[2]) / 2**0.5])
    found = index_of(open_vectors(encoder)).lookup(Spellings(["a", "zz"]))
    # The axes are turned, which keeps lengths and angles.
    assert found @ found.T == pytest.approx(expected @ expected.T, abs=1e-4)


@pytest.mark.parametrize("recipe", ["fast", "features"])
def test_a_model_with_them_tags_without_pytorch(train_set, encoder, recipe, tmp_path):
    options = {"epochs": 1, "threads": 1, "quiet": True, "recipe": recipe}
    tagger = chaintag.train(train_set[:60], vectors=encoder, out=tmp_path, **options)
    result = base_install("tag", tmp_path, "--text", "Zzyzx left Lisbon.")
    expected = tagger.tag("Zzyzx left Lisbon.").confidences
    assert json.loads(result.stdout)["confidences"] == pytest.approx(expected, abs=1e-4)
    assert tagger.tag([[]])[0].tags == ()


@pytest.mark.parametrize("name", ["glove.txt", "data/cc.en.vec.gz", "all.zip/one", "a/b/c"])
def test_a_missing_file_is_not_looked_for_on_the_hub(name):
    with pytest.raises(ChaintagError, match="cannot read the vectors"):
        open_vectors(name)
