import copy
import math
import pickle

import pytest
import torch
import torchcrf

from chaintag.crf import CRF, Chain
from chaintag.data.tagset import TagSet

NAMES = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]


def zero_crf():
    crf = CRF(2, batch_first=True)
    for parameter in crf.parameters():
        torch.nn.init.zeros_(parameter)
    return crf


def batch(batch_first, time=7, size=10):
    torch.manual_seed(0)
    lengths = torch.randint(1, time + 1, (size, 1))
    arrays = (
        torch.randn(size, time, 5),
        torch.randint(5, (size, time)),
        torch.arange(time) < lengths,
    )
    return arrays if batch_first else [x.transpose(0, 1).contiguous() for x in arrays]


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("reduction", ["none", "sum", "mean", "token_mean"])
def test_it_agrees_with_pytorch_crf(backend, batch_first, reduction):
    emissions, tags, mask = batch(batch_first)
    ours, theirs = CRF(5, batch_first), torchcrf.CRF(5, batch_first)
    ours.load_state_dict(theirs.state_dict())
    theirs.load_state_dict(ours.state_dict())
    for own_mask in (mask, None):
        results = []
        for crf in (ours, theirs):
            value = crf(emissions.requires_grad_(), tags, own_mask, reduction)
            results.append(
                [value, *torch.autograd.grad(value.sum(), [emissions, *crf.parameters()])]
            )
        torch.testing.assert_close(*results, atol=1e-4, rtol=1e-5)
        assert ours.decode(emissions, own_mask) == theirs.decode(emissions, own_mask)


def test_a_seed_gives_the_parameters_that_it_gives_pytorch_crf():
    states = []
    for kind in (CRF, torchcrf.CRF):
        torch.manual_seed(1)
        states.append(kind(4).state_dict())
    assert list(states[0]) == list(states[1]) == list(CRF.from_tags(NAMES).state_dict())
    torch.testing.assert_close(*states)
    assert repr(CRF(4)) == repr(torchcrf.CRF(4))


@pytest.mark.usefixtures("backend")
class TestWhatOtherLibrariesGetWrong:
    def test_the_neighbours_of_a_masked_position_join(self):
        crf = zero_crf()
        crf.transitions.data[1, 0] = 5
        emissions = torch.tensor([[[9.0, 0], [0, 0], [0, 0]]])
        value = crf(emissions, torch.tensor([[0, 1, 0]]), torch.tensor([[1, 0, 1]]))
        assert value.item() == pytest.approx(-0.7023, abs=1e-4)

    def test_decoding_skips_holes(self):
        emissions = torch.tensor([[[9.0, 0], [0, 0], [0, 0], [0, 9], [9, 0]]])
        assert zero_crf().decode(emissions, torch.tensor([[1, 0, 0, 1, 1]])) == [[0, 1, 0]]

    def test_minus_100_skips_a_position(self):
        arguments = torch.zeros(1, 3, 2), torch.tensor([[0, 1, -100]])
        assert zero_crf()(*arguments).item() == pytest.approx(-2 * math.log(2))
        assert zero_crf()(*arguments, reduction="token_mean").item() == pytest.approx(-math.log(2))

    @pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
    def test_half_precision_is_computed_and_returned_in_float32(self, dtype):
        emissions = torch.tensor([5.0, 0], dtype=dtype).repeat(1, 300, 1).requires_grad_()
        with torch.autocast("cpu", dtype):
            value = zero_crf().to(dtype)(emissions, torch.zeros(1, 300, dtype=torch.long))
        value.backward()
        assert value.dtype == torch.float32 and emissions.grad.dtype == dtype
        assert value.item() == pytest.approx(-2.015, abs=1e-3)

    @pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int64, torch.float32])
    def test_any_mask_works(self, dtype):
        mask = torch.tensor([[0, 1, 1], [0, 0, 0], [1, 0, 0]], dtype=dtype)
        emissions, tags = torch.zeros(3, 3, 2), torch.ones(3, 3, dtype=torch.int32)
        values = zero_crf()(emissions, tags, mask, "none")
        assert values.tolist() == pytest.approx([-2 * math.log(2), 0, -math.log(2)])
        assert zero_crf().decode(emissions, mask) == [[0, 0], [], [0]]

    def test_a_batch_of_no_positions_has_likelihood_zero(self):
        emissions, tags = torch.zeros(2, 0, 2), torch.zeros(2, 0, dtype=torch.long)
        assert zero_crf()(emissions, tags, reduction="token_mean").item() == 0
        assert zero_crf().decode(emissions) == [[], []]

    @pytest.mark.parametrize(
        ("tag", "cause"), [(5, "between 0 and 4"), (-1, "between"), (2, "forbidden")]
    )
    def test_a_bad_tag_is_named_by_sequence_and_position(self, tag, cause):
        tags = torch.zeros(4, 3, dtype=torch.long)
        tags[2, 1] = tag
        with pytest.raises(ValueError, match=f"sequence 1, position 2: tag {tag} .*{cause}"):
            CRF.from_tags(NAMES)(torch.zeros(4, 3, 5), tags)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda e, t: CRF(0), "number of tags"),
        (lambda e, t: CRF(4)(e, t), r"size 4, but has shape \[3, 2, 5\]"),
        (lambda e, t: CRF(5)(e[0], t), "3 dimensions"),
        (lambda e, t: CRF(5)(e, t.T), r"tags must have shape \[time, batch\] = \[3, 2\]"),
        (lambda e, t: CRF(5)(e, t, t[:2]), "mask must have shape"),
        (lambda e, t: CRF(5)(e, t.float()), "integers"),
        (lambda e, t: CRF(5)(e, t, reduction="max"), "invalid reduction"),
        (lambda e, t: CRF(5).decode(e - math.inf), "sequence 0: every path is forbidden"),
        (lambda e, t: CRF(5).decode(e + math.nan), "sequence 0: a score is NaN"),
        (lambda e, t: Chain(e, torch.zeros(3, 2, 5, 5)), r"\[3, 1, 5, 5\], but has"),
        (lambda e, t: Chain(e, torch.zeros(5, 5), lengths=torch.tensor([1, 3, 0])), "sequence 1"),
        (lambda e, t: Chain(e, torch.zeros(5, 5), lengths=t[:, 0], mask=t), "not both"),
        (lambda e, t: Chain(e, torch.zeros(5, 5)).run_log_prob(1, [0, 0]), "not within"),
        (lambda e, t: CRF(5).chain(e).entity_log_prob(0, 1, "ORG", names=NAMES), "LOC, PER"),
    ],
)
def test_bad_arguments_are_refused_with_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(torch.zeros(3, 2, 5), torch.zeros(3, 2, dtype=torch.long))


@pytest.mark.parametrize(
    "remake", [lambda crf: crf, copy.deepcopy, lambda crf: pickle.loads(pickle.dumps(crf))]
)
def test_a_crf_from_tag_names_decodes_only_legal_sequences(remake):
    emissions = batch(True, size=50)[0] * 5
    tagset = TagSet.from_names(NAMES)

    def legal(crf):
        return all(tagset.is_legal([NAMES[tag] for tag in path]) for path in crf.decode(emissions))

    assert legal(remake(CRF.from_tags(NAMES, batch_first=True)))
    assert not legal(CRF(5, batch_first=True))


@pytest.mark.parametrize("assign", [False, True])
def test_constraints_survive_creation_on_the_meta_device(assign):
    source = CRF.from_tags(NAMES)
    emissions = batch(False)[0] * 5
    with torch.device("meta"):
        crf = CRF.from_tags(NAMES)
        assert crf(torch.empty(7, 3, 5), torch.empty(7, 3, dtype=torch.long)).is_meta
    crf = crf if assign else crf.to_empty(device="cpu")
    crf.load_state_dict(source.state_dict(), assign=assign)
    assert crf.decode(emissions) == source.decode(emissions)


def test_weight_decay_leaves_a_constrained_crf_finite():
    crf = CRF.from_tags(NAMES)
    optimizer = torch.optim.SGD(crf.parameters(), lr=0.1, weight_decay=0.1)
    (-crf(torch.randn(4, 2, 5), torch.tensor([[1, 0], [2, 0], [0, 3], [0, 4]]))).backward()
    assert crf.transitions.grad[0, 2] == 0 and crf.transitions.grad[1, 2] != 0
    optimizer.step()
    assert all(parameter.isfinite().all() for parameter in crf.parameters())
