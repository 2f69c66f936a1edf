import pytest

from chaintag.training.recipe import Recipe

TREEBANK = {"tokens": 5000, "vectors": False, "spans": False, "documents": False}


@pytest.mark.parametrize(
    ("corpus", "suffixes"),
    [
        ({}, (1, 2, 3, 4, 5)),
        ({"spans": True}, (3,)),
        ({"tokens": 200_000}, (3,)),
    ],
)
def test_only_a_small_treebank_gets_long_endings(corpus, suffixes):
    assert Recipe.load("fast", {}).settings(**TREEBANK | corpus).recurrent.suffixes == suffixes


def test_the_users_setting_wins():
    assert Recipe.load("fast", {"suffixes": [2]}).settings(**TREEBANK).recurrent.suffixes == (2,)


def test_a_recipe_file_may_choose_another_family(tmp_path):
    (tmp_path / "linear.toml").write_text('family = "features"')
    settings = Recipe.load(tmp_path / "linear.toml", {}).settings(**TREEBANK | {"vectors": True})
    assert settings.family.name == "features"
