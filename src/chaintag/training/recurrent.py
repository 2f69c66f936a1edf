"""Trains the recurrent models, in PyTorch."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from chaintag.errors import ChaintagError
from chaintag.nn.model import Model
from chaintag.runtime.batch import Corpus, like_lengths
from chaintag.runtime.lexicon import Lexicon, feature_sizes
from chaintag.training.examples import Examples, count_words
from chaintag.training.learner import Learner
from chaintag.training.objective import Objective
from chaintag.training.progress import Progress
from chaintag.training.run import Arrays, Run

_DEV_BATCH_TOKENS = 2000
# A batch that is counted in tokens is weighed as if its sentences were this long.
_SENTENCE_TOKENS = 15


class RecurrentTrainer:
    def __init__(self, run: Run, objective: Objective) -> None:
        self.run, self.objective, settings = run, objective, run.settings
        if not (run.vectors or feature_sizes(settings, 0) or settings.characters == "cnn"):
            raise ChaintagError(
                "these settings leave the model no input. Raise word_size, or give vectors."
            )
        lexicon = Lexicon.fit(count_words(run.train), run.vectors, settings)
        self.vocabularies = lexicon.vocabularies
        self.examples = Examples(run.train, lexicon, run.tagset)
        steps = len(self.examples.shuffled(settings, run.seed, 0))
        with self.running():
            self.learner = Learner(self._new_model(lexicon), settings, steps)
        dev = Corpus([sentence.tokens for sentence in run.dev], lexicon)
        groups = like_lengths(dev.tokens.lengths, _DEV_BATCH_TOKENS)
        self._dev = [(rows.tolist(), dev.batch(rows)) for rows in groups]

    @contextmanager
    def running(self) -> Iterator[None]:
        """Leaves the caller's random state, gradient mode and thread count as they were."""
        before = torch.get_num_threads()
        torch.set_num_threads(self.run.threads)
        try:
            with (
                torch.random.fork_rng(devices=range(torch.cuda.device_count())),
                torch.enable_grad(),
            ):
                yield
        finally:
            torch.set_num_threads(before)

    def run_epoch(self, number: int, progress: Progress) -> float:
        settings, examples, learner = self.run.settings, self.examples, self.learner
        torch.manual_seed(int(np.random.default_rng([self.run.seed, number, 1]).integers(2**63)))
        model, device = learner.model.train(), learner.parameters[0].device
        batches = examples.shuffled(settings, self.run.seed, number)
        # A constant, so that a token counts the same in a small batch as in a full one.
        sentences = settings.batch_sentences or settings.batch_tokens / _SENTENCE_TOKENS
        total = torch.zeros((), device=device)
        for place, rows in enumerate(batches):
            done = (number + (place + 0.5) / len(batches)) / settings.epochs
            gold = torch.from_numpy(examples.gold.padded(rows)).to(device)
            loss = self.objective(model(examples.corpus.batch(rows)), gold, done).sum()
            learner.step(loss / sentences, done)
            total += loss.detach()
            progress.advance(done)
        return float(total) / int(examples.lengths.sum())

    @torch.no_grad()
    def dev_score(self) -> float:
        model = self.learner.averaged.eval()
        paths: dict[int, list[int]] = {}
        for rows, batch in self._dev:
            paths.update(zip(rows, model(batch).best()[0].tolist(), strict=True))
        return self.run.score(paths)

    def is_warming_up(self, number: int) -> bool:
        return self.objective.is_warming_up((number + 1) / self.run.settings.epochs - 1e-9)

    def weights(self) -> Arrays:
        return _arrays(self.learner.averaged.state_dict())

    def state(self) -> Arrays:
        return _arrays(self.learner.state())

    def restore(self, state: Arrays) -> None:
        self.learner.restore({name: torch.tensor(array) for name, array in state.items()})

    def _new_model(self, lexicon: Lexicon) -> Model:
        torch.manual_seed(self.run.seed)
        settings, corpus = self.run.settings, self.examples.corpus
        model = Model(settings, lexicon, self.run.tagset.for_training())
        counts = np.bincount([0])
        if "word" in lexicon.vocabularies:
            rows = corpus.words.features[corpus.tokens.values, 0]
            counts = np.bincount(rows, minlength=lexicon.rows("word"))
        model.initialise(lexicon, torch.tensor(counts, dtype=torch.float32))
        return model.to(_device(settings.device))


def _arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise ChaintagError(f"the device {name!r} is not available. Try auto or cpu.") from None
