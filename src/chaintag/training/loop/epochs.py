"""The one training loop."""

import math
import time
from pathlib import Path

from chaintag.bundle import Bundle, Epoch
from chaintag.bundle.folder import CHECKPOINT
from chaintag.errors import ChaintagError
from chaintag.training.loop.checkpoint import Record, load_checkpoint, save_checkpoint
from chaintag.training.loop.progress import Progress
from chaintag.training.output_folder import comparable
from chaintag.training.plan import Run, Trainer


def fit(run: Run, trainer: Trainer, folder: Path | None, *, resume: bool, quiet: bool) -> Bundle:
    """The best epoch's model, not yet calibrated. Checkpoints go to `folder`."""
    settings, record = run.settings, Record()
    identity = comparable(settings) | run.identity
    if folder and resume and (folder / CHECKPOINT).exists():
        record = load_checkpoint(folder, identity, trainer)
    elif folder and run.team.leads:
        # This claims the folder, and shows at once whether it can be written.
        save_checkpoint(folder, identity, trainer, record)
    if run.teacher:
        _ = run.teacher.scores  # now, so that no epoch's time includes it
    metric = "F1" if run.tagset.marks_spans else "accuracy"
    progress = Progress(
        epochs=settings.epochs, finished=len(record.epochs), metric=metric, quiet=quiet
    )
    with progress, trainer.running():
        if record.epochs:
            progress.say(f"resuming after epoch {len(record.epochs)}")
        for number in range(len(record.epochs), settings.epochs):
            if number - record.best >= settings.patience:
                progress.say(f"stopping early: no better dev score in {settings.patience} epochs")
                break
            _run_epoch(trainer, number, record, progress, scored=bool(run.dev))
            if folder and run.team.leads:
                save_checkpoint(folder, identity, trainer, record)
            progress.report(number + 1, record.epochs[-1], best=record.best == number + 1)
        if (best := record.epochs[record.best - 1].dev) is not None:
            progress.say(f"kept epoch {record.best}, with dev {metric} {100 * best:.2f}")
    return run.bundle(trainer, record.weights, record.epochs, record.best)


def _run_epoch(
    trainer: Trainer, number: int, record: Record, progress: Progress, *, scored: bool
) -> None:
    began = time.perf_counter()
    loss = trainer.run_epoch(number, progress)
    if not math.isfinite(loss):
        raise ChaintagError(
            f"training diverged in epoch {number + 1}. Try a lower --set learning_rate."
        )
    dev = trainer.dev_score() if scored else None
    record.epochs.append(Epoch(loss, dev, time.perf_counter() - began))
    # Of equals the later is kept, since it has learnt more of what the dev set cannot show.
    unrivalled = not record.best or trainer.is_warming_up(record.best - 1)
    if unrivalled or (dev or 0) >= (record.epochs[record.best - 1].dev or 0):
        record.best, record.weights = number + 1, trainer.weights()
