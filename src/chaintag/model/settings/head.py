"""The settings of a network's head."""

from dataclasses import dataclass

from chaintag.model.settings.values import Architecture, Share, Size


@dataclass(frozen=True, kw_only=True)
class HeadSettings:
    """Which head turns the states into a distribution over tags. `name` is the key `head`."""

    name: Architecture[str] = "crf"
    history_size: Architecture[Size] = 32
    constrain: bool = True
    output_dropout: Share = 0.4
