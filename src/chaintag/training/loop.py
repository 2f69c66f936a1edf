"""The one training loop."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from chaintag.bundle import Epoch
from chaintag.data import Sentence, TagSet
from chaintag.errors import ChaintagError
from chaintag.nn.model import Model
from chaintag.runtime.batch import Corpus, group_by_size
from chaintag.runtime.lexicon import Lexicon
from chaintag.scoring import score
from chaintag.training.examples import Examples
from chaintag.training.learner import Learner
from chaintag.training.objective import Objective
from chaintag.training.progress import Progress


class DevSet:
    def __init__(self, sentences: Sequence[Sentence], lexicon: Lexicon, tagset: TagSet) -> None:
        self.tagset = tagset
        corpus = Corpus([sentence.tokens for sentence in sentences], lexicon)
        order = np.argsort(corpus.tokens.lengths, kind="stable")
        self.batches = [
            corpus.batch(rows) for rows in group_by_size(order, corpus.tokens.lengths, 2000)
        ]
        self.gold = [sentences[row].tags or () for row in order]

    @torch.no_grad()
    def score(self, model: Model) -> float:
        """F1, or accuracy for plain tags."""
        model.eval()
        training = self.tagset.for_training()
        predicted = []
        for batch in self.batches:
            paths = model(batch).best()[0].tolist()
            for path, length in zip(paths, batch.lengths, strict=True):
                predicted.append([training.tags[tag] for tag in path[:length]])
        scores = score(self.gold, predicted, predicted_scheme=training.scheme)
        return (scores.f1 or 0.0) if self.tagset.marks_spans else scores.accuracy


@dataclass
class Record:
    """The epochs so far, and the best one's weights."""

    epochs: list[Epoch] = field(default_factory=list)
    best: int = 0  # counted from 1
    weights: dict[str, Tensor] = field(default_factory=dict)

    def add(self, epoch: Epoch, model: Model, *, eligible: bool) -> None:
        """Of equals the later is kept, since it has learnt more of what the dev set cannot show."""
        self.epochs.append(epoch)
        if not eligible or not self.best or epoch.dev >= self.epochs[self.best - 1].dev:
            self.best = len(self.epochs)
            self.weights = {name: x.cpu().clone() for name, x in model.state_dict().items()}


def run_epochs(
    learner: Learner,
    examples: Examples,
    dev: DevSet,
    objective: Objective,
    record: Record,
    *,
    seed: int,
    progress: Progress,
    after_epoch: Callable[[], None],
) -> None:
    """Goes on from the record's last epoch. An epoch's randomness depends on its number alone."""
    settings = learner.settings
    for number in range(len(record.epochs), settings.epochs):
        if number - record.best >= settings.patience:
            progress.say(f"stopping early: no better dev score in {settings.patience} epochs")
            return
        began = time.perf_counter()
        torch.manual_seed(int(np.random.default_rng([seed, number, 1]).integers(2**63)))
        loss = _run_epoch(learner, examples, objective, seed, number, progress)
        if not math.isfinite(loss):
            raise ChaintagError(
                f"training diverged in epoch {number + 1}. Try a lower --set learning_rate."
            )
        epoch = Epoch(loss, dev.score(learner.averaged), time.perf_counter() - began)
        # An epoch of an objective's warm-up is no rival to those of the objective itself.
        rival = not objective.is_warming_up(record.best / settings.epochs - 1e-9)
        record.add(epoch, learner.averaged, eligible=rival)
        after_epoch()
        progress.report(len(record.epochs), epoch, best=record.best == len(record.epochs))


def _run_epoch(
    learner: Learner,
    examples: Examples,
    objective: Objective,
    seed: int,
    number: int,
    progress: Progress,
) -> float:
    """Returns the mean loss for a token."""
    settings, model = learner.settings, learner.model.train()
    device = learner.parameters[0].device
    batches = examples.shuffled(settings, seed, number)
    total = torch.zeros((), device=device)
    for place, rows in enumerate(batches):
        done = (number + (place + 0.5) / len(batches)) / settings.epochs
        gold = torch.from_numpy(examples.gold.padded(rows)).to(device)
        loss = objective(model(examples.corpus.batch(rows)), gold, done).sum()
        # By a constant, so that a token counts the same in a small batch as in a full one.
        learner.step(loss / (settings.batch_sentences or settings.batch_tokens / 15), done)
        total += loss.detach()
        progress.advance(done)
    return float(total) / int(examples.lengths.sum())
