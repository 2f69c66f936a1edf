"""A model with its optimiser and running average: what a step changes and a checkpoint holds."""

import copy

import torch
from torch import Tensor

from chaintag.bundle import Settings
from chaintag.nn.model import Model
from chaintag.training.checkpoint import section

_WARM_UP = 0.02  # of all steps


class Learner:
    def __init__(self, model: Model, settings: Settings, steps_per_epoch: int) -> None:
        self.model = model
        self.settings = settings
        self.parameters: list[Tensor] = list(model.parameters())
        self.averaged = copy.deepcopy(model) if settings.average else model
        self.averaged.encoder.network.flatten_parameters()  # cuDNN wants a copy's weights together
        self.averages: list[Tensor] = list(self.averaged.parameters())
        self.total_steps = steps_per_epoch * settings.epochs
        self.optimizer: torch.optim.Optimizer
        if settings.optimizer == "adamw":
            self.optimizer = torch.optim.AdamW(
                self.parameters, weight_decay=settings.weight_decay, fused=True
            )
        else:
            self.optimizer = torch.optim.SGD(
                self.parameters, momentum=0.9, weight_decay=settings.weight_decay, fused=True
            )

    def rate(self, progress: float) -> float:
        """`progress` is the share of training that is done."""
        if self.settings.schedule == "inverse":
            epoch = int(progress * self.settings.epochs)
            return self.settings.learning_rate / (1 + 0.05 * epoch)
        return self.settings.learning_rate * min(progress / _WARM_UP, 1 - progress)

    def step(self, loss: Tensor, progress: float) -> None:
        self.optimizer.zero_grad()
        loss.backward()
        if self.settings.clip:
            self._clip([p.grad for p in self.parameters if p.grad is not None])
        self.optimizer.param_groups[0]["lr"] = self.rate(progress)
        self.optimizer.step()
        if self.settings.average:
            # The average spans that share of all steps, or less while training is young.
            span = self.total_steps * min(self.settings.average, progress / 4)
            with torch.no_grad():
                torch._foreach_lerp_(self.averages, self.parameters, 1 / max(span, 1))

    def _clip(self, gradients: list[Tensor]) -> None:
        """As `clip_grad_norm_`, which on a CPU takes three times as long."""
        norm = torch.stack([g.flatten() @ g.flatten() for g in gradients]).sum().sqrt()
        # Elsewhere, to look at the norm would be to wait for the device.
        if not norm.is_cpu or norm > self.settings.clip:
            torch._foreach_mul_(gradients, (self.settings.clip / norm).clamp(max=1))

    def state(self) -> dict[str, Tensor]:
        tensors = {f"model/{name}": x for name, x in self.model.state_dict().items()}
        if self.settings.average:
            tensors |= {f"averaged/{name}": x for name, x in self.averaged.state_dict().items()}
        for number, state in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{number}/{name}": x for name, x in state.items()}
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.model.load_state_dict(section(tensors, "model"))
        if self.settings.average:
            self.averaged.load_state_dict(section(tensors, "averaged"))
        states = {n: section(tensors, f"optimizer/{n}") for n in range(len(self.parameters))}
        state = {number: state for number, state in states.items() if state}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})
