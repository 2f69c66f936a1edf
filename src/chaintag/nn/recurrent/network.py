"""The whole recurrent network, as it is trained."""

from collections.abc import Sequence
from typing import assert_never

import numpy as np
import torch
from torch import Tensor, nn

from chaintag.kernels.chain import Ints
from chaintag.layers.ragged import pad
from chaintag.model import Layer, Settings
from chaintag.nn.dropout import Dropout
from chaintag.nn.heads import LayersHead
from chaintag.nn.recurrent.context import DocumentContext
from chaintag.nn.recurrent.embedder import Embedder, look_up
from chaintag.nn.recurrent.encoder import Encoder
from chaintag.runtime.recurrent.batch import Batch
from chaintag.runtime.recurrent.lexicon import DescribedWords, Lexicon


class RecurrentNetwork(nn.Module):
    """An embedder, a bidirectional encoder, any document context, and a head."""

    def __init__(self, settings: Settings, lexicon: Lexicon, layers: Sequence[Layer]) -> None:
        super().__init__()
        self.settings = settings.recurrent
        bfloat16 = settings.optimiser.bfloat16
        self.embedder = Embedder(self.settings, lexicon, bfloat16=bfloat16)
        self.input_dropout = Dropout(self.settings.dropout)
        self.encoder = Encoder(
            self.settings,
            self.embedder.width,
            bfloat16=bfloat16,
            dropout=settings.head.output_dropout,
        )
        self.output_dropout = Dropout(settings.head.output_dropout)
        width, size = self.encoder.width, self.settings.context_size
        self.context = DocumentContext(width, size, bfloat16=bfloat16) if size else None
        self.head = LayersHead(layers, width + size, bfloat16=bfloat16)

    @torch.no_grad()
    def initialise(self, lexicon: Lexicon, word_chances: Tensor) -> None:
        """Sets the weights that training starts from."""
        self.embedder.initialise(lexicon, word_chances)
        match self.settings.initialisation:
            case "glorot":
                for module in self.modules():
                    if isinstance(module, nn.Linear | nn.RNNBase):
                        _glorot(module)
            case "default":
                self.head.zero_pairs()
            case other:
                assert_never(other)

    def forward(self, batch: Batch) -> Tensor:
        """The scores [batch, time, outputs] of all the layers."""
        states = self._with_context(batch, self.context) if self.context else self._alone(batch)
        scores: Tensor = self.head(states)
        return scores

    def _inputs(self, words: DescribedWords, tokens: Ints) -> Tensor:
        """[..., width], for tokens [...] that are these rows of `words`."""
        by_word = self.settings.noise_by_word
        rows = np.arange(len(words.features)) if by_word else tokens
        inputs: Tensor = self.input_dropout(self.embedder(words, rows))
        return look_up(inputs, torch.from_numpy(tokens).to(inputs.device)) if by_word else inputs

    def _alone(self, batch: Batch) -> Tensor:
        """[batch, time, width]: the states of sentences that are each read alone."""
        inputs = self._inputs(batch.words, pad(batch.tokens, batch.lengths))
        states: Tensor = self.output_dropout(self.encoder(inputs, torch.from_numpy(batch.lengths)))
        return states

    def _with_context(self, batch: Batch, context: DocumentContext) -> Tensor:
        """[batch, time, width]: each token's state, and then its context.

        A document's sentences differ in length, so the layers work on its tokens end to end.
        """
        mask = batch.mask
        inputs = self._inputs(batch.words, batch.tokens)
        places = torch.from_numpy(np.flatnonzero(mask)).to(inputs.device)

        def padded(rows: Tensor) -> Tensor:
            table = rows.new_zeros(mask.size, rows.shape[1]).index_add_(0, places, rows)
            return table.view(*mask.shape, -1)

        states = self.encoder(padded(inputs), torch.from_numpy(batch.lengths))
        states = self.output_dropout(states.flatten(0, 1).index_select(0, places))
        return padded(torch.cat([states, context(states, batch)], dim=1))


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
