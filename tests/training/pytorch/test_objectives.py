"""Every head trains with every objective that suits it."""

import numpy as np
import pytest
import torch

import chaintag
from chaintag import ChaintagError
from chaintag.crf import Chain, Costs, objectives
from chaintag.families import open_backend
from chaintag.layers.decoding.chains import padded_chain
from chaintag.layers.heads import HEADS
from chaintag.layers.ragged import pad
from chaintag.training.native.trainer import NativeTrainer
from chaintag.training.supervision.labels import gold_path

QUICK = {"learning_rate": 0.03, "batch_tokens": 300}
CHAINS = ["crf", "pair-crf", "independent"]
FORMULAS = ["max_margin", "softmax_margin", "risk", "raml"]
# The settings, and the formula of `crf.objectives` that they must train with.
CASES = [
    *(({"head": head}, "likelihood") for head in HEADS),
    *(({"head": h, "objective": f.replace("_", "-")}, f) for h in CHAINS for f in FORMULAS),
    ({"head": "history", "objective": "risk"}, "sampled_risk"),
    ({"head": "history", "objective": "raml"}, "sampled_raml"),
    ({"objective": "risk", "cost": "f1", "candidates_from": "samples"}, "sampled_risk"),
    ({"objective": "risk", "cost": "f1", "candidates_from": "best"}, "sampled_risk"),
    ({"objective": "raml", "cost": "f1"}, "sampled_raml"),
    ({"encoder": "rnn", "characters": "none"}, "likelihood"),
]


@pytest.mark.parametrize(
    ("settings", "formula"), CASES, ids=["-".join(c.values()) for c, _ in CASES]
)
def test_it_learns_by_its_own_formula(train, dev_set, settings, formula, monkeypatch):
    used = set()
    for name in {formula for _, formula in CASES}:

        def spy(*arguments, name=name, function=getattr(objectives, name), **options):  # noqa: B008
            used.add(name)
            return function(*arguments, **options)

        monkeypatch.setattr(objectives, name, spy)
    monkeypatch.setattr(NativeTrainer, "can_do", lambda *_: False)
    tagger = train(epochs=7, settings=QUICK | settings)
    assert chaintag.score(dev_set, tagger.tag(dev_set)).f1 > 0.45
    assert formula in used and used <= {formula, "likelihood"}


def test_the_loss_that_training_reports_is_its_objectives_and_no_others(train, train_set):
    """With no noise and no steps, an epoch's loss is that of the saved model."""
    noise = ("dropout", "output_dropout", "character_dropout", "word_dropout", "rare_dropout")
    noise += ("affix_dropout", "lower_case", "upper_case")
    still = dict.fromkeys((*noise, "risk_warmup"), 0) | {"learning_rate": 1e-9}
    sentences, reported = train_set[:40], {}
    for name in "likelihood", *FORMULAS:
        settings = still | {
            "objective": name.replace("_", "-"),
            "temperature": 1,
            "precision": "float32",
        }
        bundle = train(sentences, epochs=1, settings=settings).model
        reported[name] = bundle.training.epochs[0].loss

    backend, tagset = open_backend(bundle), bundle.layers[0].tagset.for_training()
    (scores,), lengths = backend.scores(sentences, 1)
    found = padded_chain(
        scores, lengths.cumsum() - lengths, lengths, backend.layers[0].heads[0].edges
    )
    *potentials, mask = map(
        torch.tensor, (found.emissions, found.transitions, found.start, found.end, found.mask)
    )
    paths = np.concatenate([gold_path(sentence, tagset) for sentence in sentences])
    chain, gold = Chain(*potentials, mask=mask), torch.from_numpy(pad(paths, lengths))
    cost, likelihood = Costs(tagset.tags).tokens(gold), objectives.likelihood(chain, gold)
    losses = {
        "likelihood": likelihood,
        "max_margin": objectives.max_margin(chain, gold, cost=cost),
        "softmax_margin": objectives.softmax_margin(chain, gold, cost=cost),
        "risk": objectives.risk(chain, gold, cost=cost) + 0.1 * likelihood,
        "raml": objectives.raml(chain, gold, cost=cost, temperature=1),
    }
    expected = {name: loss.sum().item() / len(paths) for name, loss in losses.items()}
    assert reported == pytest.approx(expected, rel=1e-4)
    assert np.diff(sorted(expected.values())).min() > 1e-3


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
        "chaintag.training.pytorch.trainer.NetworkTrainer.dev_scores", lambda *_: {"": next(scores)}
    )
    assert train(epochs=5, settings={"objective": "risk"}).model.training.best == 4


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
