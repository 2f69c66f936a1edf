"""The training loop, which every family shares."""

import math
import time
from dataclasses import replace
from statistics import fmean

import numpy as np

from chaintag.errors import ChaintagError, InvalidScoresError
from chaintag.model import Epoch, Model
from chaintag.model.manifest import CHECKPOINT
from chaintag.model.model import dev_metric, epoch_scores
from chaintag.training.loop.checkpoint import EpochLog, load_checkpoint, save_checkpoint
from chaintag.training.loop.progress import Progress
from chaintag.training.loop.trainer import FamilyTrainer


def fit(trainer: FamilyTrainer) -> Model:
    """The third step of a training: runs the epochs, and returns the best one's model."""
    plan, log = trainer.plan, EpochLog()
    job, loop = plan.job, plan.settings.loop
    if not plan.dev:
        job.say("no fully labelled sentence can serve as a dev set: the last epoch is kept")
    folder = job.out if job.processes.is_first else None
    if job.out and job.resume and (job.out / CHECKPOINT).exists():
        log = load_checkpoint(job.out, trainer)
    elif folder:
        save_checkpoint(folder, trainer, log)  # shows at once whether it can be written
    if plan.teacher:  # It scores all the text now, so that no epoch's time includes that.
        for number in range(plan.parts):
            (plan.teacher.part(number) if number else plan.teacher).store()
    metric = dev_metric(plan.layers)
    progress = Progress(
        epochs=loop.epochs, finished=len(log.epochs), metric=metric, quiet=job.is_quiet
    )
    with progress.bar, trainer.running():
        if log.epochs:
            progress.say(f"resuming after epoch {len(log.epochs)}")
        for number in range(len(log.epochs), loop.epochs):
            if number - log.best >= loop.patience:
                progress.say(f"stopping early: no better dev score in {loop.patience} epochs")
                break
            _run_epoch(trainer, number, log, progress, scored=bool(plan.dev))
            if folder:
                save_checkpoint(folder, trainer, log)
            progress.report(number + 1, log.epochs[-1], best=log.best == number + 1)
            if job.on_epoch and _is_true(job.on_epoch(epoch_scores(number + 1, log.epochs[-1]))):
                progress.say("stopping early: on_epoch returned True")
                break
        if (best := log.epochs[log.best - 1].dev) is not None:
            progress.say(f"kept epoch {log.best}, with dev {metric} {100 * best:.2f}")
        if len(log.dev_scores) > 1:
            each = (f"{name} {100 * score:.2f}" for name, score in log.dev_scores.items())
            progress.say(f"dev scores: {', '.join(each)}")
    model = trainer.model(log.weights)
    return replace(
        model,
        layers=tuple(replace(x, dev=log.dev_scores.get(x.name)) for x in model.layers),
        training=replace(model.training, epochs=tuple(log.epochs), best=log.best),
    )


def _run_epoch(
    trainer: FamilyTrainer, number: int, log: EpochLog, progress: Progress, *, scored: bool
) -> None:
    began = time.perf_counter()
    try:
        loss = trainer.run_epoch(number, progress)
        scores = trainer.dev_scores() if scored and math.isfinite(loss) else {}
    except InvalidScoresError:  # a search for paths can meet them before any loss does
        loss, scores = math.nan, {}
    if not math.isfinite(loss):
        raise ChaintagError(
            f"training diverged in epoch {number + 1}. Try a lower --set learning_rate."
        )
    dev = fmean(scores.values()) if scores else None
    log.epochs.append(Epoch(loss, dev, time.perf_counter() - began))
    # Of two equal epochs the later is kept: it has learnt more of what the dev set cannot show.
    has_no_rival = not log.best or trainer.is_warming_up(log.best - 1)
    if has_no_rival or (dev or 0) >= (log.epochs[log.best - 1].dev or 0):
        log.best, log.weights, log.dev_scores = number + 1, trainer.weights(), scores


def _is_true(answer: object) -> bool:
    """Whether a callback returned True, and not just whatever its last call gave."""
    return answer is True or answer is np.True_
