"""The training loop, which every family shares."""

import math
import time

import numpy as np

from chaintag.errors import ChaintagError, InvalidScoresError
from chaintag.families import family_of
from chaintag.model import Epoch, Model
from chaintag.model.info import dev_metric, epoch_scores
from chaintag.model.manifest import CHECKPOINT
from chaintag.training.loop.checkpoint import EpochLog, load_checkpoint, save_checkpoint
from chaintag.training.loop.progress import Progress
from chaintag.training.loop.trainer import Trainer
from chaintag.training.plan import Plan


def fit(plan: Plan) -> Model:
    """Runs the epochs, and returns the best one's model. Checkpoints go to the job's folder."""
    job, loop, log = plan.job, plan.settings.loop, EpochLog()
    trainer = family_of(plan.settings).new_trainer(plan)
    if not plan.dev:
        job.say("no fully labelled sentence can serve as a dev set: the last epoch is kept")
    folder = job.out if job.processes.is_first else None
    if job.out and job.resume and (job.out / CHECKPOINT).exists():
        log = load_checkpoint(job.out, plan, trainer)
    elif folder:
        save_checkpoint(folder, plan, trainer, log)  # shows at once whether it can be written
    for number in range(plan.parts):
        _ask_teacher(plan.part(number))
    metric = dev_metric(plan.tagset, plan.layers)
    progress = Progress(
        epochs=loop.epochs, finished=len(log.epochs), metric=metric, quiet=job.is_quiet
    )
    with progress, trainer.running():
        if log.epochs:
            progress.say(f"resuming after epoch {len(log.epochs)}")
        for number in range(len(log.epochs), loop.epochs):
            if number - log.best >= loop.patience:
                progress.say(f"stopping early: no better dev score in {loop.patience} epochs")
                break
            _run_epoch(trainer, number, log, progress, scored=bool(plan.dev))
            if folder:
                save_checkpoint(folder, plan, trainer, log)
            progress.report(number + 1, log.epochs[-1], best=log.best == number + 1)
            if job.on_epoch and _is_true(job.on_epoch(epoch_scores(number + 1, log.epochs[-1]))):
                progress.say("stopping early: on_epoch returned True")
                break
        if (best := log.epochs[log.best - 1].dev) is not None:
            progress.say(f"kept epoch {log.best}, with dev {metric} {100 * best:.2f}")
    return plan.bundle(trainer, log.weights, log.epochs, log.best)


def _run_epoch(
    trainer: Trainer, number: int, log: EpochLog, progress: Progress, *, scored: bool
) -> None:
    began = time.perf_counter()
    try:
        loss = trainer.run_epoch(number, progress)
        dev = trainer.dev_score() if scored and math.isfinite(loss) else None
    except InvalidScoresError:  # a search for paths can meet them before any loss does
        loss, dev = math.nan, None
    if not math.isfinite(loss):
        raise ChaintagError(
            f"training diverged in epoch {number + 1}. Try a lower --set learning_rate."
        )
    log.epochs.append(Epoch(loss, dev, time.perf_counter() - began))
    # Of two equal epochs the later is kept: it has learnt more of what the dev set cannot show.
    has_no_rival = not log.best or trainer.is_warming_up(log.best - 1)
    if has_no_rival or (dev or 0) >= (log.epochs[log.best - 1].dev or 0):
        log.best, log.weights = number + 1, trainer.weights()


def _is_true(answer: object) -> bool:
    """Whether a callback returned True, and not just whatever its last call gave."""
    return answer is True or answer is np.True_


def _ask_teacher(plan: Plan) -> None:
    """Has any teacher score and store the plan's text now, so that no epoch's time includes it."""
    if plan.teacher:
        _ = plan.teacher.scores
