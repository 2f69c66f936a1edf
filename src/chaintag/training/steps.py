"""A training from start to end: read, plan, fit, calibrate and save."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path

from chaintag.data.write.output import patiently
from chaintag.errors import ChaintagError
from chaintag.families.loading import read_model
from chaintag.model import Model, Settings, read_model_folder, write_model
from chaintag.model.manifest import CHECKPOINT, MANIFEST, is_ours
from chaintag.model.names import ModelName
from chaintag.model.settings import KEYS
from chaintag.model.writing import is_empty, locked
from chaintag.runtime.device import tagging_on
from chaintag.training.calibration import calibrated
from chaintag.training.fine_tuning import fine_tuning_recipe
from chaintag.training.job import Job
from chaintag.training.loop.checkpoint import check_same_plan, read_header
from chaintag.training.loop.epochs import fit
from chaintag.training.plan import Plan, comparable
from chaintag.training.planning import make_plan, trainer_for
from chaintag.training.privacy import without_private_strings
from chaintag.training.reading import read_labelled_data
from chaintag.training.recipe import Recipe
from chaintag.training.supervision.corpora import Corpora
from chaintag.training.supervision.teaching import remove_stored_scores


def train(job: Job, corpora: Corpora, dev: Corpora | None) -> Model:
    """Trains on labelled corpora. Whatever can be refused is refused before the first epoch."""
    with claimed_folder(job), tagging_on(job.device):
        job = as_resumed(job)
        return carry_out(make_plan(job, read_labelled_data(job, corpora, dev)))


def carry_out(plan: Plan) -> Model:
    """The steps after planning, which distillation shares."""
    job = plan.job
    if job.out and (model := _finished_model(job)):
        check_same_plan(job.out, comparable(model.settings) | model.training.identity, plan)
        job.say(f"{job.out} has already finished training")
        return model
    model = fit(trainer_for(job, plan.settings)(plan))
    model = calibrated(without_private_strings(model), plan)
    _save(model, job)
    return model


def as_resumed(job: Job) -> Job:
    """The job with the settings and the rules that it began with, if it is resumed."""
    if model := _finished_model(job):
        stored, rules = comparable(model.settings), {"simple_tokenizer": model.tokenizer.simple}
        rules = model.training.identity.get("began_with", rules)
    elif job.out and job.resume and (job.out / CHECKPOINT).exists():
        header = read_header(job.out)
        stored, rules = header["identity"], header.get("began_with", {})
    else:
        return job
    settings = Settings.from_json({key: value for key, value in stored.items() if key in KEYS})
    return replace(job, resumed_settings=settings, began_with=rules)


@contextmanager
def claimed_folder(job: Job) -> Iterator[None]:
    """Locks the job's folder, and refuses one in which it would destroy something unasked."""
    if job.out is None or not job.processes.is_first:
        yield
        return
    with locked(job.out):
        if is_ours(job.out / CHECKPOINT):
            held = (
                "holds an unfinished training. Pass --resume to go on, or --overwrite to restart."
            )
        elif is_ours(job.out / MANIFEST):
            held = "already holds a model. Choose another --out, or pass --overwrite."
        elif is_empty(job.out):
            held = ""
        else:
            raise ChaintagError(
                f"{job.out} is not empty, and not a chaintag model. Choose another --out."
            )
        if held and not (job.resume or job.overwrite):
            raise ChaintagError(f"{job.out} {held}")
        yield


def source_and_recipe(
    from_model: ModelName | None,
    recipe: str | PathLike[str] | None,
    changes: Mapping[str, object],
    out: str | PathLike[str] | None,
) -> tuple[Model | None, Recipe]:
    """The model that a training starts from, if any, and its recipe with the user's changes."""
    if from_model is None:
        return None, Recipe.load(recipe, changes)
    source, folder = read_model(from_model)
    check_apart(out, from_model)
    check_apart(out, folder)
    return source, fine_tuning_recipe(source, recipe, changes)


def check_apart(out: str | PathLike[str] | None, source: str | PathLike[str]) -> None:
    """Refuses an output folder in the model that is to be learnt from."""
    if out is None or not Path(source).exists():
        return
    # Folders are compared, not their names, since macOS ignores case and `resolve` does not.
    target = Path(out).resolve()
    if any(path.exists() and path.samefile(source) for path in (target, *target.parents)):
        raise ChaintagError(
            f"{source} is to be learnt from, and stays as it is. Choose another --out."
        )


def _finished_model(job: Job) -> Model | None:
    """The saved model, if the job resumes a training that has already ended."""
    out = job.out
    if out and job.resume and is_ours(out / MANIFEST) and not (out / CHECKPOINT).exists():
        return read_model_folder(out)
    return None


def _save(model: Model, job: Job) -> None:
    """The last step of a training. The checkpoint stays until the model is safe."""
    if job.out and job.processes.is_first:
        write_model(model, job.out)
        remove_stored_scores(job.out)
        patiently((job.out / CHECKPOINT).unlink)
        job.say(f"saved the model in {job.out}")
