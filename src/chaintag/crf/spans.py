"""The `allowed` masks for `Chain.restrict` that force a run of tags or an entity."""

from collections.abc import Iterator

import torch
from torch import Tensor

from chaintag.crf.potentials import Potentials, refuse_unknown_tags
from chaintag.crf.torch_internals import has_values
from chaintag.data.tagset import TagSet


def _span(chain: Potentials, start: int | Tensor, end: int | Tensor) -> tuple[Tensor, ...]:
    """Each position's number [time], and each sequence's start and end [batch, 1]."""
    batch, time, _ = chain.emissions.shape
    device = chain.emissions.device
    first, stop = (torch.as_tensor(x, device=device).expand(batch)[:, None] for x in (start, end))
    if has_values(first) and (faults := (first < 0) | (stop <= first) | (stop > time)).any():
        b = int(faults.nonzero()[0, 0])
        raise ValueError(
            f"sequence {b}: the span from {int(first[b])} to {int(stop[b])} is empty, "
            f"or not within its {time} positions"
        )
    return torch.arange(time, device=device), first, stop


def run_mask(chain: Potentials, start: int | Tensor, run: Tensor) -> Tensor:
    """The mask that forces run [batch, length]. If the whole run is masked, it allows no path."""
    positions, first, stop = _span(chain, start, start + run.shape[1])
    inside = (positions >= first) & (positions < stop) & chain.live()
    tags = run.gather(1, (positions - first).clamp(0, run.shape[1] - 1))
    refuse_unknown_tags(chain._replace(mask=inside), tags)
    numbers = torch.arange(chain.emissions.shape[2], device=tags.device)
    return (~inside[..., None] | (tags[..., None] == numbers)) & inside.any(1)[:, None, None]


def entity_masks(
    chain: Potentials, start: int | Tensor, end: int | Tensor, type: str, tagset: TagSet
) -> Iterator[Tensor]:
    """Masks [batch, time, tags] that together allow just the paths that have this entity.

    There is one for each choice of the entity's first and last tag, since those settle what its
    neighbours may be. No path is allowed by two of them.
    """
    if type not in tagset.types:
        raise ValueError(f"no tag has the type {type!r}; the types are: {', '.join(tagset.types)}")
    positions, first, stop = _span(chain, start, end)
    live = chain.live()
    size = (live & (positions >= first) & (positions < stop)).sum(1)[:, None, None]
    before = (live & (positions < first)).sum(1, keepdim=True)
    step = (live.long().cumsum(1) - 1 - before)[..., None]  # 0 at the entity's first position
    continues = torch.tensor(tagset.continues, device=live.device)
    numbers = torch.arange(len(tagset.tags), device=live.device)
    typed = [i for i, name in enumerate(tagset.tag_types) if name == type]
    # A middle tag continues a span, and can itself be continued.
    middle = continues[typed].any(0) & continues.any(1)
    for opening in typed:
        for closing in typed:
            if opening != closing and not tagset.continues[opening, closing]:
                continue
            fits = torch.where(size == 1, opening == closing, continues[opening, closing])
            yield (
                ((step != -1) | ~continues[:, opening])
                & ((step != 0) | (numbers == opening))
                & ((step <= 0) | (step >= size - 1) | middle)
                & ((step != size - 1) | (numbers == closing))
                & ((step != size) | ~continues[closing])
                & (fits & (size > 0))
            )
