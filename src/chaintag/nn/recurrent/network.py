"""The whole recurrent network, as it is trained."""

from typing import assert_never

import torch
from torch import Tensor, nn

from chaintag.bundle import Settings
from chaintag.crf.objectives import TagDistribution
from chaintag.data import TagSet
from chaintag.nn.dropout import Dropout
from chaintag.nn.recurrent.embedder import Embedder
from chaintag.nn.recurrent.encoder import Encoder
from chaintag.runtime.head import Head
from chaintag.runtime.recurrent.batch import Batch
from chaintag.runtime.recurrent.lexicon import Lexicon


class RecurrentNetwork(nn.Module):
    """An embedder, a bidirectional encoder and a head."""

    def __init__(self, settings: Settings, lexicon: Lexicon, tagset: TagSet, head: Head) -> None:
        super().__init__()
        self.settings, self._starts_at_zero = settings.recurrent, head.starts_at_zero
        bfloat16 = settings.optimiser.bfloat16
        self.embedder = Embedder(self.settings, lexicon, bfloat16=bfloat16)
        self.input_dropout = Dropout(self.settings.dropout)
        self.encoder = Encoder(self.settings, self.embedder.width, bfloat16=bfloat16)
        self.output_dropout = Dropout(settings.head.output_dropout)
        self.head = head.build(settings, tagset, self.encoder.width)

    @torch.no_grad()
    def initialise(self, lexicon: Lexicon, word_counts: Tensor) -> None:
        """Sets the weights that training starts from."""
        self.embedder.initialise(lexicon, word_counts)
        match self.settings.initialisation:
            case "glorot":
                for module in self.modules():
                    if isinstance(module, nn.Linear | nn.RNNBase):
                        _glorot(module)
            case "default":
                for name in self._starts_at_zero:
                    self.head.get_parameter(name).zero_()
            case other:
                assert_never(other)

    def forward(self, batch: Batch) -> TagDistribution:
        inputs = self.input_dropout(self.embedder(batch))
        states = self.output_dropout(self.encoder(inputs, torch.from_numpy(batch.lengths)))
        mask = torch.from_numpy(batch.mask).to(inputs.device)
        distribution: TagDistribution = self.head(states, mask)
        return distribution


def _glorot(module: nn.Module) -> None:
    """Glorot's initialisation, gate by gate. Biases are 0, but 1 for the forget gate."""
    gates = 4 if isinstance(module, nn.LSTM) else 1
    for name, parameter in module.named_parameters():
        if name.startswith("weight"):
            for gate in parameter.chunk(gates):
                nn.init.xavier_uniform_(gate)
        else:
            parameter.zero_()
            if gates == 4 and name.startswith("bias_ih"):
                parameter.chunk(4)[1].fill_(1)
