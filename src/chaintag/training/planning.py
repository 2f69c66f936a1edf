"""The second step of a training: settles all that follows from the job and its data."""

from dataclasses import replace

from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError
from chaintag.families import family_of
from chaintag.training.corpora import TrainingData
from chaintag.training.job import Job
from chaintag.training.layers.targets import with_fitted_layers
from chaintag.training.plan import Plan, Teaching
from chaintag.training.vectors import (
    advice_without_vectors,
    coverage,
    open_vectors,
    with_normalised_words,
)


def make_plan(
    job: Job,
    data: TrainingData,
    tokenizer: Tokenizer | None = None,
    teacher: Teaching | None = None,
) -> Plan:
    """Sizes the settings, refuses what the family cannot do, normalises words and opens vectors."""
    tagset, source = data.tagset, job.source_model
    tokens = sum(len(sentence.tokens) for sentence in data.train)
    tagsets = [layer.tagset for layer in data.layers] or [tagset]
    parts = teacher.parts if teacher else 1
    settings = job.recipe.settings(
        tokens=tokens * parts,
        vectors=job.vectors is not None,
        spans=any(each.marks_spans for each in tagsets),
        documents=data.has_documents,
        format=job.format,
    )
    family = family_of(settings)
    family.check(job, settings, tagset)
    job.say(
        f"training on {f'{parts} parts, each of about ' if parts > 1 else ''}"
        f"{len(data.train):,} sentences, {tokens:,} tokens, "
        f"{_what_is_learnt(data)}; {len(data.dev):,} dev sentences; "
        f"recipe {job.recipe.name}{', with document context' if settings.reads_documents else ''}"
    )
    tokenizer = source.tokenizer if source else tokenizer or job.tokenizer_class.fit(data.train)
    as_written = data.train
    train, dev = map(tokenizer.normalise_sentences, (data.train, data.dev))
    data = replace(data, train=train, dev=dev)
    data = with_fitted_layers(data)
    vectors = source.vectors if source else None
    if job.vectors is not None:
        vectors = with_normalised_words(open_vectors(job.vectors), tokenizer)
        for line in coverage(vectors, {"training": data.train, "dev": data.dev}):
            job.say(line)
    elif not (source or teacher):
        for line in advice_without_vectors(data.train):
            job.say(line)
    plan = Plan(
        job=job,
        data=data,
        as_written=as_written,
        settings=settings,
        tokenizer=tokenizer,
        vectors=vectors,
        teacher=teacher,
    )
    if not (family.takes_partial_labels or plan.labels.are_whole):
        raise ChaintagError(
            f"the {settings.family.name} family needs every tag, and these labels lack some"
        )
    return plan


def _what_is_learnt(data: TrainingData) -> str:
    if not data.layers:
        return f"{len(data.tagset.tags)} tags ({data.tagset.scheme})"
    counts = {
        "lemmas": "edit rules",
        "nested": "{} tags, nested",
        "features": "{} sets of features",
    }
    return ", ".join(
        f"{layer.name} ({counts.get(layer.kind, '{} tags').format(len(layer.tagset.tags))})"
        for layer in data.layers
    )
