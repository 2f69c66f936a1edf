"""A training's output folder: who may write there, and what is saved in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from chaintag.data.write.sharing import patiently
from chaintag.errors import ChaintagError
from chaintag.model import Model, read_bundle, write_bundle
from chaintag.model.manifest import CHECKPOINT, MANIFEST, is_ours
from chaintag.model.writing import is_empty, locked
from chaintag.training.job import Job
from chaintag.training.loop.checkpoint import check_same_plan
from chaintag.training.plan import Plan, comparable

# The teacher's scores for a part of the text. The blank is empty for part 0, and else as "-1".
TEACHER_SCORES = "teacher{}.safetensors"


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


def finished_model(plan: Plan) -> Model | None:
    """The saved model, if the job resumes a training that has already ended."""
    out = plan.job.out
    if not (out and plan.job.resume and is_ours(out / MANIFEST)) or (out / CHECKPOINT).exists():
        return None
    bundle = read_bundle(out)
    check_same_plan(out, comparable(bundle.settings) | bundle.training.identity, plan)
    plan.job.say(f"{out} has already finished training")
    return bundle


def save_model(bundle: Model, job: Job) -> None:
    """The last step of a training. The checkpoint stays until the model is safe."""
    if job.out and job.processes.is_first:
        write_bundle(bundle, job.out)
        for blank in ("", "-[0-9]*"):
            for path in job.out.glob(TEACHER_SCORES.format(blank)):
                patiently(path.unlink)
        patiently((job.out / CHECKPOINT).unlink)
        job.say(f"saved the model in {job.out}")
