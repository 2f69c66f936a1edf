"""A locally normalised head: each tag is a softmax given the input and all earlier tags."""

import torch
from torch import Tensor, nn

from chaintag.data.tagset import TagSet
from chaintag.kernels.chain import Floats, Ints
from chaintag.layers.decoding.posterior import beam_search
from chaintag.model.settings.sections import HeadSettings
from chaintag.nn.heads import Constraints

Memory = tuple[Tensor, Tensor]


class HistoryModule(nn.Module):
    """A decoder, a small LSTM, that reads a summary of each token and the tag before."""

    def __init__(self, settings: HeadSettings, tagset: TagSet) -> None:
        super().__init__()
        self.tags, size = len(tagset.tags), settings.history_size
        self.previous = nn.Embedding(self.tags + 1, size)  # the last row is the start
        self.decoder = nn.LSTM(2 * size, size, batch_first=True)
        self.correction = nn.Linear(size, self.tags)
        self.constraints = Constraints(tagset)

    def forward(self, scores: Tensor, mask: Tensor) -> "History":
        """scores: each token's emissions, then its summary. Any padding is at the end."""
        last = mask & ~nn.functional.pad(mask[:, 1:], (0, 1))
        emissions = scores[..., : self.tags] + torch.where(
            last[..., None], self.constraints.end, 0.0
        )
        return History(self, emissions, scores[..., self.tags :], mask)

    def logits(
        self, emissions: Tensor, summaries: Tensor, previous: Tensor, memory: Memory | None
    ) -> tuple[Tensor, Memory]:
        """The scores [rows, steps, tags] of the next tags, after `previous` [rows, steps]."""
        outputs, memory = self.decoder(torch.cat([summaries, self.previous(previous)], -1), memory)
        legal = torch.cat([self.constraints.transitions, self.constraints.start[None]])
        return emissions + self.correction(outputs) + legal[previous], memory


class History:
    """The head's distribution over one batch. Its best path is found by beam search."""

    def __init__(
        self, head: HistoryModule, emissions: Tensor, summaries: Tensor, mask: Tensor
    ) -> None:
        self.head = head
        self.emissions = emissions
        self.summaries = summaries
        self.mask = mask

    def log_prob(self, tags: Tensor) -> Tensor:
        """[batch] for tags [batch, time], or [batch, n] for [batch, n, time]."""
        n = tags.shape[1] if tags.dim() == 3 else 1
        mask = self.mask.repeat_interleave(n, 0)
        rows = torch.where(mask, tags.flatten(0, -2), 0)
        previous = nn.functional.pad(rows[:, :-1], (1, 0), value=self.head.tags)
        inputs = [x.repeat_interleave(n, 0) for x in (self.emissions, self.summaries)]
        logits, _ = self.head.logits(inputs[0], inputs[1], previous, None)
        chosen = logits.log_softmax(-1).gather(2, rows[..., None]).squeeze(2)
        return torch.where(mask, chosen, 0.0).view(tags.shape).sum(-1)

    def best(self) -> tuple[Tensor, Tensor]:
        paths, scores = self.top_k(4)
        return paths[:, 0], scores[:, 0]

    @torch.no_grad()
    def top_k(self, k: int) -> tuple[Tensor, Tensor]:
        """The paths that a beam of width k finds, and their log probabilities."""
        device = self.emissions.device
        first = torch.arange(len(self.mask), device=device)[:, None] * k
        memory: Memory | None = None

        def step(t: int, parents: Ints, tags: Ints) -> Floats:
            nonlocal memory
            if memory is not None:
                rows = (first + torch.from_numpy(parents).to(device)).flatten()
                memory = memory[0][:, rows], memory[1][:, rows]
            scores, memory = self._next(t, torch.from_numpy(tags).to(device), memory)
            return scores.cpu().numpy()

        paths, scores = beam_search(step, self.mask.sum(1).cpu().numpy(), k)
        return torch.from_numpy(paths).to(device), torch.from_numpy(scores).float().to(device)

    @torch.no_grad()
    def sample(self, n: int) -> Tensor:
        """[batch, n, time], with -1 under the padding."""
        tags = self.mask.new_zeros(len(self.mask), n, dtype=torch.long)
        memory, steps = None, []
        for t in range(self.mask.shape[1]):
            scores, memory = self._next(t, tags, memory)
            tags = torch.multinomial(scores.exp().flatten(0, 1), 1).view(-1, n)
            steps.append(tags)
        return torch.where(self.mask[:, None], torch.stack(steps, 2), -1)

    def _next(self, t: int, tags: Tensor, memory: Memory | None) -> tuple[Tensor, Memory]:
        """Log probabilities [batch, n, tags] at t, after tags [batch, n]."""
        n = tags.shape[1]
        previous = torch.full_like(tags, self.head.tags) if t == 0 else tags
        now = [x[:, t, None].repeat_interleave(n, 0) for x in (self.emissions, self.summaries)]
        logits, memory = self.head.logits(now[0], now[1], previous.reshape(-1, 1), memory)
        # A hypothesis that is already impossible may have no way on.
        log_probs = logits.log_softmax(-1).nan_to_num(-torch.inf, neginf=-torch.inf)
        return log_probs.view(len(tags), n, -1), memory
