"""A pretrained encoder's table of subwords, as static vectors."""

import torch

from chaintag.data.text.vectors import Vectors
from chaintag.nn.transformer.hub import Pretrained

WIDTH = 256


@torch.no_grad()
def subword_vectors(name: str, width: int = WIDTH) -> Vectors:
    """The table is centred and cut to its principal components, which keeps the model small."""
    pretrained = Pretrained(name)
    table = pretrained.network.get_input_embeddings().weight.detach()
    table = table - table.mean(0)
    axes = torch.linalg.eigh((table.T @ table).double()).eigenvectors.flip(1)[:, :width]
    # An axis has no sign of its own, and libraries differ in the one that they give.
    axes *= axes.gather(0, axes.abs().argmax(0, keepdim=True)).sign()
    return Vectors((), (table @ axes.float()).half().numpy(), pretrained.tokenizer)
