"""The second step of a training: settles all that follows from the job and its data."""

from chaintag.data import Tokenizer
from chaintag.errors import ChaintagError
from chaintag.training.families import family_of
from chaintag.training.job import Job
from chaintag.training.plan import Plan, Teaching
from chaintag.training.supervision.corpora import TrainingData
from chaintag.training.vectors import coverage, open_vectors


def make_plan(
    job: Job,
    data: TrainingData,
    tokenizer: Tokenizer | None = None,
    teacher: Teaching | None = None,
) -> Plan:
    """Sizes the settings to the data, refuses what the family cannot do, and opens the vectors."""
    tagset, source = data.tagset, job.source_model
    tokens = sum(len(sentence.tokens) for sentence in data.train)
    settings = job.recipe.settings(
        tokens=tokens, vectors=job.vectors is not None, spans=tagset.marks_spans
    )
    family = family_of(settings)
    family.check(job, settings, tagset)
    job.say(
        f"training on {len(data.train):,} sentences, {tokens:,} tokens, "
        f"{len(tagset.tags)} tags ({tagset.scheme}); {len(data.dev):,} dev sentences; "
        f"recipe {job.recipe.name}"
    )
    vectors = source.vectors if source else None
    if job.vectors is not None:
        vectors = open_vectors(job.vectors)
        for line in coverage(vectors, {"training": data.train, "dev": data.dev}):
            job.say(line)
    plan = Plan(
        job=job,
        data=data,
        settings=settings,
        tokenizer=source.tokenizer if source else tokenizer or Tokenizer.fit(data.train),
        vectors=vectors,
        teacher=teacher,
    )
    if not (family.takes_partial_labels or plan.labels.are_whole):
        raise ChaintagError(
            f"the {settings.family.name} family needs every tag, and these labels lack some"
        )
    return plan
