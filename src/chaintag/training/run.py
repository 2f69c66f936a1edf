"""One training, from the files to the finished bundle."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from chaintag.bundle import Bundle, Calibration, Settings, Training
from chaintag.bundle.folder import CHECKPOINT
from chaintag.data import Sentence, TagSet, Tokenizer
from chaintag.data.vectors import Vectors
from chaintag.errors import ChaintagError
from chaintag.nn.model import Model
from chaintag.runtime.lexicon import Lexicon
from chaintag.training.checkpoint import load_checkpoint, save_checkpoint
from chaintag.training.examples import Examples, count_words
from chaintag.training.folder import comparable
from chaintag.training.learner import Learner
from chaintag.training.loop import DevSet, Record, run_epochs
from chaintag.training.objective import Objective
from chaintag.training.progress import Progress


@dataclass(frozen=True, kw_only=True)
class Run:
    train: Sequence[Sentence]
    dev: Sequence[Sentence]
    vectors: Vectors | None
    tagset: TagSet
    recipe: str
    settings: Settings
    objective: Objective
    seed: int
    quiet: bool

    def identity(self) -> dict[str, Any]:
        """What decides the result, apart from the settings."""
        rows = [[(s.tokens, s.tags) for s in part] for part in (self.train, self.dev)]
        vectors = self.vectors and zlib.crc32(np.ascontiguousarray(self.vectors.table).data)
        return {
            "seed": self.seed,
            "data": zlib.crc32(json.dumps(rows).encode()),
            "vectors": vectors,
            "vector words": self.vectors and zlib.crc32(json.dumps(self.vectors.words).encode()),
        }

    def fit(self, folder: Path | None, *, resume: bool) -> Bundle:
        """The best epoch's model, not yet calibrated. Checkpoints go to `folder`."""
        settings = self.settings
        lexicon = Lexicon.fit(count_words(self.train), self.vectors, settings)
        examples = Examples(self.train, lexicon, self.tagset)
        steps = len(examples.shuffled(settings, self.seed, 0))
        learner = Learner(self._new_model(lexicon, examples), settings, steps)
        identity = self.identity()
        everything = comparable(settings) | identity
        record = Record()
        if folder and resume and (folder / CHECKPOINT).exists():
            record = load_checkpoint(folder, everything, learner)

        def save() -> None:
            if folder:
                save_checkpoint(folder, everything, learner, record)

        save()  # claims the folder, and shows at once whether it can be written
        metric = "F1" if self.tagset.marks_spans else "accuracy"
        with Progress(
            epochs=settings.epochs, finished=len(record.epochs), metric=metric, quiet=self.quiet
        ) as progress:
            if record.epochs:
                progress.say(f"resuming after epoch {len(record.epochs)}")
            dev = DevSet(self.dev, lexicon, self.tagset)
            run_epochs(
                learner,
                examples,
                dev,
                self.objective,
                record,
                seed=self.seed,
                progress=progress,
                after_epoch=save,
            )
            best = record.epochs[record.best - 1]
            progress.say(f"kept epoch {record.best}, with dev {metric} {100 * best.dev:.2f}")
        return Bundle(
            settings=settings,
            tagset=self.tagset,
            tokenizer=Tokenizer.fit(self.train),
            vocabularies=lexicon.vocabularies,
            vectors=self.vectors,
            weights={name: tensor.numpy() for name, tensor in record.weights.items()},
            calibration=Calibration(),
            training=Training(self.recipe, identity, tuple(record.epochs), record.best),
        )

    def _new_model(self, lexicon: Lexicon, examples: Examples) -> Model:
        torch.manual_seed(self.seed)
        model = Model(self.settings, lexicon, self.tagset.for_training())
        counts = np.bincount([0])
        if "word" in lexicon.vocabularies:
            rows = examples.corpus.words.features[examples.corpus.tokens.values, 0]
            counts = np.bincount(rows, minlength=lexicon.rows("word"))
        model.initialise(lexicon, torch.tensor(counts, dtype=torch.float32))
        return model.to(pick_device(self.settings.device))


def pick_device(name: str) -> torch.device:
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise ChaintagError(f"the device {name!r} is not available. Try auto or cpu.") from None
