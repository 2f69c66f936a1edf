"""AdamW with clipping and a running average of the weights, which updates tables' rows lazily."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from chaintag.kernels import machine
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array


class Parameter(NamedTuple):
    """The arrays of one parameter, which the optimiser changes in place."""

    weights: Float32Array
    gradient: Float32Array
    first_moment: Float32Array
    second_moment: Float32Array
    average: Float32Array


class AdamW(Protocol):
    """The optimiser of some parameters. A table's row is up to date only once it is asked for."""

    def touch(self, parameter: int, rows: Ints, /) -> None:
        """Brings a table's rows up to date. Only these may have a gradient at the next step."""

    def step(
        self,
        number: int,
        rate: float,
        weight_decay: float,
        clip: float,
        averaging: float,
        threads: int,
        /,
    ) -> None:
        """Takes a step, counted from 1, and clears the gradients.

        `averaging` is the new weights' share of the average. A `clip` of 0 is none.
        """

    def settle(self, threads: int, /) -> None:
        """Brings every row up to date."""


class Pace(NamedTuple):
    """A parameter's multiples of the learning rate and of the weight decay."""

    rate: float = 1
    decay: float = 1


def adamw(
    parameters: Sequence[Parameter], are_tables: Sequence[bool], paces: Sequence[Pace]
) -> AdamW:
    """The optimiser for these parameters, with PyTorch's default betas and epsilon."""
    kernel: AdamW = machine.native.AdamW(parameters, are_tables, paces)
    return kernel
