"""A training from start to end: read, plan, fit, calibrate and save."""

from chaintag.model import Model
from chaintag.runtime.device import tagging_on
from chaintag.training.calibration import calibrated
from chaintag.training.corpora import Corpora
from chaintag.training.job import Job
from chaintag.training.layers.dev import with_calibrated_layers
from chaintag.training.loop.epochs import fit
from chaintag.training.output_folder import claimed_folder, finished_model, save_model
from chaintag.training.plan import Plan
from chaintag.training.planning import make_plan
from chaintag.training.reading import read_labelled_data
from chaintag.training.replacing_types import with_origins


def train(job: Job, corpora: Corpora, dev: Corpora | None) -> Model:
    """Trains on labelled corpora. Whatever can be refused is refused before the first epoch."""
    with claimed_folder(job), tagging_on(job.device):
        data = read_labelled_data(job, corpora, dev)
        if job.replace_types:
            job, data = with_origins(job, data)
        return carry_out(make_plan(job, data))


def carry_out(plan: Plan) -> Model:
    """The steps after planning, which distillation shares."""
    if finished := finished_model(plan):
        return finished
    bundle = fit(plan)
    bundle = (with_calibrated_layers if plan.layers else calibrated)(bundle, plan)
    save_model(bundle, plan.job)
    return bundle
