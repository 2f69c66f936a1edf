"""Subclasses that were written for pytorch-crf, and call or override its private methods."""

import pytest
import torch
import torchcrf

from chaintag.crf import CRF

layouts = pytest.mark.parametrize("batch_first", [False, True])


def batch(batch_first):
    torch.manual_seed(0)
    mask = torch.arange(6)[:, None] < torch.tensor([6, 1, 4])
    arrays = torch.randn(6, 3, 5), torch.randint(5, (6, 3)), mask
    emissions, tags, mask = (x.transpose(0, 1) if batch_first else x for x in arrays)
    return emissions.requires_grad_(), tags, mask


def twins(batch_first, *mixins):
    """Ours and pytorch-crf's, with the same methods and weights."""
    ours, theirs = (
        type("Sub", (*mixins, kind), {})(5, batch_first) for kind in (CRF, torchcrf.CRF)
    )
    ours.load_state_dict(theirs.state_dict())
    return ours, theirs


class Score:
    def _compute_score(self, emissions, tags, mask):
        return super()._compute_score(emissions, tags, mask) + emissions[0, :, 0] * mask.sum(0)


class Normalizer:
    def _compute_normalizer(self, emissions, mask):
        return super()._compute_normalizer(2 * emissions, mask)


class Viterbi:
    def _viterbi_decode(self, emissions, mask):
        return super()._viterbi_decode(emissions + emissions[0], mask)


@layouts
def test_the_private_methods_give_what_pytorch_crfs_give(batch_first):
    emissions, tags, mask = batch(batch_first=False)
    results = []
    for crf in twins(batch_first):
        values = crf._compute_score(emissions, tags, mask), crf._compute_normalizer(emissions, mask)
        leaves = [emissions, *crf.parameters()]
        gradients = [torch.autograd.grad(value.sum(), leaves) for value in values]
        results.append([values, gradients, crf._viterbi_decode(emissions, mask)])
    torch.testing.assert_close(*results)


@layouts
@pytest.mark.parametrize("mixin", [Score, Normalizer, Viterbi])
@pytest.mark.parametrize("reduction", ["none", "sum", "mean", "token_mean"])
def test_an_override_has_the_effect_that_it_has_in_pytorch_crf(batch_first, mixin, reduction):
    emissions, tags, mask = batch(batch_first)
    for given in mask, None:
        results = []
        for crf in twins(batch_first, mixin):
            value = crf(emissions, tags, given, reduction)
            gradients = torch.autograd.grad(value.sum(), [emissions, *crf.parameters()])
            results.append([value, gradients, crf.decode(emissions, given)])
        torch.testing.assert_close(*results)


@layouts
def test_an_override_of_validate_sees_the_callers_arguments_once(batch_first):
    class Recording:
        def _validate(self, emissions, **others):
            self.seen.append({"emissions": emissions, **others})
            super()._validate(emissions, **others)

    emissions, tags, mask = batch(batch_first)
    ours, theirs = twins(batch_first, Recording, Score)
    for crf in ours, theirs:
        crf.seen = []
        crf(emissions, tags, mask), crf.decode(emissions)
    torch.testing.assert_close(ours.seen, theirs.seen)


@layouts
def test_validate_refuses_the_shapes_that_pytorch_crf_refuses(batch_first):
    emissions, tags, mask = batch(batch_first)
    faulty = (emissions[0],), (emissions[..., 1:],), (emissions, tags.T), (emissions, None, mask.T)
    for crf in twins(batch_first):
        crf._validate(emissions, tags, mask)
        for arguments in faulty:
            with pytest.raises(ValueError, match=r"dimension|shape"):
                crf._validate(*arguments)


def test_a_skipped_tag_is_refused_where_the_normalizer_would_count_it():
    emissions, tags, mask = batch(batch_first=True)
    crf, _ = twins(True, Normalizer)
    assert crf(emissions, tags.masked_fill(~mask, -100), mask) == crf(emissions, tags, mask)
    with pytest.raises(ValueError, match="sequence 1, position 1: tag -100 must be masked"):
        crf(emissions, tags.masked_fill(~mask, -100))


@layouts
@pytest.mark.parametrize("mixin", [Score, Normalizer])
def test_a_forbidden_gold_path_is_refused_under_an_override_too(batch_first, mixin):
    crf = type("Sub", (mixin, CRF), {}).from_tags(["O", "B-X", "I-X"], batch_first)
    tags = torch.tensor([[1, 2, 0], [0, 0, 2]])
    tags = tags if batch_first else tags.T
    with pytest.raises(ValueError, match="sequence 1, position 2: tag 2 is forbidden"):
        crf(torch.zeros(*tags.shape, 3), tags)
