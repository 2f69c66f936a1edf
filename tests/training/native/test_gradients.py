"""The native trainer against PyTorch, which is the reference."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from chaintag.crf import Chain
from chaintag.kernels import network as kernels
from chaintag.layers.decoding.posterior import ChainPosterior
from chaintag.training.job import Job
from chaintag.training.native.likelihood import negative_log_likelihood
from chaintag.training.native.trainer import NativeTrainer
from chaintag.training.planning import make_plan
from chaintag.training.pytorch.recurrent import RecurrentTrainer
from chaintag.training.reading import read_labelled_data
from chaintag.training.recipe import Recipe
from chaintag.training.targets.chain import Target

SIZES = {"hidden_size": 19, "character_filters": 11, "character_size": 5, "word_size": 6}
NOISES = ("word", "rare", "affix", "vector", "context", "character", "output")
NO_NOISE = {f"{name}_dropout": 0 for name in NOISES} | {
    "dropout": 0,
    "lower_case": 0,
    "upper_case": 0,
}
ARCHITECTURES = {
    "context": {"context_size": 21},
    "alone": {"context_size": 0, "suffixes": [1, 4]},
    "tuned": {"context_size": 10, "tune_vectors": True, "characters": "none"},
    "partial": {"context_size": 0, "unknown_o": True, "entity_ratio": 0.5},
    "rnn": {"context_size": 0, "encoder": "rnn", "shape_size": 0},
    "deep": {"context_size": 7, "depth": 3, "subword_size": 9},
    "by word": {"context_size": 0, "depth": 2, "subword_size": 20, "noise_by_word": True},
}
ROWS = np.arange(20)


@pytest.fixture(scope="module")
def plan_for(train_set, request, tmp_path_factory):
    vectors, random = tmp_path_factory.mktemp("vectors") / "vectors.txt", np.random.default_rng(0)
    words = sorted({token.lower() for s in train_set[:40:2] for token in s.tokens})
    lines = (f"{word} {' '.join(map(str, random.normal(size=7)))}\n" for word in words)
    vectors.write_text("".join(lines), encoding="utf-8")
    sentences = [replace(s, document=n // 8) for n, s in enumerate(train_set[:40])]

    def plan_for(settings, threads=1):
        if "subword_size" in settings:
            pytest.importorskip("transformers")  # which the emulated machines lack
            settings = settings | {"subwords": request.getfixturevalue("encoder")}
        recipe = Recipe.load(None, SIZES | {"precision": "float32"} | settings)
        job = Job(recipe=recipe, vectors=vectors, threads=threads, quiet=True)
        return make_plan(job, read_labelled_data(job, sentences, sentences[:5]))

    return plan_for


def loss_and_gradients(trainer, seed=0):
    """Of one batch, with this seed's dropout."""
    trainer._noise = np.random.default_rng(seed)
    for gradient in trainer.optimiser.gradients.values():
        gradient.fill(0)
    trainer.add_gradients(trainer.batches.batch(ROWS), trainer.targets, ROWS)
    tokens = trainer.plan.lengths.sum()
    loss = trainer.targets.end_epoch(trainer.gather) * tokens / trainer.loss_divisor
    return loss, {name: array.copy() for name, array in trainer.optimiser.gradients.items()}


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_the_loss_and_every_gradient_are_pytorchs(isa, plan_for, name):
    plan = plan_for(NO_NOISE | ARCHITECTURES[name])
    native, reference = NativeTrainer(plan), RecurrentTrainer(plan)
    reference.restore(native.state())
    network = reference.optimiser.model.train()
    network.encoder.forward = network.encoder.forward_in_pytorch
    scores = network(reference.batches.batch(ROWS))
    expected = reference.loss.of_batch(network.head, scores, reference.targets, ROWS, 0, 1)
    expected = expected / native.loss_divisor
    expected.backward()
    loss, gradients = loss_and_gradients(native)
    assert loss == pytest.approx(expected.item(), rel=1e-5)
    assert list(gradients) == [name for name, _ in network.named_parameters()]
    for name, parameter in network.named_parameters():
        assert parameter.grad.abs().max() > 0
        np.testing.assert_allclose(gradients[name], parameter.grad, 1e-4, 2e-5, err_msg=name)


@pytest.mark.native
@pytest.mark.parametrize("name", ["alone", "by word"])  # the context's ReLU has corners
def test_with_dropout_each_gradient_is_the_slope_of_the_loss(isa, plan_for, name):
    trainer = NativeTrainer(plan_for(ARCHITECTURES[name]))
    _, gradients = loss_and_gradients(trainer)
    for name, gradient in gradients.items():
        weights, norm = trainer.optimiser.weights[name], np.linalg.norm(gradient)
        kept, losses = weights.copy(), []
        for step in (0.01, -0.01):
            weights[...] = kept + step * gradient / norm
            losses.append(loss_and_gradients(trainer)[0])
        weights[...] = kept
        assert (losses[0] - losses[1]) / 0.02 == pytest.approx(norm, rel=0.01, abs=1e-3), name


@pytest.mark.native
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("name", ["context", "by word"])
def test_the_threads_change_no_bit_of_a_gradient(isa, plan_for, precision, name):
    settings = ARCHITECTURES[name] | {"precision": precision}
    one, *others = (loss_and_gradients(NativeTrainer(plan_for(settings, n))) for n in (1, 2, 5))
    for other in others:
        np.testing.assert_equal(other, one)


@pytest.mark.native
@pytest.mark.parametrize("rate", [0.15, 0.5])
def test_dropout_keeps_the_mean_and_drops_each_value_independently(isa, rate):
    masks = np.ones((2, 1000, 101), np.float32)
    for seed, mask in enumerate(masks):
        kernels.dropout(rate, 1000 * seed).apply(mask, 2)
    assert (masks == 0).mean() == pytest.approx(rate, abs=0.006)
    assert masks.mean() == pytest.approx(1, abs=0.01)
    first = masks[0]
    for a, b in [(first, masks[1]), (first[1:], first[:-1]), (first[:, 1:], first[:, :-1])]:
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.015


@pytest.mark.parametrize("teacher", [None, "shared", "pairwise"])
def test_the_loss_of_a_set_or_a_teacher_is_the_chains(teacher):
    random, mask = np.random.default_rng(0), np.arange(5) < np.array([[5], [1], [3]])

    def scores(moves):
        return [random.normal(size=s).astype(np.float32) for s in [(3, 5, 4), moves, (4,), (4,)]]

    ours, theirs = scores((4, 4)), scores((3, 4, 4, 4) if teacher == "pairwise" else (4, 4))
    ours[1][1, 2] = theirs[1][..., 1, 2] = -np.inf
    fits = np.where(random.random((3, 5, 4)) < [1, 0.6, 0.6, 0.6], 0, -np.inf).astype(np.float32)
    target = Target(None, fits, teacher and ChainPosterior(*theirs, mask))
    found = negative_log_likelihood(ChainPosterior(*ours, mask), target, 0.25)

    leaves = [torch.tensor(x, requires_grad=True) for x in ours]
    chain, allowed = Chain(*leaves, mask=torch.tensor(mask)), torch.tensor(fits)
    losses = chain.log_partition() - chain.shifted(allowed).log_partition()
    if teacher:
        taught = Chain(*map(torch.tensor, theirs), mask=chain.mask)
        losses = taught.shifted(allowed).cross_entropy(chain)
    (losses.sum() * 0.25).backward()
    assert found.total == pytest.approx(losses.sum().item(), rel=1e-5)
    for gradient, leaf in zip(found.gradients, leaves, strict=True):
        np.testing.assert_allclose(gradient, leaf.grad, atol=1e-6)
