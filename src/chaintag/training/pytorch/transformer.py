"""Trains the transformer family."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import nn

from chaintag.data.sentence import Sentence
from chaintag.errors import ChaintagError, warn
from chaintag.kernels.chain import Ints
from chaintag.layers.ragged import like_lengths
from chaintag.model.folder import ENCODER_CONFIG, SUBWORDS
from chaintag.model.settings.sections import OptimiserSettings
from chaintag.model.weights import Weights
from chaintag.nn.heads import LayersHead
from chaintag.nn.threads import using_threads
from chaintag.nn.transformer.encoder import SubwordEncoder, load_encoder
from chaintag.nn.transformer.hub import Pretrained, longest_window
from chaintag.nn.transformer.network import TransformerNetwork
from chaintag.runtime.backend import document_of
from chaintag.runtime.passages import number_passages, rows_of_passages
from chaintag.runtime.subwords import Subwords
from chaintag.runtime.transformer.backend import BATCH_SUBWORDS
from chaintag.runtime.transformer.windows import Passages
from chaintag.training.loop.schedule import shuffled
from chaintag.training.pytorch.trainer import NetworkTrainer, count_parameters

# English text has about 1.3 subwords for a word in an English encoder, and Portuguese has 2.
_FOREIGN = 1.8


class WindowBatches(Passages):
    """Sentences as batches of windows."""

    def shuffled(self, settings: OptimiserSettings, random: np.random.Generator) -> list[Ints]:
        """Passages are cut between sentences, anew each time, into runs that fit a window."""
        runs = [run for rows in rows_of_passages(self.numbers) for run in self._cut(rows, random)]
        sizes = np.array([self.sizes[run].sum() for run in runs])
        groups = shuffled(sizes, settings, random, counts=np.array(list(map(len, runs))))
        # In falling order, two runs of one passage are not taken for one.
        return [np.concatenate([runs[i] for i in sorted(group, reverse=True)]) for group in groups]

    def in_order(self) -> list[Ints]:
        passages = rows_of_passages(self.numbers)
        sizes = np.array([self.sizes[rows].sum() for rows in passages])
        groups = like_lengths(sizes, BATCH_SUBWORDS)
        return [np.concatenate([passages[i] for i in group]) for group in groups]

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


class TransformerTrainer(NetworkTrainer):
    """Opens a pretrained encoder, or a source model's, and trains a `TransformerNetwork` on it."""

    def prepare(self) -> tuple[WindowBatches, WindowBatches]:
        plan, settings = self.plan, self.plan.settings.transformer
        if source := plan.source_model:
            encoder = load_encoder(source, Weights(source.weights, source.name))
            network = encoder.network.requires_grad_(True)
            tokenizer, longest = source.files[SUBWORDS], longest_window(network)
        else:
            pretrained = Pretrained(settings.model)
            network, tokenizer, longest = (
                pretrained.network,
                pretrained.tokenizer,
                pretrained.window,
            )
        if settings.window > longest:
            raise ChaintagError(
                f"{settings.model} reads at most {longest} subwords at once. "
                f"Pass --set window={longest}."
            )
        config = network.config.to_dict() | {"_name_or_path": ""}
        self.files = {ENCODER_CONFIG: json.dumps(config).encode(), SUBWORDS: tokenizer}
        self._encoder, self._subwords = SubwordEncoder(network), Subwords(tokenizer)
        train = self.batches_of(plan.train)
        if (ratio := train.sizes.sum() / train.tokens.lengths.sum()) > _FOREIGN:
            warn(
                f"{settings.model} needs {ratio:.1f} subwords for a word of this text. If it is of "
                "another language, try --set model=FacebookAI/xlm-roberta-base."
            )
        return train, self.batches_of(plan.dev)

    def parameter_count(self) -> int:
        with torch.device("meta"):
            head = LayersHead(self.plan.layers, self._encoder.width, bfloat16=False)
        return count_parameters(self._encoder) + count_parameters(head)

    def new_network(self) -> TransformerNetwork:
        if self.device.type == "cpu":
            # A CPU's fused attention has no dropout, and falls back on a slower path than this.
            self._encoder.network.set_attn_implementation("eager")
        return TransformerNetwork(self.plan.settings, self._encoder, self.plan.layers)

    def threads(self) -> AbstractContextManager[None]:
        return using_threads(pytorch=self.plan.threads)

    def pretrained(self, network: nn.Module) -> list[nn.Parameter]:
        return list(self._encoder.parameters())

    def batches_of(self, sentences: Sequence[Sentence]) -> WindowBatches:
        settings = self.plan.settings.transformer
        numbers = number_passages(map(document_of, sentences)) if settings.context else []
        tokens = [sentence.tokens for sentence in sentences]
        return WindowBatches(tokens, numbers, self._subwords, settings.window)
