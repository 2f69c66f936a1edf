"""Trains a student on a teacher's chains over unlabelled text, and on any labels."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError
from tqdm import tqdm

from chaintag.bundle import Bundle
from chaintag.bundle.folder import TEACHER_SCORES
from chaintag.caching import cached_property
from chaintag.data import Input, Sentence, Tokenizer
from chaintag.decoding.notation import Notation, Rules
from chaintag.errors import ChaintagError
from chaintag.runtime.backend import chain_groups, document_of
from chaintag.training.job import Job
from chaintag.training.plan import ChainScores, checksum, checksum_arrays
from chaintag.training.supervision import corpora
from chaintag.training.supervision.corpora import Corpora, Labelled, TrainingData
from chaintag.training.workflows.teachers import Teacher, open_teacher

_CHUNK_TOKENS = 16_384

# From the further columns that a teacher needs, to the unlabelled inputs.
Texts = Callable[[Sequence[str | int]], Iterable[Input]]


def distill(
    job: Job, name: str, texts: Texts, train: Corpora | None, dev: Labelled | None
) -> Bundle:
    if job.recipe.preview().family == "features":
        raise ChaintagError("the features recipe cannot be a student. Choose another --recipe.")
    inputs = _some(texts(()))
    teacher = open_teacher(name, job.backend, lambda own: list(islice(_split(inputs, own), 200)))
    inputs = _some(texts(teacher.columns)) if teacher.columns else inputs
    material, tokenizer = TrainingData(teacher.tagset, [], []), teacher.tokenizer
    if train is not None:
        material = _labelled(job, train, teacher, name)
        tokenizer = Tokenizer.fit(material.train)
    unlabelled = list(_split(inputs, tokenizer))
    material = job.with_dev(material, dev)
    if not material.dev:
        held = corpora.hold_out(unlabelled, range(1, len(unlabelled)), job.seed)
        rest = TrainingData(material.tagset, unlabelled, [frozenset()] * len(unlabelled)).split(
            held
        )
        job.say(f"no dev set: the teacher's tags on {len(held):,} held-out sentences serve as one")
        unlabelled = list(rest.train)
        material = replace(material, dev=_tagged(rest.dev, teacher, job.own_threads))
    material = replace(
        material,
        train=[*material.train, *unlabelled],
        unmarked=[*material.unmarked, *[frozenset()] * len(unlabelled)],
    )
    run = job.plan(material, tokenizer)
    return job.carry_out(replace(run, teacher=_Teaching(teacher, material, job)))


def _some(inputs: Iterable[Input]) -> list[Input]:
    kept = [given for given in inputs if "".join(given.content).strip()]
    if not kept:
        raise ChaintagError("the unlabelled text is empty")
    return kept


def _split(inputs: Iterable[Input], tokenizer: Tokenizer) -> Iterator[Sentence]:
    """The sentences of one raw text are one document."""
    for number, given in enumerate(inputs):
        yield from (own for own in given.sentences(tokenizer, -1 - number) if own.tokens)


def _labelled(job: Job, train: Corpora, teacher: Teacher, name: str) -> TrainingData:
    material = job.read(train, teacher.tagset)
    if extra := sorted(material.tagset.labels - teacher.tagset.labels):
        raise ChaintagError(
            f"the labelled data has {', '.join(extra[:10])}, which {name} never gives. Rename or "
            "drop it with --map-types, or add it to the student afterwards with `train --from`."
        )
    if not material.tagset.marks_spans:
        return replace(material, tagset=teacher.tagset)
    # The student answers in the scheme of the user's own labels.
    scheme = material.train[0].scheme or material.tagset.scheme
    own = replace(teacher.tagset.for_training(), scheme=scheme)
    return material if scheme == "IO" else replace(material, tagset=Notation(own).written)


def _tagged(sentences: Sequence[Sentence], teacher: Teacher, threads: int) -> list[Sentence]:
    """With the teacher's best tags."""
    tagged, training = list(sentences), teacher.tagset.for_training()
    if not tagged:
        return []
    scores = _legal(teacher.score(sentences, threads), teacher)
    lengths = np.array([len(sentence.tokens) for sentence in sentences])
    for rows, posterior in chain_groups(scores.tokens, lengths, *scores.edges):
        for row, path in zip(rows.tolist(), posterior.best().tolist(), strict=True):
            tags = tuple(training.tags[tag] for tag in path[: lengths[row]])
            tagged[row] = replace(tagged[row], tags=tags, scheme=training.scheme)
    return tagged


def _legal(scores: ChainScores, teacher: Teacher) -> ChainScores:
    rules = Rules.of(teacher.tagset.for_training())
    return ChainScores(scores.tokens, Rules(*map(np.add, scores.edges, rules)))


@dataclass
class _Teaching:
    teacher: Teacher
    material: TrainingData
    job: Job

    @property
    def identity(self) -> int:
        return self.teacher.identity

    @cached_property
    def scores(self) -> ChainScores:
        """They lie in the model's folder while it trains, for a training that resumes."""
        train, folder = self.material.train, self.job.out
        whole = set(corpora.scorable(self.material, self.job.recipe.preview()))
        taught = [place not in whole for place in range(len(train))]
        key = checksum([self.identity, taught, [(s.tokens, s.document) for s in train]])
        if folder and (folder / TEACHER_SCORES).exists():
            try:
                arrays = safetensors.numpy.load_file(folder / TEACHER_SCORES)
                if arrays.pop("key").tolist() == [key, checksum_arrays(arrays)]:
                    return ChainScores(arrays.pop("tokens"), Rules(**arrays))
            except (SafetensorError, KeyError):
                self.job.say("the teacher's stored scores are damaged, and are computed again")
        scores = _legal(self._computed(taught), self.teacher)
        if folder and self.job.team.leads:
            arrays = {"tokens": scores.tokens, **scores.edges._asdict()}
            arrays["key"] = np.array([key, checksum_arrays(arrays)])
            # Not `write_whole`, which needs copies in memory. The checksum finds a torn file.
            safetensors.numpy.save_file(arrays, folder / TEACHER_SCORES)
        return scores

    def _computed(self, taught: Sequence[bool]) -> ChainScores:
        """A sentence that is fully labelled needs no teacher, and gets zeros."""
        train, hidden = self.material.train, self.job.is_quiet or None
        lengths = [len(sentence.tokens) for sentence in train]
        places, done = np.flatnonzero(np.repeat(taught, lengths)), 0
        self.job.say(f"the teacher scores {len(places):,} tokens")
        with tqdm(
            total=len(places), unit=" tokens", unit_scale=True, leave=False, disable=hidden
        ) as bar:
            for chunk in _chunks(list(compress(train, taught))):
                part = self.teacher.score(chunk, self.job.own_threads)
                if not done:
                    tokens = np.zeros((sum(lengths), part.tokens.shape[1]), np.float32)
                tokens[places[done : (done := done + len(part.tokens))]] = part.tokens
                bar.update(len(part.tokens))
        return ChainScores(tokens, part.edges)


def _chunks(sentences: Sequence[Sentence]) -> Iterator[list[Sentence]]:
    """They end between documents, unless one is huge."""
    chunk: list[Sentence] = []
    tokens = 0
    for sentence in sentences:
        document = document_of(sentence)
        goes_on = bool(chunk and document) and document == document_of(chunk[-1])
        if tokens >= _CHUNK_TOKENS * (2 if goes_on else 1):
            yield chunk
            chunk, tokens = [], 0
        chunk.append(sentence)
        tokens += len(sentence.tokens)
    yield chunk
