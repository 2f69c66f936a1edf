"""Recurrences over time in plain PyTorch. Time is the first dimension of everything here."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from chaintag.crf.backends.private import is_exporting, scan

Step = Callable[[Tensor, Sequence[Tensor]], tuple[Tensor, Tensor]]
Binary = Callable[[Tensor, Tensor], Tensor]


def sweep(step: Step, carry: Tensor, inputs: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Runs `carry, output = step(carry, inputs at t)`; returns the last carry and all outputs."""
    if is_exporting():
        # A Python loop would be unrolled, and so fix the length.
        def unaliased(carry: Tensor, now: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
            carry, output = step(carry, now)
            return carry, output.clone()

        carry, stacked = scan(unaliased, carry, tuple(inputs))
        return carry, stacked
    outputs = []
    for now in zip(*(tensor.unbind() for tensor in inputs), strict=True):
        carry, output = step(carry, now)
        outputs.append(output)
    return carry, torch.stack(outputs)


def prefixes(first: Tensor, elements: Tensor, apply: Binary, compose: Binary) -> Tensor:
    """`first`, and then the result of applying each element in turn, in 2 log T rounds.

    Neighbours are composed in pairs, which gives every other prefix by recursion; one more round
    gives those between.
    """
    count = elements.shape[0]
    if count == 1:
        return torch.stack([first, apply(first, elements[0])])
    half = count // 2
    even = prefixes(first, compose(elements[: 2 * half : 2], elements[1::2]), apply, compose)
    odd = apply(even[: count - half], elements[::2])
    woven = torch.stack([even[: count - half], odd], 1).flatten(0, 1)
    return woven if count % 2 else torch.cat([woven, even[-1:]])
