"""Libraries that were written for python-crfsuite run with only that import changed."""

import sys
from importlib.util import module_from_spec, spec_from_file_location

import nltk.tag.crf
import pycrfsuite
import pytest
import usaddress

from chaintag import crfsuite
from tests.feature_dicts import assert_tag_alike

ADDRESSES = [
    "123 Main St. Suite 100 Chicago, IL",
    "Robie House, 5757 South Woodlawn Avenue, Chicago, IL 60637",
    "PO Box 1234\nAnytown, NY 12345-6789",
    "corner of 5th Ave & W 42nd St",
    "RR 2 Box 152 1/2, #B, Cañon City co",
    "7",
]


def on_chaintag(module, monkeypatch):
    """A second copy of a module, whose `import pycrfsuite` has given ours."""
    spec = spec_from_file_location(module.__name__, module.__file__)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pycrfsuite", crfsuite)
        spec.loader.exec_module(copy := module_from_spec(spec))
    return copy


def test_usaddress_parses_alike(monkeypatch):
    theirs = usaddress
    ours = on_chaintag(theirs, monkeypatch)
    assert isinstance(ours.TAGGER, crfsuite.Tagger) and isinstance(theirs.TAGGER, pycrfsuite.Tagger)
    assert list(map(ours.parse, ADDRESSES)) == list(map(theirs.parse, ADDRESSES))
    X = [theirs.tokens2features(theirs.tokenize(address)) for address in ADDRESSES]
    assert_tag_alike(ours.TAGGER, theirs.TAGGER, X)
    assert any("\n" in name for name in ours.TAGGER.info().attributes)


@pytest.mark.parametrize("trained_by", [0, 1], ids=["chaintag", "python-crfsuite"])
def test_nltks_tagger_trains_and_tags_alike(monkeypatch, tmp_path, train_set, dev_set, trained_by):
    module = nltk.tag.crf
    monkeypatch.setattr("nltk.data.path", [str(tmp_path)])  # NLTK opens models only from there
    options = {"feature.minfreq": 0, "c2": 0.1, "max_iterations": 20}
    taggers = [
        m.CRFTagger(training_opt=options) for m in (on_chaintag(module, monkeypatch), module)
    ]
    pairs = [list(zip(s.tokens, s.tags, strict=True)) for s in train_set]
    taggers[trained_by].train(pairs, path := str(tmp_path / "m"))
    taggers[1 - trained_by].set_model_file(path)
    (ours, theirs), sentences = taggers, [list(s.tokens) for s in dev_set[:30]]
    assert isinstance(ours._tagger, crfsuite.Tagger) and ours.accuracy(pairs) > 0.9
    assert ours.tag_sents(sentences) == theirs.tag_sents(sentences)
    X = [[ours._get_features(tokens, i) for i in range(len(tokens))] for tokens in sentences]
    assert_tag_alike(ours._tagger, theirs._tagger, X)
