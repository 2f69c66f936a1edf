"""A network's optimiser: what a step changes, and what a checkpoint holds."""

import copy
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn

from chaintag.model import Settings
from chaintag.training.loop.checkpoint import with_prefix
from chaintag.training.loop.schedule import Schedule

_ALGORITHMS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adamw": torch.optim.AdamW,
    "sgd": partial(torch.optim.SGD, momentum=0.9),
}


class Optimiser:
    """Updates a network and the running average of its weights."""

    def __init__(
        self,
        model: nn.Module,
        settings: Settings,
        schedule: Schedule,
        pretrained: Sequence[nn.Parameter] = (),
    ) -> None:
        """`pretrained` are the model's first parameters, which have a rate of their own."""
        self.model, self.settings, self.schedule = model, settings.optimiser, schedule
        self.parameters = _tuned(model)
        self.averaged = copy.deepcopy(model) if self.settings.average else model
        for module in self.averaged.modules():
            if isinstance(module, nn.RNNBase):
                module.flatten_parameters()  # cuDNN wants a copy's weights together
        self.averages = _tuned(self.averaged)
        count = sum(parameter.requires_grad for parameter in pretrained)
        groups = [
            {"params": self.parameters[:count], "peak": settings.transformer.encoder_learning_rate},
            {"params": self.parameters[count:], "peak": self.settings.learning_rate},
        ]
        if settings.recurrent.subwords:
            rate = self.settings.learning_rate * settings.recurrent.subword_rate
            groups[0] |= {"peak": rate, "weight_decay": 0}
        self.algorithm = _ALGORITHMS[self.settings.optimizer](
            groups, weight_decay=self.settings.weight_decay, fused=True
        )

    def step(self, progress: float) -> None:
        """Takes a step along the gradients, and clears them."""
        if self.settings.clip:
            self._clip([p.grad for p in self.parameters if p.grad is not None])
        for group in self.algorithm.param_groups:
            group["lr"] = group["peak"] * self.schedule.rate(progress)
        self.algorithm.step()
        self.algorithm.zero_grad()
        if self.settings.average:
            with torch.no_grad():
                torch._foreach_lerp_(
                    self.averages, self.parameters, self.schedule.averaging(progress)
                )

    def _clip(self, gradients: list[Tensor]) -> None:
        """As `clip_grad_norm_`, which on a CPU takes three times as long."""
        norm = torch.stack([g.flatten() @ g.flatten() for g in gradients]).sum().sqrt()
        # On a GPU, testing the norm would force a synchronisation, so always scale.
        if not norm.is_cpu or norm > self.settings.clip:
            torch._foreach_mul_(gradients, (self.settings.clip / norm).clamp(max=1))

    def state(self) -> dict[str, Tensor]:
        tensors = {f"model/{name}": x for name, x in self.model.state_dict().items()}
        if self.settings.average:
            tensors |= {f"averaged/{name}": x for name, x in self.averaged.state_dict().items()}
        for number, state in self.algorithm.state_dict()["state"].items():
            tensors |= {f"optimizer/{number}/{name}": x for name, x in state.items()}
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.model.load_state_dict(with_prefix(tensors, "model"))
        if self.settings.average:
            self.averaged.load_state_dict(with_prefix(tensors, "averaged"))
        states = {n: with_prefix(tensors, f"optimizer/{n}") for n in range(len(self.parameters))}
        state = {number: state for number, state in states.items() if state}
        self.algorithm.load_state_dict(self.algorithm.state_dict() | {"state": state})


def _tuned(module: nn.Module) -> list[Tensor]:
    return [parameter for parameter in module.parameters() if parameter.requires_grad]
