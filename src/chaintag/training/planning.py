"""The second step of a training: settles all that follows from the job and its data."""

from dataclasses import replace
from pkgutil import resolve_name

from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError, require
from chaintag.layers.heads import HEADS
from chaintag.layers.layout import kind_of
from chaintag.model import Layer, Settings
from chaintag.training.job import Job
from chaintag.training.loop.trainer import FamilyTrainer
from chaintag.training.plan import Plan
from chaintag.training.supervision.teaching import Teaching
from chaintag.training.supervision.training_data import TrainingData, in_layer
from chaintag.training.vectors import (
    advice_without_vectors,
    coverage,
    open_vectors,
    with_normalised_words,
)

_WHAT_IS_COUNTED = {
    "lemmas": "edit rules",
    "nested": "{count} tags, nested",
    "features": "{count} sets of features",
}


def make_plan(
    job: Job,
    data: TrainingData,
    tokenizer: Tokenizer | None = None,
    teacher: Teaching | None = None,
) -> Plan:
    """Sizes the settings, refuses what the family cannot do, normalises words and opens vectors."""
    source, parts = job.source_model, teacher.parts if teacher else 1
    tokens = sum(len(sentence.tokens) for sentence in data.train)
    settings = job.recipe.settings(
        tokens=tokens * parts,
        vectors=job.vectors is not None,
        spans=any(layer.tagset.marks_spans for layer in data.layers),
        documents=data.has_documents,
        resumed=job.resumed_settings,
    )
    data = replace(data, layers=tuple(replace(x, head=settings.head) for x in data.layers))
    _check(job, settings, data.layers)
    job.say(
        f"training on {f'{parts} parts, each of about ' if parts > 1 else ''}"
        f"{len(data.train):,} sentences, {tokens:,} tokens, "
        f"{', '.join(map(_described, data.layers))}; {len(data.dev):,} dev sentences; "
        f"recipe {job.recipe.name}{', with document context' if settings.reads_documents else ''}"
    )
    tokenizer = source.tokenizer if source else tokenizer
    if source and not teacher and any(sentence.multiwords for sentence in data.train):
        # Or raw text would give the model tokens, such as "del", that its treebank never shows.
        tokenizer = source.tokenizer.with_multiwords_of(Tokenizer.fit(data.train))
    tokenizer = tokenizer or Tokenizer.fit(data.train, simple=job.has_simple_tokenizer)
    as_written = data.train
    train, dev = map(tokenizer.normalise_sentences, (data.train, data.dev))
    data = replace(data, train=train, dev=dev)
    vectors = source.vectors if source else None
    if job.vectors is not None:
        vectors = with_normalised_words(open_vectors(job.vectors), tokenizer)
        for line in coverage(vectors, {"training": data.train, "dev": data.dev}):
            job.say(line)
    elif job.family.takes_vectors and not (source or teacher):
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
    plan = replace(plan, data=replace(data, layers=tuple(_fitted(plan, x) for x in data.layers)))
    if not (job.family.takes_partial_labels or all(x.are_whole for x in plan.labels.values())):
        raise ChaintagError(
            f"the {settings.family.name} family needs every tag, and these labels lack some"
        )
    return plan


def trainer_for(job: Job, settings: Settings) -> type[FamilyTrainer]:
    """The family's native trainer if that can do the job, and else the one in PyTorch."""
    native, in_pytorch = job.family.native_trainer, job.family.pytorch_trainer
    if in_pytorch and not (native and resolve_name(native).can_do(job, settings)):
        require("torch", extra=job.family.extra)
        native = None
    trainer: type[FamilyTrainer] = resolve_name(str(native or in_pytorch))
    return trainer


def _check(job: Job, settings: Settings, layers: tuple[Layer, ...]) -> None:
    """Refuses settings that the family or the layers cannot follow, before the slow steps."""
    family, head = settings.family.name, settings.head
    if job.vectors is not None and not job.family.takes_vectors:
        raise ChaintagError(f"a {family} has its own embeddings. Leave --vectors out.")
    if not job.family.is_network and [layer.kind for layer in layers] != ["tags"]:
        raise ChaintagError(
            f"this training has several layers or nested entities, but the {family} family cannot "
            "learn them. Use --recipe fast."
        )
    if settings.supervision.unknown_o and not any(x.tagset.marks_spans for x in layers):
        raise ChaintagError("unknown_o is about spans, and these tags mark none")
    if not (head.constrain or HEADS[head.name].can_decode_freely):
        raise ChaintagError("constrain=false is for head=independent; the others train constrained")
    trainer_for(job, settings).check(job, settings, layers)


def _fitted(plan: Plan, layer: Layer) -> Layer:
    """The layer with the lexicon or the levels that the training set calls for."""
    kind, old = kind_of(layer), plan.job.began_with.get("lexicons", {}).get(layer.kind, {})
    # A teacher's chain has its levels already, so the teacher need not be asked yet.
    sentences = in_layer(plan.train, layer.name) if kind.is_chain else plan.examples_of(layer)
    return kind.fitted(replace(layer, lexicon={**layer.lexicon, **old}), sentences)


def _described(layer: Layer) -> str:
    text = _WHAT_IS_COUNTED.get(layer.kind, "{count} tags").format(count=len(layer.tagset.tags))
    return f"{layer.name} ({text})" if layer.name else f"{text} ({layer.tagset.scheme})"
