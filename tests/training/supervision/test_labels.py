import itertools
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chaintag
from chaintag import ChaintagError, Sentence
from chaintag.data.tagset import TagSet
from chaintag.layers.decoding.notation import Notation
from chaintag.model.settings.sections import SupervisionSettings
from chaintag.training.supervision.labels import Labels, gold_path
from chaintag.training.targets.missed_entities import EntityRatio
from tests.training.partial_labels import keeping

SCHEMES = ["BIO", "BIOES", "BILOU", "IOE", "IOB1", "IOE1", "IO"]


def legal_paths(scheme, length):
    """Each as training tags, and as it is written."""
    notation = Notation(TagSet(("O", "I-X", "I-Y"), scheme))
    paths = np.array(list(itertools.product(range(9), repeat=length)))
    framed = np.pad(paths, ((0, 0), (1, 1)))
    paths = paths[notation.legal_transitions[framed[:, :-1], framed[:, 1:]].all(1)]
    return paths, np.array(notation.written.tags)[notation.write(paths)]


def labels_of(tags, scheme, unmarked=(), **settings):
    sentence = Sentence(("w",) * len(tags), tuple(tags), scheme=scheme)
    tagset = TagSet(("O", "I-X", "I-Y"), scheme)
    return Labels(tagset, [sentence], [frozenset(unmarked)], SupervisionSettings(**settings))


def scores_of(labels, paths, penalty=0):
    return labels.scores(penalty)[labels.ids.values, paths].sum(1)


@pytest.mark.parametrize("scheme", SCHEMES)
@given(st.randoms(use_true_random=False))
def test_the_paths_that_fit_are_those_that_are_written_so(scheme, chance):
    paths, written = legal_paths(scheme, 4)
    truth, other = (written[chance.randrange(len(written))].tolist() for _ in range(2))
    tags = [
        chance.choice([a, a, "?", "|".join({a: 0, b: 0})])
        for a, b in zip(truth, other, strict=True)
    ]
    fits = np.array(
        [
            [tag == "?" or t in tag.split("|") for t, tag in zip(row, tags, strict=True)]
            for row in written
        ]
    )
    allowed = scores_of(labels_of(tags, scheme), paths) == 0
    if scheme in ("IOB1", "IOE1"):
        # Beside an open tag, a mark between spans that touch cannot be demanded or ruled out.
        assert (allowed >= fits.all(1)).all()
    else:
        assert allowed.tolist() == fits.all(1).tolist()


@pytest.mark.parametrize("scheme", SCHEMES)
@given(st.lists(st.sampled_from(["O", "B-X", "I-X", "E-X", "S-Y", "I-Y"]), min_size=1, max_size=6))
def test_whole_labels_give_the_scorers_reading_even_if_ill_formed(scheme, tags):
    labels, training = labels_of(tags, scheme), TagSet(("I-X", "I-Y"), scheme).for_training()
    assert labels.are_whole
    assert labels.ids.values.tolist() == gold_path(Sentence(tuple(tags), tuple(tags)), training)


def test_an_o_may_hide_entities_and_each_of_a_marked_type_has_the_penalty():
    paths, written = legal_paths("BIO", 4)
    tags, training = ["O", "B-X", "O", "O"], TagSet(("I-X", "I-Y"), "BIO")
    for unknown_o in False, True:
        scores = scores_of(labels_of(tags, "BIO", "Y", unknown_o=unknown_o), paths, penalty=2)
        for row, found in zip(written, scores, strict=True):
            spans = [span for span in training.spans(row.tolist()) if span[2] == "X"]
            fits = (1, 2, "X") in spans and (unknown_o or len(spans) == 1)
            assert found == (-2 * (len(spans) - 1) if fits else -np.inf)


def test_labels_that_nothing_fits_are_refused():
    with pytest.raises(ChaintagError, match="no legal sequence"):
        labels_of(["B-X", "?", "I-Y", "E-Y"], "BIOES")


def test_the_price_moves_only_when_the_share_leaves_the_margin():
    ratio = EntityRatio(SupervisionSettings(unknown_o=True), marked=0.075)
    penalties = [ratio.penalty]
    for share in 0.19, 0.205, 0.05:
        ratio.observe(share)
        penalties.append(ratio.penalty)
    assert (
        penalties[0] == penalties[1] == pytest.approx(np.log(2))
        and penalties[3] < penalties[0] < penalties[2]
    )


def fit(recipe, corpora, dev, settings=()):
    small = {"hidden_size": 24, "batch_tokens": 150, "epochs": 12} if recipe == "fast" else {}
    options = {"recipe": recipe, "settings": small | dict(settings), "threads": 1, "quiet": True}
    return chaintag.train(corpora, dev=dev, **options)


@pytest.mark.parametrize("recipe", ["fast", "features"])
def test_unknown_o_finds_the_entities_that_were_not_marked(recipe, train_set, dev_set):
    chance = random.Random(0)
    half = [keeping(sentence, lambda _: chance.random() < 0.4) for sentence in train_set]
    share = np.mean([tag != "O" for sentence in train_set for tag in sentence.tags])
    plain = fit(recipe, half, dev_set)
    partial = fit(recipe, half, None, {"unknown_o": True, "entity_ratio": round(float(share), 2)})
    before, after = (chaintag.score(dev_set, tagger.tag(dev_set)) for tagger in (plain, partial))
    assert after.recall > before.recall + 0.2 and after.f1 > before.f1 + 0.1
    found = np.mean([tag != "O" for record in partial.tag(train_set) for tag in record.tags])
    assert found == pytest.approx(share, abs=0.07)
    assert partial.model.training.epochs[-1].dev is None


@pytest.mark.parametrize("recipe", ["fast", "features"])
def test_corpora_that_mark_different_types_train_one_model(recipe, train_set, dev_set):
    places = [keeping(sentence, lambda entity: entity.type == "LOC") for sentence in train_set]
    others = [keeping(sentence, lambda entity: entity.type != "LOC") for sentence in train_set]
    whole, joined, heaped = (
        chaintag.score(dev_set, fit(recipe, corpora, dev_set).tag(dev_set))
        for corpora in (train_set, [places, others], places + others)
    )
    assert joined.f1 > whole.f1 - 0.07 and joined.recall > heaped.recall + 0.1


@pytest.mark.parametrize("usual", ["B-X", "B-Y"])
def test_a_choice_goes_to_the_tag_that_other_labels_favour(usual):
    pairs = [(["a"], ["B-X"]), (["b"], ["B-Y"]), (["c"], ["O"]), (["Qwxyz"], ["B-X|B-Y"])] * 5
    tagger = fit("features", [*pairs, (["Qwert"], [usual])], pairs[:3])
    assert tagger.tag_tokens(["Qwxyz"]).tags == (usual,)


def test_a_corpus_of_o_and_unknown_tags_joins_those_that_mark_spans(train_set, dev_set):
    tagger = fit("features", [[Sentence(("a", "b"), ("O", "?"))], train_set[:30]], dev_set)
    assert tagger.scheme == "BIO" and "?" not in tagger.tags


def test_plain_tags_are_partial_only_on_request():
    pairs = [(["dogs", "bark"], ["N|V", "?"]), (["dogs", "run"], ["N", "V"]), (["bark"], ["V"])] * 9
    assert fit("features", pairs, None).tags == ("?", "N", "N|V", "V")
    tagger = fit("features", pairs, None, {"partial": True})
    assert tagger.tags == ("N", "V") and tagger.tag("dogs bark").tags == ("N", "V")


def test_partial_labels_need_likelihood_and_a_chain(train):
    pairs = [(["a", "b"], ["B-X", "?"])]
    for settings in {"head": "history"}, {"objective": "risk"}:
        with pytest.raises(ChaintagError, match="a sum over paths"):
            train(pairs, dev=None, settings=settings)
