"""Turns each token into a vector that depends on the word alone."""

import math

import torch
from torch import Tensor, nn

from chaintag.kernels.chain import Ints
from chaintag.kernels.network import argmax_rows
from chaintag.model.settings.recurrent import RecurrentSettings
from chaintag.nn.dropout import Dropout
from chaintag.nn.linear import Linear
from chaintag.runtime.recurrent.lexicon import (
    CHARACTERS,
    SUBWORDS,
    UNKNOWN,
    DescribedWords,
    Lexicon,
    feature_sizes,
    input_width,
)
from chaintag.runtime.spelling import Spellings


class CharacterCNN(nn.Module):
    """A word's spelling as a vector: filters three characters wide, each at its maximum.

    The words lie end to end, so a very long one costs only its own length.
    """

    def __init__(self, settings: RecurrentSettings, characters: int, *, bfloat16: bool) -> None:
        super().__init__()
        size = settings.character_size
        self.table = nn.Embedding(characters, size)
        self.filters = Linear(3 * size, settings.character_filters, bfloat16=bfloat16)
        self.dropout = Dropout(settings.character_dropout)

    def forward(self, words: DescribedWords) -> Tensor:
        """Returns [words, filters]."""
        device = self.table.weight.device
        windows = torch.from_numpy(words.windows()).to(device)
        responses: Tensor = self.filters(
            self.dropout(look_up(self.table.weight, windows).flatten(1))
        )
        if responses.is_cpu:
            peaks = argmax_rows(responses.detach().numpy(), words.bounds)
            return responses.gather(0, torch.from_numpy(peaks)).tanh()
        places = torch.arange(len(windows), device=device)
        starts = torch.from_numpy(words.bounds[:-1]).to(device)
        return nn.functional.embedding_bag(places, responses, starts, mode="max").tanh()


def look_up(table: Tensor, rows: Tensor) -> Tensor:
    """As an embedding does, but with a backward pass that is twice as fast on a CPU."""
    return table.index_select(0, rows.flatten()).view(*rows.shape, -1)


def _first_and_mean(table: Tensor, rows: Ints, bounds: Ints) -> Tensor:
    """[words, 2 * size]: the embedding of each word's first subword, and the mean of them all."""
    subwords, starts = (torch.from_numpy(x).to(table.device) for x in (rows, bounds[:-1]))
    means = nn.functional.embedding_bag(subwords, table, starts, mode="mean")
    return torch.cat([look_up(table, subwords[starts]), means], dim=1)


class Embedder(nn.Module):
    """Joins a word's pretrained vector, its features' and subwords' embeddings, and its filters.

    Tuned vectors are the fixed ones plus the word's embedding, so a word that training never saw
    keeps its own.
    """

    word_chances: Tensor
    vector_scale: Tensor

    def __init__(self, settings: RecurrentSettings, lexicon: Lexicon, *, bfloat16: bool) -> None:
        super().__init__()
        sizes = feature_sizes(settings, lexicon.vector_width)
        self.settings = settings
        self.tuned = settings.tune_vectors and lexicon.vector_width > 0
        self.subwords = None
        if settings.subwords:
            self.subwords = nn.Embedding(lexicon.rows(SUBWORDS), settings.subword_size)
        self.features = nn.ModuleDict(
            {name: nn.Embedding(lexicon.rows(name), size) for name, size in sizes.items()}
        )
        self.characters = None
        self.width = input_width(settings, lexicon.vector_width)
        if settings.characters == "cnn":
            self.characters = CharacterCNN(settings, lexicon.rows(CHARACTERS), bfloat16=bfloat16)
        self.register_buffer("vector_scale", torch.ones(()))
        self.register_buffer("word_chances", torch.zeros(0), persistent=False)

    @torch.no_grad()
    def initialise(self, lexicon: Lexicon, word_chances: Tensor) -> None:
        """Sets the starting weights. Word dropout keeps each word's row by `word_chances`."""
        self.word_chances = word_chances
        glorot = self.settings.initialisation == "glorot"
        for name, table in self.named_modules():
            if isinstance(table, nn.Embedding) and glorot:
                bound = math.sqrt(3 / table.embedding_dim)
                table.weight.uniform_(-bound, bound)
            elif isinstance(table, nn.Embedding):
                table.weight.normal_(std=1.0 if name.startswith("characters") else 0.1)
        if lexicon.vectors is None or lexicon.vector_index is None:
            return
        if self.tuned:
            known = torch.from_numpy(
                lexicon.vector_index.has(Spellings(lexicon.vocabularies["word"]))
            )
            self.get_parameter("features.word.weight")[torch.cat([torch.tensor([True]), known])] = 0
        else:
            self.vector_scale.fill_(lexicon.vector_scale())

    def forward(self, words: DescribedWords, rows: Ints) -> Tensor:
        """Returns [..., width], for tokens [...] that are these rows of `words`."""
        device = self.vector_scale.device
        tokens = torch.from_numpy(rows).to(device)
        features = torch.from_numpy(words.features).to(device)[tokens]
        parts = [
            look_up(table.get_parameter("weight"), self._forget(name, features[..., column]))
            for column, (name, table) in enumerate(self.features.items())
        ]
        vectors = look_up(torch.from_numpy(words.vectors).to(device) * self.vector_scale, tokens)
        if self.training and self.settings.vector_dropout:
            vectors *= torch.rand(*tokens.shape, 1, device=device) >= self.settings.vector_dropout
        if self.tuned:
            vectors = vectors + parts.pop(0)
        if self.subwords is not None and words.subwords:
            parts.append(look_up(_first_and_mean(self.subwords.weight, *words.subwords), tokens))
        if self.characters is not None:
            parts.append(look_up(self.characters(words), tokens))
        return torch.cat([vectors, *parts], dim=-1)

    def _forget(self, name: str, rows: Tensor) -> Tensor:
        """In training, values turn unknown at random, so the model learns to do without them."""
        if not self.training or name == "shape":
            return rows
        kept: Tensor | float = 1 - self.settings.affix_dropout
        if name == "word":
            kept = self.word_chances[rows]
        return torch.where(torch.rand(rows.shape, device=rows.device) < kept, rows, UNKNOWN)
