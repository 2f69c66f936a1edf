"""What every head's distribution must do."""

import itertools

import numpy as np
import pytest
import torch

from chaintag.data.tagset import TagSet
from chaintag.layers.chain import ChainLayer
from chaintag.layers.heads import HEADS
from chaintag.model import Layer
from chaintag.model.settings.sections import HeadSettings
from chaintag.nn.heads import LayersHead

TAGSET = TagSet(("O", "B-X"), "BIO").for_training()
PATHS = torch.tensor(list(itertools.product(range(5), repeat=3)))
LEGAL = torch.tensor([TAGSET.is_legal([TAGSET.tags[tag] for tag in path]) for path in PATHS])
MASK = torch.tensor([[True, True, True], [True, True, False]])


def random_head(name):
    torch.manual_seed(0)
    layer = Layer("", "tags", TagSet(("O", "B-X"), "BIO"), head=HeadSettings(name=name))
    head = LayersHead([layer], 6, bfloat16=False).eval()
    for parameter in head.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    return head, head(torch.randn(2, 3, 6))


@pytest.fixture(params=HEADS)
def distribute(request):
    head, scores = random_head(request.param)
    return lambda rows=slice(None), time=3: head.distribution(
        0, 0, scores[rows, :time], MASK[rows, :time]
    )


def test_all_the_mass_is_on_legal_sequences(distribute):
    chances = distribute(slice(1)).log_prob(PATHS[None])[0].exp()
    assert chances[LEGAL].sum().item() == pytest.approx(1, abs=1e-5)
    assert chances[~LEGAL].sum() == 0 and chances[LEGAL].min() > 0


def test_a_wide_search_finds_the_best_paths_in_order(distribute):
    distribution = distribute(slice(1))
    order = distribution.log_prob(PATHS[None])[0].argsort(descending=True)[: LEGAL.sum()]
    paths, scores = distribution.top_k(30)
    assert paths[0, : len(order)].tolist() == PATHS[order].tolist()
    assert scores[0, len(order) :].isneginf().all()


def test_samples_follow_the_probabilities(distribute):
    distribution = distribute(slice(1))
    shares = (distribution.sample(4000)[0, :, None] == PATHS).all(2).float().mean(0)
    assert (shares - distribution.log_prob(PATHS[None])[0].exp()).abs().max() < 0.03


def test_padding_never_changes_a_score(distribute):
    gold = torch.tensor([[0, 1, 3], [1, 3, 0]])
    padded, alone = distribute(), distribute(slice(1, 2), 2)
    torch.testing.assert_close(padded.log_prob(gold)[1:], alone.log_prob(gold[1:, :2]))
    assert padded.best()[0][1].tolist() == [*alone.best()[0][0].tolist(), -1]


def test_an_independent_head_trains_as_a_softmax_for_each_token():
    (head, scores), gold = random_head("independent"), torch.tensor([[0, 1, 3], [1, 3, 0]])
    expected = scores.log_softmax(2).gather(2, gold[..., None])[..., 0]
    found = head.train().distribution(0, 0, scores, MASK).log_prob(gold)
    torch.testing.assert_close(found, (expected * MASK).sum(1))


@pytest.mark.parametrize("name", HEADS)
@torch.no_grad()
def test_a_stored_head_ranks_all_the_paths_as_its_module_does(name):
    head, scores = random_head(name)
    (layout,) = head.layouts
    weights = {key: x.numpy() for key, x in head.layers[0].state_dict().items()}
    assert list(weights) == list(layout.axes)
    stored = ChainLayer(layout.layer, weights)
    ((_, posterior),) = stored.posteriors(scores[0].numpy(), np.array([3]))
    paths, found = posterior.top_k(int(LEGAL.sum()))
    expected = head.distribution(0, 0, scores[:1], MASK[:1]).log_prob(torch.tensor(paths))
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert np.exp(found).sum() == pytest.approx(1, abs=1e-5)
