"""The transformer family: a pretrained encoder, fine-tuned under a head."""

from typing import TYPE_CHECKING

from chaintag.data.tagset import TagSet
from chaintag.errors import ChaintagError, require
from chaintag.families.family import NETWORK_FINE_TUNING, NETWORK_SECTIONS, Family
from chaintag.heads import head_of
from chaintag.model import Model, Settings
from chaintag.model.folder import ENCODER_GRAPH
from chaintag.runtime.backend import Backend
from chaintag.runtime.transformer.backend import TransformerBackend
from chaintag.runtime.transformer.exported import ExportedEncoder

if TYPE_CHECKING:
    from chaintag.training.job import Job
    from chaintag.training.loop.trainer import Trainer
    from chaintag.training.plan import Plan


def open_backend(bundle: Model) -> Backend:
    head = head_of(bundle.settings, bundle.layers)
    if head.runtime and ENCODER_GRAPH in bundle.files:
        return TransformerBackend(bundle, head.runtime, ExportedEncoder)
    require("torch", extra="transformers")
    from chaintag.nn.transformer.backend import PyTorchTransformerBackend
    from chaintag.nn.transformer.encoder import TaggingEncoder

    if head.runtime:
        return TransformerBackend(bundle, head.runtime, TaggingEncoder)
    return PyTorchTransformerBackend(bundle, head)


def check(job: "Job", settings: Settings, tagset: TagSet) -> None:
    if job.vectors is not None:
        raise ChaintagError("a transformer has its own embeddings. Leave --vectors out.")
    require("torch", extra="transformers")
    from chaintag.training.pytorch.loss import Loss

    Loss(settings, tagset, job.cost)


def new_trainer(plan: "Plan") -> "Trainer":
    from chaintag.training.pytorch.transformer import TransformerTrainer

    return TransformerTrainer(plan)


def export(bundle: Model, int8: bool) -> Model:
    require("torch", extra="transformers")
    from chaintag.nn.transformer.export import export_bundle

    return export_bundle(bundle, int8=int8)


ENTRY = Family(
    sections=("transformer", *NETWORK_SECTIONS),
    default_epochs=lambda tokens: min(max(4 * (200_000 / tokens) ** 0.4, 2), 20),
    new_trainer=new_trainer,
    open_backend=open_backend,
    check=check,
    fine_tuning=NETWORK_FINE_TUNING | {"encoder_learning_rate": 2e-5},
    recipe="transformer",
    takes_partial_labels=True,
    takes_layers=True,
    can_be_student=True,
    export=export,
)
