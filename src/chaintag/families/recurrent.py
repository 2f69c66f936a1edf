"""The recurrent family: embeddings of words and characters, a BiLSTM and a head."""

from typing import TYPE_CHECKING

from chaintag.data.tagset import TagSet
from chaintag.errors import require
from chaintag.families.family import (
    NETWORK_FINE_TUNING,
    NETWORK_SECTIONS,
    Family,
    epochs_of_small_model,
)
from chaintag.heads import head_of
from chaintag.model import Model, Settings
from chaintag.runtime.backend import Backend
from chaintag.runtime.recurrent.backend import NativeBackend

if TYPE_CHECKING:
    from chaintag.training.job import Job
    from chaintag.training.loop.trainer import Trainer
    from chaintag.training.plan import Plan


def open_backend(bundle: Model) -> Backend:
    head = head_of(bundle.settings, bundle.layers)
    if head.runtime:
        return NativeBackend(bundle, head.runtime)
    from chaintag.nn.recurrent.backend import PyTorchRecurrentBackend

    return PyTorchRecurrentBackend(bundle, head)


def trains_natively(job: "Job", settings: Settings) -> bool:
    """Whether the native core can do the whole training. PyTorch does all the others."""
    default, optimiser = Settings(), settings.optimiser
    return (
        (settings.head.name, settings.head.constrain) == ("crf", True)
        and (settings.objective, job.cost) == (default.objective, None)
        and (optimiser.optimizer, settings.recurrent.initialisation) == ("adamw", "default")
        and optimiser.device in ("auto", "cpu")
        and job.processes.size == 1
        # A training of format 1 keeps the random numbers that it began with.
        and job.format > 1
    )


def check(job: "Job", settings: Settings, tagset: TagSet) -> None:
    if trains_natively(job, settings):
        return
    require("torch", extra="train")
    from chaintag.training.pytorch.loss import Loss

    Loss(settings, tagset, job.cost)


def new_trainer(plan: "Plan") -> "Trainer":
    if trains_natively(plan.job, plan.settings):
        from chaintag.training.native.trainer import NativeTrainer

        return NativeTrainer(plan)
    from chaintag.training.pytorch.recurrent import RecurrentTrainer

    return RecurrentTrainer(plan)


ENTRY = Family(
    sections=("recurrent", *NETWORK_SECTIONS),
    default_epochs=epochs_of_small_model,
    new_trainer=new_trainer,
    open_backend=open_backend,
    check=check,
    fine_tuning=NETWORK_FINE_TUNING
    | {"learning_rate": 0.002, "warmup": 0.1, "average": 0.2, "epochs": 20},
    fine_tuning_steps=1400,  # as in 20 epochs of a thousand sentences
    recipe="fast",
    takes_partial_labels=True,
    takes_layers=True,
    can_be_student=True,
)
