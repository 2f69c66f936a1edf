"""Document context: what the rest of a document says about each token."""

import numpy as np
import torch
from torch import Tensor, nn

from chaintag.nn.linear import Linear
from chaintag.runtime.recurrent.batch import Batch


class DocumentContext(nn.Module):
    """One layer over a token's state, the same word's states elsewhere, and the document's mean.

    Each state gives a query, a message and a gate. With weight = softplus(gate),

        mentions[t] = sum(weight[s] * message[s]) / (1 + sum(weight[s]))
        context[t] = relu(query[t] + mentions[t] + document(the mean of all messages))

    where s runs over the document's other tokens of t's word. The 1 lets many mentions count for
    more than one, and none for nothing.
    """

    def __init__(self, width: int, size: int, *, bfloat16: bool) -> None:
        super().__init__()
        self.size = size
        self.projection = Linear(width, 2 * size + 1, bfloat16=bfloat16, bias=False)
        self.document = nn.Linear(size, size)

    def forward(self, states: Tensor, batch: Batch) -> Tensor:
        """states: [tokens, width], for the batch's sentences end to end. To [tokens, size]."""
        in_document, of_word = batch.mentions()
        documents, mentions = (
            torch.from_numpy(x).to(states.device) for x in (in_document, of_word)
        )
        queries, messages, gates = self.projection(states).split(self.size, dim=1)

        weights = nn.functional.softplus(gates)
        weighted = torch.cat([messages * weights, weights], dim=1)
        others = _sums(weighted, mentions, int(of_word.max()) + 1).index_select(0, mentions)
        other_messages, other_weights = (others - weighted).split(self.size, dim=1)

        sizes = torch.from_numpy(np.bincount(in_document).clip(1)).to(states.device)
        means = _sums(messages, documents, len(sizes)) / sizes[:, None]
        shared = self.document(means).index_select(0, documents)
        return torch.relu(queries + other_messages / (1 + other_weights) + shared)


def _sums(rows: Tensor, groups: Tensor, count: int) -> Tensor:
    """[count, width]: the sum of each group's rows."""
    return rows.new_zeros(count, rows.shape[1]).index_add_(0, groups, rows)
