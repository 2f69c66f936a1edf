"""A whole tagger: embedder, encoder and head."""

import torch
from torch import Tensor, nn

from chaintag.bundle import Settings
from chaintag.crf import Chain
from chaintag.data import TagSet
from chaintag.nn.dropout import Dropout
from chaintag.nn.heads import CRFHead, IndependentHead, PairCRFHead
from chaintag.nn.history import History, HistoryHead
from chaintag.nn.recurrent.embedder import Embedder
from chaintag.nn.recurrent.encoder import Encoder
from chaintag.runtime.batch import Batch
from chaintag.runtime.recurrent.lexicon import Lexicon


def build_head(settings: Settings, tagset: TagSet, width: int) -> nn.Module:
    match settings.head:
        case "crf":
            return CRFHead(tagset, width, bfloat16=settings.bfloat16)
        case "pair-crf":
            return PairCRFHead(tagset, width, bfloat16=settings.bfloat16)
        case "independent":
            return IndependentHead(
                tagset, width, bfloat16=settings.bfloat16, constrain=settings.constrain
            )
        case "history":
            return HistoryHead(tagset, width, settings.history_size)


class Model(nn.Module):
    def __init__(self, settings: Settings, lexicon: Lexicon, tagset: TagSet) -> None:
        super().__init__()
        self.settings = settings
        self.embedder = Embedder(settings, lexicon)
        self.input_dropout = Dropout(settings.dropout)
        self.encoder = Encoder(settings, self.embedder.width)
        self.output_dropout = Dropout(settings.output_dropout)
        self.head = build_head(settings, tagset, self.encoder.width)

    @torch.no_grad()
    def initialise(self, lexicon: Lexicon, word_counts: Tensor) -> None:
        """Sets the weights that training starts from."""
        self.embedder.initialise(lexicon, word_counts)
        if self.settings.initialisation == "glorot":
            for module in self.modules():
                if isinstance(module, nn.Linear | nn.RNNBase):
                    _glorot(module)
        if isinstance(self.head, PairCRFHead) and self.settings.initialisation == "default":
            self.head.pairs.weight.zero_()

    def forward(self, batch: Batch) -> Chain | History:
        inputs = self.input_dropout(self.embedder(batch))
        states = self.output_dropout(self.encoder(inputs, torch.from_numpy(batch.lengths)))
        mask = torch.from_numpy(batch.mask).to(inputs.device)
        distribution: Chain | History = self.head(states, mask)
        return distribution


def _glorot(module: nn.Module) -> None:
    """Each gate is a matrix of its own. Biases are 0, but 1 for the forget gate."""
    gates = 4 if isinstance(module, nn.LSTM) else 1
    for name, parameter in module.named_parameters():
        if name.startswith("weight"):
            for gate in parameter.chunk(gates):
                nn.init.xavier_uniform_(gate)
        else:
            parameter.zero_()
            if gates == 4 and name.startswith("bias_ih"):
                parameter.chunk(4)[1].fill_(1)
