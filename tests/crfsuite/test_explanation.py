import numpy as np
import pycrfsuite
import pytest

from chaintag import ChaintagError, crfsuite
from tests.feature_dicts import opened, train_with_crfsuite


def test_it_gives_a_labels_strongest_weights_from_the_highest(their_file):
    info, targets = opened(pycrfsuite, their_file).info(), ["O", "B-PER"]
    found = crfsuite.explain_weights(
        opened(crfsuite, their_file), 5, targets=targets, feature_re="^(word|title)"
    )
    weights = [
        weight
        for (name, label), weight in info.state_features.items()
        if label == "O" and name.startswith(("word", "title"))
    ]
    expected = sorted(sorted(weights, key=abs)[-5:], reverse=True)
    assert list(found.features) == targets and len(found.transitions) == 4
    assert [weight for _, weight in found.features["O"]] == pytest.approx(expected, abs=1e-6)
    assert found.transitions["B-PER", "O"] == pytest.approx(
        info.transitions["B-PER", "O"], abs=1e-6
    )
    assert f"{expected[0]:+.3f}" in str(found)


def test_names_stay_text(tmp_path):
    path = train_with_crfsuite(tmp_path / "m", [[["<img src=x>\x1b[2J\n"], ["b"]]], [["<b>", "O"]])
    found = crfsuite.explain_weights(opened(crfsuite, path))
    assert "&lt;img src=x&gt;" in found._repr_html_() and "<b>" not in found._repr_html_()
    assert "<img src=x>\\u001b[2J\\n" in str(found)


def test_what_is_not_a_model_or_a_label_is_refused(their_file):
    with pytest.raises(ChaintagError, match="needs a Tagger or a fitted CRF"):
        crfsuite.explain_weights(their_file)
    with pytest.raises(ChaintagError, match="no label 'PER'"):
        crfsuite.explain_weights(opened(crfsuite, their_file), targets="PER")


def test_top_may_be_a_numpy_integer(their_file):
    tagger = opened(crfsuite, their_file)
    assert crfsuite.explain_weights(tagger, np.int8(3)) == crfsuite.explain_weights(tagger, 3)
