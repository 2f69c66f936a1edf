"""The default recipe learns from text in lower case and in capitals."""

from dataclasses import replace

import numpy as np
import pytest

import chaintag
from chaintag.model.settings.recurrent import RecurrentSettings
from chaintag.runtime.recurrent.lexicon import Lexicon
from chaintag.training.loop.word_batches import WordBatches


def recased(sentences, change):
    return [replace(s, tokens=tuple(map(change, s.tokens))) for s in sentences]


def test_the_default_model_tags_any_case_far_better_than_one_of_the_written_case(
    tagger, train, dev_set
):
    models = train(epochs=25, settings={"learning_rate": 0.015}), tagger
    for change in str.lower, str.upper:
        ours, theirs = (chaintag.score(dev_set, m.tag(recased(dev_set, change))).f1 for m in models)
        assert ours > theirs + 0.1


@pytest.mark.parametrize("documents", [[], [n // 5 for n in range(4000)]])
def test_each_case_gets_its_share_of_whole_sentences(documents):
    letters = ["S", "s", "A", "a"]
    lexicon = Lexicon({"characters": letters}, None)
    settings = RecurrentSettings(lower_case=0.3, upper_case=0.1)
    uniform = np.random.default_rng(0).random
    batches = WordBatches([("Sa", "Aß", "東京")] * 4000, lexicon, documents, settings, uniform)
    batch = batches.batch(np.arange(4000))
    spellings, counts = np.unique(batch.tokens.reshape(-1, 3), axis=0, return_counts=True)
    assert sorted(counts / 4000) == pytest.approx([0.1, 0.3, 0.6], abs=0.03)
    assert [len(set(column)) for column in spellings.T] == [3, 3, 1]
    assert len(np.unique(batch.folded[spellings], axis=0)) == 1


def test_shares_over_one_are_refused(train):
    with pytest.raises(chaintag.ChaintagError, match="add up to 1 at most"):
        train(settings={"lower_case": 0.7, "upper_case": 0.4})


def test_a_recipe_file_of_another_family_may_leave_its_base_fast(tmp_path, train_set):
    (recipe := tmp_path / "linear.toml").write_text('family = "features"\ntemplates = ["word[0]"]')
    (vectors := tmp_path / "vectors.txt").write_text("in 1 2\nof 2 1\n")
    tagger = chaintag.train(train_set, recipe=recipe, vectors=vectors, epochs=1, quiet=True)
    assert tagger.model.settings.family.name == "features"
