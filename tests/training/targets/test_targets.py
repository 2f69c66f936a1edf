"""Each kind of layer's loss, on labels and under a teacher, against enumeration."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from chaintag import Sentence
from chaintag.data.annotation import levels_of
from chaintag.data.tagset import TagSet
from chaintag.layers.kind import Step
from chaintag.layers.layout import kind_of, layouts_of
from chaintag.layers.ragged import mask_of
from chaintag.model import Calibration, Layer, Settings
from chaintag.nn.heads import LayersHead
from chaintag.runtime.batch import annotate
from chaintag.training.native.likelihood import gradient_of_scores
from chaintag.training.plan import Plan
from chaintag.training.pytorch.loss import NetworkLoss
from chaintag.training.supervision.training_data import TrainingData
from chaintag.training.targets import Targets
from tests.layers.nested_paths import LAYER, TAGSET, TRAINING, probabilities, random_model

LENGTHS, ROWS = np.array([4, 1, 3]), np.arange(3)
GOLD = [((0, 3, "A"), (1, 3, "B"), (1, 2, "A"), (3, 4, "B")), ((0, 1, "A"), (0, 1, "B")), ()]
WORDS = [("w",) * length for length in LENGTHS]


def plan_of(layer, annotated, teacher=None, scores=None):
    """`annotated` has each sentence's arguments, and `scores` are those of the `teacher`."""
    train = [Sentence(words, **own) for words, own in zip(WORDS, annotated, strict=True)]
    train = [
        s.annotated(dict(zip([layer.name], s.annotations.values(), strict=False))) for s in train
    ]
    teaching = teacher and SimpleNamespace(
        layers={layer.name: teacher},
        scores={layer.name: scores},
        answers=lambda name: annotate(teacher, scores, WORDS, teacher.layer.calibrations, 1),
    )
    parts = {"job": SimpleNamespace(cost=None), "tokenizer": None, "vectors": None}
    data = TrainingData((layer,), train, [{}] * 3)
    return Plan(data=data, as_written=train, settings=Settings(), teacher=teaching, **parts)


def nested(spans, length):
    tags = TAGSET.encode([*levels_of(spans), []][0], length)
    return {"tags": tuple(tags), "scheme": "BIO", "spans": spans}


def assert_is_the_loss(expected, plan, own, scores):
    """Natively and in PyTorch, the loss is `expected()`, and the gradients are its slopes."""
    (layout,), targets = layouts_of(plan.layers), Targets(plan)
    weights = {layout.prefix + name: array for name, array in own.items()}
    gradients = {name: np.zeros_like(array) for name, array in weights.items()}
    step = Step(weights, gradients, 1, None)
    gradients["scores"] = gradient_of_scores(targets, scores, ROWS, LENGTHS, step)
    assert targets.end_epoch(lambda x: [x]) * LENGTHS.sum() == pytest.approx(expected(), rel=1e-4)
    for name, array in {**weights, "scores": scores}.items():
        kept, norm, losses = array.copy(), np.linalg.norm(gradients[name]), []
        for size in (0.01, -0.01):
            array[...] = kept + size * gradients[name] / norm
            losses.append(expected())
        array[...] = kept
        assert (losses[0] - losses[1]) / 0.02 == pytest.approx(norm, rel=0.01), name

    head, mask = LayersHead(plan.layers, 1, bfloat16=False), torch.tensor(mask_of(LENGTHS))
    head.layers[0].load_state_dict({name: torch.tensor(array) for name, array in own.items()})
    leaves = dict(head.layers.named_parameters("head.layers"))
    leaves["scores"] = torch.tensor(scores, requires_grad=True)
    padded = torch.zeros(*mask.shape, scores.shape[1]).index_put((mask,), leaves["scores"])
    loss = NetworkLoss(plan, torch.device("cpu")).of_batch(head, padded, targets, ROWS, 0, 1)
    loss.backward()
    assert loss.item() == pytest.approx(expected(), rel=1e-4)
    for name, leaf in leaves.items():
        np.testing.assert_allclose(leaf.grad, gradients[name], atol=1e-4, err_msg=name)


def cross_entropy(weights, scores, spans, target):
    """Of all levels of a sentence, inside these spans, with `target(level, start, end, type)`."""
    levels, total = [[(0, len(scores), None)], *levels_of(spans), [], []], 0
    for level in range(LAYER.levels):
        for start, end, kind in levels[level]:
            ours = probabilities(weights, scores[start:end], level, kind)
            theirs = target(level, start, end, kind)
            total -= sum(chance * math.log(ours[path]) for path, chance in theirs.items())
    return total


def gold_paths(spans, length):
    def target(level, start, end, kind):
        tags = TRAINING.encode([*levels_of(spans), [], [], []][level], length)
        return {tuple(tags[start:end]): 1}

    return target


def split(scores):
    return np.split(scores, LENGTHS.cumsum()[:-1])


def test_a_nested_layers_loss_is_that_of_each_levels_gold_paths(isa):
    weights, scores = random_model(0)

    def expected():
        pairs = zip(split(scores), GOLD, strict=True)
        return sum(cross_entropy(weights, x, gold, gold_paths(gold, len(x))) for x, gold in pairs)

    assert_is_the_loss(expected, plan_of(LAYER, map(nested, GOLD, LENGTHS)), weights, scores)


@pytest.mark.parametrize("head", ["crf", "pair-crf"])
def test_a_nested_teacher_gives_its_distribution_inside_its_best_entities(head):
    """The second sentence has labels, which overrule the teacher."""
    theirs = replace(LAYER, head=replace(LAYER.head, name=head), calibrations=(Calibration(2),) * 3)
    (weights, scores), (their_weights, their_scores) = random_model(0), random_model(1, theirs)
    teacher = kind_of(theirs)(theirs, their_weights)
    plan = plan_of(LAYER, [{}, nested(GOLD[1], 1), {}], teacher, their_scores)
    best = [answer.all_spans() for answer in plan.teacher.answers("")]
    assert len(levels_of(best[0] + best[2])) > 1
    tempered = {name: array / 2 for name, array in their_weights.items()}

    def taught(row):
        own = split(their_scores)[row] / 2
        return lambda level, start, end, kind: probabilities(tempered, own[start:end], level, kind)

    def expected():
        targets = [(best[0], taught(0)), (GOLD[1], gold_paths(GOLD[1], 1)), (best[2], taught(2))]
        pairs = zip(split(scores), targets, strict=True)
        return sum(cross_entropy(weights, own, *target) for own, target in pairs)

    assert_is_the_loss(expected, plan, weights, scores)


def test_a_teacher_of_feature_sets_gives_its_distribution_to_a_student_with_more_tags():
    def layer_of(tags, parts, temperature):
        calibrations, lexicon = (Calibration(temperature),), {"parts": parts}
        return Layer("feats", "features", TagSet(tags, "plain"), None, calibrations, (), lexicon)

    def log_chances(layer, scores, bias):
        tags, parts = layer.tagset.tags, layer.lexicon["parts"]
        has = np.array([[part in (tag, *tag.split("|")) for part in parts] for tag in tags])
        totals = (scores.astype(float) @ has.T + bias) / layer.calibrations[0].temperature
        return totals - np.logaddexp.reduce(totals, 1, keepdims=True)

    theirs = layer_of(("A=1", "A=1|B=1", "B=1"), ["A=1", "B=1"], 2)
    ours = layer_of(("A=0", *theirs.tagset.tags), ["A=1", "B=1", "A=0", "A=1|B=1"], 1)
    draws = np.random.default_rng(0)
    scores, bias, their_scores, their_bias = (
        draws.normal(size=shape).astype(np.float32) for shape in [(8, 4), 4, (8, 2), 3]
    )
    teacher = kind_of(theirs)(theirs, {"bias": their_bias})
    targets = np.pad(np.exp(log_chances(theirs, their_scores, their_bias)), ((0, 0), (1, 0)))
    targets[4] = [1, 0, 0, 0]
    plan = plan_of(ours, [{}, {"tags": ("A=0",)}, {}], teacher, their_scores)

    def expected():
        return -(targets * log_chances(ours, scores, bias)).sum()

    assert_is_the_loss(expected, plan, {"bias": bias}, scores)
