"""The scores that define a batch of chains: their checks, and the score of a path."""

from typing import NamedTuple

import torch
from torch import Tensor

from chaintag.crf.torch_internals import has_values, is_exporting

SKIP = -100
FORBIDDEN = float("-inf")


class Potentials(NamedTuple):
    """The scores and the mask of a batch of chains. A position is "live" if it is not masked."""

    emissions: Tensor  # [batch, time, tags]
    transitions: Tensor  # [tags, tags] or [batch, time - 1, tags, tags]
    start: Tensor  # [tags]
    end: Tensor  # [tags]
    mask: Tensor | None  # [batch, time], bool

    def scores(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        return self.emissions, self.transitions, self.start, self.end

    def to(self, dtype: torch.dtype) -> "Potentials":
        emissions, transitions, start, end, mask = self
        return Potentials(
            emissions.to(dtype), transitions.to(dtype), start.to(dtype), end.to(dtype), mask
        )

    def widened(self) -> "Potentials":
        """The scores in float64 where possible, for results that are differences of large sums."""
        float32_only = self.emissions.device.type == "mps" or is_exporting()
        return self if float32_only else self.to(torch.float64)

    def detached(self) -> "Potentials":
        emissions, transitions, start, end = (scores.detach() for scores in self.scores())
        return Potentials(emissions, transitions, start, end, self.mask)

    def centred(self) -> tuple["Potentials", Tensor]:
        """The same distribution with each group of scores less its maximum, and the offset [batch].

        The offset is what that takes from every path's score. In float32, sums of large scores
        would round away the differences between them.
        """
        if self.emissions.dtype == torch.float64:
            return self, self.emissions.new_zeros(())
        emissions, transitions, start, end, mask = self
        tops = [peak(emissions), peak(transitions.flatten(-2)), peak(start), peak(end)]
        live, (first, _) = self.live(), self.edges()
        lost = torch.where(live, tops[0][..., 0], 0.0) + torch.where(first, tops[2] + tops[3], 0.0)
        joined = live & ~first
        moved = torch.where(
            joined if transitions.dim() == 2 else joined[:, 1:], tops[1][..., 0], 0.0
        )
        scores = (
            emissions - tops[0],
            transitions - tops[1][..., None],
            start - tops[2],
            end - tops[3],
        )
        return Potentials(*scores, mask), lost.sum(1) + moved.sum(1)

    def live(self) -> Tensor:
        """The mask, whether or not one was given."""
        if self.mask is None:
            return torch.ones_like(self.emissions[..., 0], dtype=torch.bool)
        return self.mask

    def skipping(self, tags: Tensor) -> "Potentials":
        """The same scores, with the positions that are tagged -100 masked too."""
        return Potentials(*self.scores(), self.live() & (tags != SKIP))

    def edges(self) -> tuple[Tensor, Tensor]:
        """Two masks [batch, time], of each sequence's first and last unmasked position."""
        live = self.live()
        counts = live.long().cumsum(1)
        return live & (counts == 1), live & (counts == live.long().sum(1, keepdim=True))

    def joined(self) -> Tensor:
        """The mask [batch, time] of the live positions that a transition enters."""
        live = self.live()
        return live & (live.long().cumsum(1) > 1)

    def tag_scores(self) -> Tensor:
        """The emissions with the start and end scores folded in, and zero where masked."""
        first, last = self.edges()
        return (
            torch.where(self.live()[..., None], self.emissions, 0.0)
            + torch.where(first[..., None], self.start, 0.0)
            + torch.where(last[..., None], self.end, 0.0)
        )

    def step_scores(self, tags: Tensor) -> Tensor:
        """What each position adds to the scores of paths [batch, time] or [batch, n, time]."""
        if tags.dim() == 2:
            return self.step_scores(tags[:, None])[:, 0]
        live, (first, _) = self.live(), self.edges()
        paths = torch.where(live[..., None], tags.mT, 0)  # [batch, time, n]
        emitted = self.tag_scores().gather(2, paths)
        pairs = previous_tags(paths, live) * self.emissions.shape[2] + paths
        if self.transitions.dim() == 2:
            moved = self.transitions.flatten().gather(0, pairs.flatten()).view_as(emitted)
        else:
            later = self.transitions.flatten(2).gather(2, pairs[:, 1:])
            moved = torch.cat([torch.zeros_like(emitted[:, :1]), later], 1)
        return (emitted + torch.where((live & ~first)[..., None], moved, 0.0)).mT


def peak(scores: Tensor) -> Tensor:
    """The maximum over the last dimension, as a constant to subtract: 0 if all is forbidden."""
    top = scores.detach().amax(-1, keepdim=True)
    return top.masked_fill(top == FORBIDDEN, 0)


def previous_tags(paths: Tensor, live: Tensor) -> Tensor:
    """The tags [batch, time, n] at the nearest earlier unmasked position. Masked ones must be 0."""
    counts = live.long().cumsum(1)
    # The k-th live tag goes to slot k; the masked ones all write their 0 to slot 0.
    slots = torch.nn.functional.pad(torch.zeros_like(paths), (0, 0, 0, 1))
    packed = slots.scatter(1, (counts * live.long())[..., None].expand_as(paths), paths)
    return packed.gather(1, (counts - 1).clamp(min=0)[..., None].expand_as(paths))


def expect_shape(name: str, tensor: Tensor, shape: tuple[int, ...], meaning: str) -> None:
    if tensor.shape != shape:
        raise ValueError(
            f"{name} must have shape {meaning} = {list(shape)}, but has {list(tensor.shape)}"
        )


def expect_pair_shape(name: str, pairs: Tensor, emissions: Tensor) -> None:
    batch, time, tags = emissions.shape
    if pairs.dim() == 4:
        shape = (batch, torch.sym_max(time - 1, 0), tags, tags)
        expect_shape(name, pairs, shape, "[batch, time - 1, tags, tags]")
    else:
        expect_shape(name, pairs, (tags, tags), "[tags, tags]")


def refuse(faults: Tensor, tags: Tensor, cause: str) -> None:
    """Raises for the first tag at which `faults` is true, unless a graph is being traced."""
    if has_values(faults) and faults.any():
        place = tuple(faults.nonzero()[0].tolist())
        raise ValueError(
            f"sequence {place[0]}, position {place[-1]}: tag {int(tags[place])} {cause}"
        )


def refuse_unknown_tags(potentials: Potentials, tags: Tensor) -> None:
    count = potentials.emissions.shape[2]
    live = potentials.live() if tags.dim() == 2 else potentials.live()[:, None]
    refuse(
        live & ((tags < 0) | (tags >= count)),
        tags,
        f"is not between 0 and {count - 1}. To skip a position, mask it or tag it -100.",
    )


def checked(
    emissions: Tensor,
    transitions: Tensor,
    start: Tensor | None,
    end: Tensor | None,
    lengths: Tensor | None,
    mask: Tensor | None,
) -> Potentials:
    """The arguments of `Chain`, checked, and in float64 if any is and otherwise in float32."""
    if emissions.dim() != 3 or emissions.shape[2] == 0:
        raise ValueError(
            f"emissions must have shape [batch, time, tags], but has {list(emissions.shape)}"
        )
    batch, time, tags = emissions.shape
    start = emissions.new_zeros(tags) if start is None else start
    end = emissions.new_zeros(tags) if end is None else end
    expect_pair_shape("transitions", transitions, emissions)
    expect_shape("start", start, (tags,), "[tags]")
    expect_shape("end", end, (tags,), "[tags]")
    if lengths is not None:
        if mask is not None:
            raise ValueError("give lengths or a mask, not both")
        mask = _mask_from(torch.as_tensor(lengths), emissions)
    elif mask is not None:
        expect_shape("mask", mask, (batch, time), "[batch, time]")
        mask = mask if mask.dtype == torch.bool else mask != 0
    potentials = Potentials(emissions, transitions, start, end, mask)
    if is_exporting():
        # The exporter's loop has no usable derivative. No gradient is better than half of one.
        potentials = potentials.detached()
    dtypes = (emissions.dtype, transitions.dtype, start.dtype, end.dtype)
    if dtypes == (torch.float32,) * 4:
        return potentials
    return potentials.to(torch.float64 if torch.float64 in dtypes else torch.float32)


def _mask_from(lengths: Tensor, emissions: Tensor) -> Tensor:
    batch, time, _ = emissions.shape
    expect_shape("lengths", lengths, (batch,), "[batch]")
    if lengths.is_floating_point() and batch > 0:
        raise ValueError(f"lengths must be integers, but are {lengths.dtype}")
    if has_values(lengths) and (faults := (lengths < 0) | (lengths > time)).any():
        sequence = int(faults.nonzero()[0])
        raise ValueError(
            f"sequence {sequence}: length {int(lengths[sequence])} is not between 0 and {time}"
        )
    return torch.arange(time, device=emissions.device) < lengths.to(emissions.device)[:, None]
