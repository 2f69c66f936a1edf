"""A pretrained transformer under one of the heads."""

import json
import re
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from chaintag.bundle import Bundle, Settings
from chaintag.bundle.folder import ENCODER_CONFIG
from chaintag.crf import Chain
from chaintag.data import TagSet
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.nn.dropout import Dropout, OurDropout
from chaintag.nn.history import History
from chaintag.nn.recurrent.network import build_head
from chaintag.nn.transformer.hub import quietly
from chaintag.runtime.batch import mask_of, pad
from chaintag.runtime.transformer.backend import BATCH_SUBWORDS
from chaintag.runtime.transformer.windows import Windows

_LAYER = re.compile(r"\.(\d+)\.")


def run_on_arrays(module: nn.Module, subwords: Ints, threads: int) -> Float32Array:
    """For tagging, on the module's device."""
    device, before = next(module.parameters()).device, torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.no_grad():
            result: Tensor = module(torch.from_numpy(subwords).to(device))
    finally:
        torch.set_num_threads(before)
    return result.numpy(force=True)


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
        """The table of subwords is never tuned, so that the unseen ones stay in step."""
        self.network.get_input_embeddings().requires_grad_(False)
        for name, parameter in self.network.named_parameters():
            place = _LAYER.search(name)
            if int(place[1]) < layers if place else layers and "embed" in name:
                parameter.requires_grad_(False)

    def freeze_idle(self) -> None:
        """Freezes what the states never depend on, whose gradient a team would wait for."""
        tuned = [parameter for parameter in self.eval().parameters() if parameter.requires_grad]
        states = self(torch.arange(5, 13)[None]).sum()
        found: Sequence[Tensor | None] = [None] * len(tuned)
        if states.requires_grad:
            found = torch.autograd.grad(states, tuned, allow_unused=True)
        for parameter, gradient in zip(tuned, found, strict=True):
            parameter.requires_grad_(gradient is not None)


def load_encoder(bundle: Bundle) -> SubwordEncoder:
    prefix = "encoder.network."
    weights = {
        name.removeprefix(prefix): torch.tensor(array)
        for name, array in bundle.weights.items()
        if name.startswith(prefix)
    }
    with quietly() as transformers, torch.random.fork_rng(devices=[]):
        config = transformers.AutoConfig.for_model(**json.loads(bundle.files[ENCODER_CONFIG]))
        kind = transformers.MODEL_MAPPING[type(config)]
        if isinstance(kind, tuple):
            kind = next(
                (own for own in kind if own.__name__ in (config.architectures or ())), kind[0]
            )
        network, report = kind.from_pretrained(
            None, config=config, state_dict=weights, output_loading_info=True
        )
    if any("pooler" not in key for key in report["missing_keys"]):
        raise ChaintagError("this version of transformers cannot open the model's encoder")
    return SubwordEncoder(network).eval().requires_grad_(False)


class TransformerModel(nn.Module):
    def __init__(self, settings: Settings, encoder: SubwordEncoder, tagset: TagSet) -> None:
        super().__init__()
        self.settings, self.encoder = settings, encoder
        encoder.freeze(settings.frozen_layers)
        if not settings.tune_encoder:
            encoder.requires_grad_(False)
        encoder.freeze_idle()
        if settings.tune_encoder and not any(x.requires_grad for x in encoder.parameters()):
            raise ChaintagError(
                f"frozen_layers={settings.frozen_layers} leaves nothing of this encoder to tune. "
                "Lower it, or pass --set tune_encoder=false."
            )
        self.output_dropout = Dropout(settings.output_dropout)
        self.head = build_head(settings, tagset, encoder.width)

    def forward(self, batch: Windows) -> Chain | History:
        device = next(self.head.parameters()).device
        sizes = batch.subwords.lengths
        live, mask = mask_of(sizes), mask_of(batch.lengths)
        subwords = torch.from_numpy(pad(batch.subwords.values, sizes)).to(device)
        self.encoder.train(self.training and self.settings.tune_encoder)
        with (
            torch.autocast(device.type, torch.bfloat16, self._is_mixed(device)),
            OurDropout() if device.type == "cpu" else nullcontext(),
        ):
            # A dev document may be of any length, and needs no gradient to hold it together.
            size = len(sizes) if self.training else max(BATCH_SUBWORDS // live.shape[1], 1)
            marks = torch.from_numpy(live).to(device).long()
            states = torch.cat(list(map(self.encoder, subwords.split(size), marks.split(size))))
        places = torch.from_numpy(pad(np.flatnonzero(live)[batch.firsts], batch.lengths))
        words = self.output_dropout(states.flatten(0, 1)[places.to(device)].float())
        distribution: Chain | History = self.head(words, torch.from_numpy(mask).to(device))
        return distribution

    def _is_mixed(self, device: torch.device) -> bool:
        if self.settings.precision != "auto":
            return self.settings.precision == "bfloat16"
        if device.type == "cuda":
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
        return bool(device.type == "cpu" and torch.cpu._is_avx512_bf16_supported())
