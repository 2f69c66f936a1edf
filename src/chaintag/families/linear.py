"""The `features` family: a linear CRF over templates. It needs no PyTorch."""

from typing import TYPE_CHECKING

from chaintag.data.tagset import TagSet
from chaintag.errors import ChaintagError
from chaintag.families.family import Family, epochs_of_small_model
from chaintag.features.backend import FeatureBackend, strongest_features
from chaintag.model import Settings

if TYPE_CHECKING:
    from chaintag.training.job import Job
    from chaintag.training.loop.trainer import Trainer
    from chaintag.training.plan import Plan


def check(job: "Job", settings: Settings, tagset: TagSet) -> None:
    if job.cost is not None:
        raise ChaintagError("the features recipe trains on likelihood, and takes no cost")
    if job.processes.size > 1:
        raise ChaintagError("the features recipe trains in one process, without torchrun")


def new_trainer(plan: "Plan") -> "Trainer":
    from chaintag.training.loop.linear import LinearTrainer

    return LinearTrainer(plan)


ENTRY = Family(
    sections=("features",),
    default_epochs=epochs_of_small_model,
    new_trainer=new_trainer,
    open_backend=FeatureBackend,
    check=check,
    fine_tuning={"epochs": 3},
    recipe="features",
    takes_partial_labels=True,
    describe=lambda bundle: {"features": strongest_features(bundle)},
)
