"""The settings of the recurrent family."""

from dataclasses import dataclass
from typing import Annotated, Literal

from chaintag.model.settings.values import Architecture, OptionalSize, Range, Share, Size, Weight


@dataclass(frozen=True, kw_only=True)
class RecurrentSettings:
    """The sizes of the embedder and the encoder, and the noise that they train with."""

    encoder: Architecture[Literal["lstm", "rnn"]] = "lstm"
    characters: Architecture[Literal["cnn", "none"]] = "cnn"
    hidden_size: Architecture[Size] = 128
    depth: Architecture[Annotated[int, Range(1, 8)]] = 1  # each later layer adds to the states
    subwords: Architecture[str] = ""  # the model whose embeddings of subwords this one starts from
    subword_size: Architecture[Size] = 128
    word_size: Architecture[OptionalSize] = 32
    shape_size: Architecture[OptionalSize] = 16
    affix_size: Architecture[OptionalSize] = 16
    prefixes: Architecture[tuple[Annotated[int, Range(1, 20)], ...]] = (3,)
    suffixes: Architecture[tuple[Annotated[int, Range(1, 20)], ...]] = (3,)
    character_size: Architecture[Size] = 24
    character_filters: Architecture[Size] = 64
    context_size: Architecture[OptionalSize] = 0
    tune_vectors: Architecture[bool] = False
    initialisation: Literal["default", "glorot"] = "default"
    int8: bool = False  # whether it tags with products of 8-bit integers

    subword_rate: Weight = 0.125  # the subwords' share of the learning rate
    noise_by_word: bool = False  # whether a word's tokens in a batch share one input, for speed
    dropout: Share = 0.3
    character_dropout: Share = 0.15
    word_dropout: Share = 0.5
    rare_dropout: Weight = 3.0
    affix_dropout: Share = 0.4
    vector_dropout: Share = 0.1
    context_dropout: Share = 0.2
    lower_case: Share = 0.0
    upper_case: Share = 0.0

    @property
    def gates(self) -> int:
        """How many gates the encoder's cell has."""
        return {"lstm": 4, "rnn": 1}[self.encoder]
