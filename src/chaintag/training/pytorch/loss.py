"""A network's loss in PyTorch, and the refusal of settings that cannot go together."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from chaintag.crf import Chain, objectives
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Floats, Ints
from chaintag.layers.heads import HEADS
from chaintag.layers.layout import kind_of
from chaintag.layers.ragged import mask_of
from chaintag.model import Layer, Settings
from chaintag.model.settings.values import check_choice
from chaintag.nn.heads import LayersHead
from chaintag.training.job import UserCost
from chaintag.training.plan import Plan
from chaintag.training.pytorch.objectives import OBJECTIVES, TrainingCosts
from chaintag.training.targets import Targets, TokenTargets
from chaintag.training.targets.chain import LevelBatch, LevelTargets


class NetworkLoss:
    """The sum of the layers' losses, on the network's device. Chains have the plan's objective."""

    def __init__(self, plan: Plan, device: torch.device) -> None:
        self._settings, self._device = plan.settings.objective, device
        self._objective = OBJECTIVES[self._settings.name]
        is_exact = HEADS[plan.settings.head.name].is_exact
        self._numbers = {layer.name: number for number, layer in enumerate(plan.layers)}
        chains = [layer for layer in plan.layers if kind_of(layer).is_chain]
        self._costs = {
            layer.name: TrainingCosts(self._settings, layer.tagset, plan.job.cost, chain=is_exact)
            for layer in chains
        }
        are_paths = all(plan.labels[x.name].are_whole and not plan.teacher_of(x) for x in chains)
        if not (are_paths or (is_exact and self._objective.sums_over_paths)):
            what = "a teacher needs" if plan.teacher else "unknown tags and unmarked types need"
            raise ChaintagError(
                f"{what} a sum over paths: the objective likelihood, and any head but history"
            )

    def is_warming_up(self, progress: float) -> bool:
        """Whether likelihood still stands in for the objective, at this share of the training."""
        return self._objective.warms_up and progress < self._settings.risk_warmup

    def of_batch(
        self,
        head: LayersHead,
        scores: Tensor,
        targets: Targets,
        rows: Ints,
        progress: float,
        weight: float,
    ) -> Tensor:
        """The loss of these sentences' scores [batch, time, outputs], times `weight`."""
        firsts, scores = np.arange(len(rows)) * scores.shape[1], scores.flatten(0, 1)
        losses = [
            self._of_level(head, level, batch, scores[:, level.columns], progress, weight)
            for level in targets.levels
            if (batch := level.batch(rows, firsts))
        ]
        if len(losses) < len(targets.levels) or targets.others:
            # Several processes, and a checkpoint, need a gradient for every weight at each step.
            losses += [0 * each.sum() for each in (scores, *head.layers.parameters())]
        for layer in targets.others:
            losses += self._of_tokens(head, layer, scores[:, layer.layout.rows], rows, firsts)
        loss = weight * torch.stack(losses).sum()
        targets.add_loss(loss.detach())
        return loss

    def _of_level(
        self,
        head: LayersHead,
        level: LevelTargets,
        batch: LevelBatch,
        scores: Tensor,
        progress: float,
        weight: float,
    ) -> Tensor:
        name, places = level.layout.layer.name, self._tensor(batch.places)
        chain = head.distribution(
            self._numbers[name],
            level.number,
            scores.index_select(0, places.flatten()).unflatten(0, places.shape),
            self._tensor(mask_of(batch.lengths)),
            None if batch.parents is None else self._tensor(batch.parents),
        )

        @torch.no_grad()
        def marginals() -> Floats:
            return cast(Chain, chain).marginals().numpy(force=True)

        gold, fits, teacher = level.target(batch, marginals, weight)
        if fits is None and self.is_warming_up(progress):
            return objectives.likelihood(chain, self._tensor(gold)).sum()
        if fits is None:
            return self._objective.loss(chain, self._tensor(gold), self._costs[name]).sum()
        assert isinstance(chain, Chain)
        if teacher is None:
            return (chain.log_partition() - chain.shifted(self._tensor(fits)).log_partition()).sum()
        arrays = teacher.emissions + fits, teacher.transitions, teacher.start, teacher.end
        tags, moves, start, end = map(self._tensor, arrays)
        return Chain(tags, moves, start, end, mask=chain.mask).cross_entropy(chain).sum()

    def _of_tokens(
        self, head: LayersHead, layer: TokenTargets, scores: Tensor, rows: Ints, firsts: Ints
    ) -> list[Tensor]:
        """The terms of the loss of a layer that is no chain."""
        numbers, places = layer.batch(rows, firsts)
        if not len(numbers):
            return []
        weights = dict(head.layers[self._numbers[layer.layout.layer.name]].named_parameters())
        # From PyTorch's generator, which each epoch seeds.
        random = np.random.default_rng(int(torch.randint(2**62, (), device="cpu")))
        own = scores.index_select(0, self._tensor(places))
        terms = [layer.learner.tensor_loss(own, numbers, weights, random)]
        if soft := layer.softening(rows, firsts):
            pairs = [(scores[self._tensor(soft.places)], soft.of_scores)]
            pairs += [(weights[name], slope) for name, slope in soft.of_weights.items()]
            terms += [-(values * self._tensor(slope)).sum() for values, slope in pairs]
        return terms

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self._device)


def check_objective(settings: Settings, layers: Sequence[Layer], cost: UserCost | None) -> None:
    """Refuses an objective or costs that the head or the layers cannot follow."""
    chosen, name = settings.objective, settings.objective.name
    check_choice("objective", name, OBJECTIVES)
    objective, adds_up = OBJECTIVES[name], cost is None and chosen.cost == "hamming"
    tagsets = [layer.tagset for layer in layers if kind_of(layer).is_chain]
    if not tagsets and (name, settings.head.name) != ("likelihood", "crf"):
        raise ChaintagError(
            "heads and objectives are for layers of tags or entities, and this training has none"
        )
    labels = sorted({label for tagset in tagsets for label in tagset.labels})
    if unknown := sorted(chosen.type_costs.keys() - labels):
        raise ChaintagError(
            f"type_costs: there is a cost for {unknown[0]!r}, but the types are: "
            + ", ".join(labels)
        )
    is_weighed = (chosen.miss_cost, chosen.false_alarm_cost, chosen.type_costs) != (1, 1, {})
    if not objective.takes_costs and (is_weighed or not adds_up):
        raise ChaintagError(
            f"the objective {name} takes no costs. Set objective=softmax-margin, risk or raml."
        )
    if objective.needs_chain and not HEADS[settings.head.name].is_exact:
        raise ChaintagError(
            f"the objective {name} cannot train the {settings.head.name} head: it needs the "
            "scores of all paths, and that head has no such lattice. "
            "Use likelihood, risk or raml, or another head."
        )
    if objective.needs_chain and not adds_up:
        raise ChaintagError(
            f"the objective {name} needs a cost that adds over positions, and this one is "
            "of whole sequences. Use cost=hamming, or the objective risk or raml."
        )
    if chosen.cost == "f1" and not any(tagset.marks_spans for tagset in tagsets):
        raise ChaintagError("cost=f1 is about spans, and these tags mark none. Use cost=hamming.")
