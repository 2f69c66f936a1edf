"""A pretrained transformer under the layers' head."""

from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn

from chaintag.errors import ChaintagError
from chaintag.layers.ragged import mask_of, pad
from chaintag.model import Layer, Settings
from chaintag.nn.dropout import ByteDropoutMode, Dropout
from chaintag.nn.heads import LayersHead
from chaintag.nn.transformer.encoder import SubwordEncoder
from chaintag.runtime.transformer.backend import BATCH_SUBWORDS
from chaintag.runtime.transformer.windows import Windows


class TransformerNetwork(nn.Module):
    """A pretrained encoder and a head, which reads the state of each word's first subword."""

    def __init__(
        self, settings: Settings, encoder: SubwordEncoder, layers: Sequence[Layer]
    ) -> None:
        super().__init__()
        self.settings, self.encoder = settings.transformer, encoder
        self.precision = settings.optimiser.precision
        encoder.freeze(self.settings.frozen_layers)
        if not self.settings.tune_encoder:
            encoder.requires_grad_(False)
        encoder.freeze_idle()
        if self.settings.tune_encoder and not any(x.requires_grad for x in encoder.parameters()):
            raise ChaintagError(
                f"frozen_layers={self.settings.frozen_layers} leaves nothing of this encoder to "
                "tune. Lower it, or pass --set tune_encoder=false."
            )
        self.output_dropout = Dropout(settings.head.output_dropout)
        self.head = LayersHead(layers, encoder.width, bfloat16=settings.optimiser.bfloat16)

    def forward(self, batch: Windows) -> Tensor:
        """The layers' scores [batch, time, outputs]."""
        device = next(self.head.parameters()).device
        sizes = batch.subwords.lengths
        live = mask_of(sizes)
        subwords = torch.from_numpy(pad(batch.subwords.values, sizes)).to(device)
        self.encoder.train(self.training and self.settings.tune_encoder)
        with (
            torch.autocast(device.type, torch.bfloat16, self._is_mixed(device)),
            ByteDropoutMode() if device.type == "cpu" else nullcontext(),
        ):
            # A dev document may be of any length, and needs no gradient to hold it together.
            size = len(sizes) if self.training else max(BATCH_SUBWORDS // live.shape[1], 1)
            marks = torch.from_numpy(live).to(device).long()
            states = torch.cat(list(map(self.encoder, subwords.split(size), marks.split(size))))
        places = torch.from_numpy(pad(np.flatnonzero(live)[batch.firsts], batch.lengths))
        words = self.output_dropout(states.flatten(0, 1)[places.to(device)].float())
        scores: Tensor = self.head(words)
        return scores

    def _is_mixed(self, device: torch.device) -> bool:
        if self.precision != "auto":
            return self.precision == "bfloat16"
        if device.type == "cuda":
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
        return bool(device.type == "cpu" and torch.cpu._is_avx512_bf16_supported())
