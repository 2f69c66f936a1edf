"""What training needs of the transformer family: its model and its batches."""

import json
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import torch

from chaintag.bundle import Settings
from chaintag.bundle.folder import ENCODER_CONFIG, SUBWORDS
from chaintag.data import Sentence
from chaintag.errors import ChaintagError, ChaintagWarning
from chaintag.kernels.chain import Ints
from chaintag.nn.transformer.hub import Pretrained, longest_window
from chaintag.nn.transformer.network import SubwordEncoder, TransformerModel, load_encoder
from chaintag.runtime.backend import document_of
from chaintag.runtime.batch import like_lengths
from chaintag.runtime.subwords import Subwords
from chaintag.runtime.transformer.backend import BATCH_SUBWORDS
from chaintag.runtime.transformer.windows import Passages, number_passages
from chaintag.training.plan import Run
from chaintag.training.trainers.batches import shuffled

# English text has about 1.3 subwords for a word in an English encoder, and Portuguese has 2.
_FOREIGN = 1.8


class WindowBatches(Passages):
    def shuffled(self, settings: Settings, random: np.random.Generator) -> list[Ints]:
        """Passages are cut between sentences, anew each time, into runs that fit a window."""
        runs = [run for rows in self._passages() for run in self._cut(rows, random)]
        sizes = np.array([self.sizes[run].sum() for run in runs])
        groups = shuffled(sizes, settings, random, counts=np.array(list(map(len, runs))))
        # In falling order, two runs of one passage are not taken for one.
        return [np.concatenate([runs[i] for i in sorted(own, reverse=True)]) for own in groups]

    def in_order(self) -> list[Ints]:
        passages = self._passages()
        sizes = np.array([self.sizes[rows].sum() for rows in passages])
        groups = like_lengths(sizes, BATCH_SUBWORDS)
        return [np.concatenate([passages[i] for i in own]) for own in groups]

    def _passages(self) -> list[Ints]:
        return np.split(np.arange(len(self.numbers)), np.flatnonzero(np.diff(self.numbers)) + 1)

    def _cut(self, rows: Ints, random: np.random.Generator) -> list[Ints]:
        sizes = self.sizes[rows]
        if sizes.sum() <= self.room:
            return [rows]
        cuts, used = [], int(random.integers(self.room * 2 // 3))
        for place, size in enumerate(sizes.tolist()):
            if place and used + size > self.room:
                cuts.append(place)
                used = 0
            used += size
        return np.split(rows, cuts)


class TransformerFamily:
    def __init__(self, run: Run) -> None:
        self.run, settings = run, run.settings
        if run.origin:
            self.network = load_encoder(run.origin).network.requires_grad_(True)
            tokenizer, longest = run.origin.files[SUBWORDS], longest_window(self.network)
        else:
            pretrained = Pretrained(settings.model)
            self.network = pretrained.network
            tokenizer, longest = pretrained.tokenizer, pretrained.window
        if settings.window > longest:
            raise ChaintagError(
                f"{settings.model} reads at most {longest} subwords at once. "
                f"Pass --set window={longest}."
            )
        config = self.network.config.to_dict() | {"_name_or_path": ""}
        self.vocabularies: Mapping[str, Sequence[str]] = {}
        self.files = {ENCODER_CONFIG: json.dumps(config).encode(), SUBWORDS: tokenizer}
        self.subwords = Subwords(tokenizer)
        self.train, self.dev = self._batches(run.train), self._batches(run.dev)
        if (ratio := self.train.sizes.sum() / self.train.tokens.lengths.sum()) > _FOREIGN:
            message = (
                f"{settings.model} needs {ratio:.1f} subwords for a word of this text. If it is of "
                "another language, try --set model=FacebookAI/xlm-roberta-base."
            )
            warnings.warn(message, ChaintagWarning, stacklevel=2)

    def new_model(self) -> TransformerModel:
        if self.run.settings.device == "cpu" or not torch.accelerator.is_available():
            # A CPU's fused attention has no dropout, and falls back on a slower path than this.
            self.network.set_attn_implementation("eager")
        encoder = SubwordEncoder(self.network)
        return TransformerModel(self.run.settings, encoder, self.run.tagset.for_training())

    def _batches(self, sentences: Sequence[Sentence]) -> WindowBatches:
        settings = self.run.settings
        numbers = number_passages(map(document_of, sentences)) if settings.context else []
        tokens = [sentence.tokens for sentence in sentences]
        return WindowBatches(tokens, numbers, self.subwords, settings.window)
