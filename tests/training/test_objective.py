"""Every head trains with every objective that suits it."""

import pytest

import chaintag
from chaintag import ChaintagError

HEADS = ["crf", "pair-crf", "independent", "history"]
OBJECTIVES = ["likelihood", "max-margin", "softmax-margin", "risk", "raml"]
QUICK = {"learning_rate": 0.03, "batch_tokens": 300}


@pytest.mark.parametrize(
    "settings",
    [
        {"head": h, "objective": o}
        for h in HEADS
        for o in OBJECTIVES
        if h != "history" or "margin" not in o
    ]
    + [
        {"objective": "risk", "cost": "f1", "candidates_from": source}
        for source in ("samples", "best")
    ]
    + [{"objective": "raml", "cost": "f1"}, {"encoder": "rnn", "characters": "none"}],
    ids=lambda settings: "-".join(settings.values()),
)
def test_it_learns(train, dev_set, settings):
    tagger = train(epochs=7, settings=QUICK | settings)
    assert chaintag.score(dev_set, tagger.tag(dev_set)).f1 > 0.45


def test_a_cost_on_misses_raises_recall(train, dev_set):
    def recall(**costs):
        tagger = train(epochs=2, settings=QUICK | {"objective": "softmax-margin"} | costs)
        return chaintag.score(dev_set, tagger.tag(dev_set)).recall

    assert recall(miss_cost=6, false_alarm_cost=0) > recall(miss_cost=0, false_alarm_cost=6) + 0.1


def test_a_cost_function_gets_tags_in_the_users_scheme(train):
    seen = set()

    def cost(gold, predicted):
        seen.update(gold, predicted)
        return float(gold != predicted)

    tagger = train(epochs=1, cost=cost, settings={"objective": "risk"})
    assert seen == set(tagger.tags)


def test_risk_keeps_an_epoch_from_after_its_warm_up(train, monkeypatch):
    scores = iter([0.9, 0.8, 0.7, 0.5, 0.4])
    monkeypatch.setattr(
        "chaintag.training.trainers.network.NetworkTrainer.dev_score", lambda *_: next(scores)
    )
    assert train(epochs=5, settings={"objective": "risk"}).bundle.training.best == 4


def test_a_history_model_is_saved_and_searched_by_beam(train, dev_set, tmp_path):
    trained = train(epochs=4, settings=QUICK | {"head": "history"}, out=tmp_path)
    tagger, tokens = chaintag.load(tmp_path), dev_set[0].tokens
    assert tagger.tag(dev_set) == trained.tag(dev_set)
    assert tagger.tag(dev_set, decode="greedy") == tagger.tag(dev_set, beam_width=1)
    record = tagger.tag_tokens(tokens, nbest=8)
    assert record.nbest[0].tags == record.tags and len({r.tags for r in record.nbest}) == 8
    assert tagger.tag_tokens(tokens, forced=[(1, 3, "PER")]).tags[1:3] == ("B-PER", "I-PER")
    record = tagger.tag_tokens(tokens[:4], forced=[None, None, "I-LOC", None], decode="greedy")
    assert record.tags[2] == "I-LOC"
    assert tagger.tag_tokens(tokens, forced=[(1, 3, "PER")], threshold=1).tags[1] == "B-PER"
    with pytest.raises(ChaintagError, match="Use beam or greedy"):
        tagger.tag("A text.", decode="marginal")
