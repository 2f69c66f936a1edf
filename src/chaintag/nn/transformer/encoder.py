"""A pretrained transformer as an encoder of subwords."""

import json
import re
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.model import Model
from chaintag.model.folder import ENCODER_CONFIG
from chaintag.model.hub import OWN_KERNELS
from chaintag.model.manifest import damaged
from chaintag.model.weights import Weights
from chaintag.nn.device import PlacedModule, run_on_arrays
from chaintag.nn.transformer.hub import quietly

_LAYER = re.compile(r"\.(\d+)\.")


class SubwordEncoder(nn.Module):
    """A Hugging Face encoder as a function of tensors [windows, subwords]."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network
        self.width: int = network.config.hidden_size

    def forward(self, subwords: Tensor, mask: Tensor | None = None) -> Tensor:
        states: Tensor = self.network(input_ids=subwords, attention_mask=mask).last_hidden_state
        return states

    def encode(self, subwords: Ints, threads: int) -> Float32Array:
        return run_on_arrays(self, subwords, threads)

    def freeze(self, layers: int) -> None:
        """Freezes the lowest layers, and always the table of subwords.

        Tuning that table would move the subwords of the training set away from all the others.
        """
        self.network.get_input_embeddings().requires_grad_(False)
        for name, parameter in self.network.named_parameters():
            place = _LAYER.search(name)
            if int(place[1]) < layers if place else layers and "embed" in name:
                parameter.requires_grad_(False)

    def freeze_idle(self) -> None:
        """Freezes what the states never depend on, whose gradient DDP would wait for."""
        tuned = [parameter for parameter in self.eval().parameters() if parameter.requires_grad]
        states = self(torch.arange(5, 13)[None]).sum()
        found: Sequence[Tensor | None] = [None] * len(tuned)
        if states.requires_grad:
            found = torch.autograd.grad(states, tuned, allow_unused=True)
        for parameter, gradient in zip(tuned, found, strict=True):
            parameter.requires_grad_(gradient is not None)


class TaggingEncoder:
    """A stored model's encoder, on the GPU if there is one."""

    def __init__(self, model: Model, weights: Weights) -> None:
        encoder = load_encoder(model, weights)
        self.width, self._run = encoder.width, PlacedModule(encoder)

    def encode(self, subwords: Ints, threads: int) -> Float32Array:
        return self._run(subwords, threads)


def load_encoder(model: Model, weights: Weights) -> SubwordEncoder:
    """A stored model's encoder, frozen and on the CPU."""
    arrays = weights.take_all("encoder.network.")
    with quietly() as transformers, torch.random.fork_rng(devices=[]):
        config = transformers.AutoConfig.for_model(**json.loads(model.files[ENCODER_CONFIG]))
        kind = transformers.MODEL_MAPPING[type(config)]
        if isinstance(kind, tuple):
            named = (cls for cls in kind if cls.__name__ in (config.architectures or ()))
            kind = next(named, kind[0])
        network, report = kind.from_pretrained(
            None,
            config=config,
            state_dict={name: torch.tensor(array) for name, array in arrays.items()},
            output_loading_info=True,
            ignore_mismatched_sizes=True,  # they are reported below
            **OWN_KERNELS,
        )
    for name, *_ in report["mismatched_keys"]:
        raise damaged(model.name, f"encoder.network.{name} has the wrong shape")
    for name, tensor in network.state_dict().items():
        if name in arrays and tensor.is_floating_point() != (arrays[name].dtype.kind == "f"):
            raise damaged(model.name, f"encoder.network.{name} holds {arrays[name].dtype}")
    missing = [name for name in report["missing_keys"] if "pooler" not in name]
    for name in sorted([*missing, *report["unexpected_keys"]]):
        raise ChaintagError(
            f"the weights of the model {model.name} do not fit its encoder, at {name}. It is "
            "damaged, or this version of transformers cannot open it."
        )
    return SubwordEncoder(network).eval().requires_grad_(False)
