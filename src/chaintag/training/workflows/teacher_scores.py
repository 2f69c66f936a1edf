"""A teacher's scores for a student's training set, computed once and kept for resuming."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError
from tqdm import tqdm

from chaintag.caching import cached_property
from chaintag.data import Sentence
from chaintag.decoding.notation import Rules
from chaintag.errors import ChaintagError
from chaintag.memory import check_memory
from chaintag.runtime.backend import document_of
from chaintag.training.job import Job
from chaintag.training.output_folder import TEACHER_SCORES
from chaintag.training.plan import ChainScores, checksum, checksum_arrays
from chaintag.training.supervision.corpora import TrainingData
from chaintag.training.supervision.dev_set import scorable
from chaintag.training.workflows.teachers import Teacher

_CHUNK_TOKENS = 16_384


def within_rules(scores: ChainScores, teacher: Teacher) -> ChainScores:
    """The scores with -inf for every illegal transition."""
    rules = Rules.of(teacher.tagset.for_training())
    return ChainScores(scores.tokens, Rules(*map(np.add, scores.edges, rules)))


@dataclass
class TeacherScores:
    """A teacher's part in a plan."""

    teacher: Teacher
    data: TrainingData
    job: Job

    @property
    def identity(self) -> int:
        return self.teacher.identity

    @cached_property
    def scores(self) -> ChainScores:
        """The teacher's chains. They lie in the student's folder until it is trained."""
        train, folder = self.data.train, self.job.out
        whole = set(scorable(self.data, self.job.settings.supervision))
        taught = [place not in whole for place in range(len(train))]
        key = checksum([self.identity, taught, [(s.tokens, s.document) for s in train]])
        if folder and (folder / TEACHER_SCORES).exists():
            try:
                arrays = safetensors.numpy.load_file(folder / TEACHER_SCORES)
                if arrays.pop("key").tolist() == [key, checksum_arrays(arrays)]:
                    return ChainScores(arrays.pop("tokens"), Rules(**arrays))
            except (SafetensorError, KeyError):
                self.job.say("the teacher's stored scores are damaged, and are computed again")
        scores = within_rules(self._computed(taught), self.teacher)
        if folder and self.job.processes.is_first:
            arrays = {"tokens": scores.tokens, **scores.edges._asdict()}
            arrays["key"] = np.array([key, checksum_arrays(arrays)])
            # Not `write_whole`, which needs copies in memory. The checksum finds a torn file.
            try:
                safetensors.numpy.save_file(arrays, folder / TEACHER_SCORES)
            except SafetensorError as error:
                raise ChaintagError(
                    f"{folder / TEACHER_SCORES}: cannot write it: {error}"
                ) from None
        return scores

    def _computed(self, taught: Sequence[bool]) -> ChainScores:
        """Asks the teacher. A sentence that is not `taught` is fully labelled, and gets zeros."""
        train, hidden = self.data.train, self.job.is_quiet or None
        lengths = [len(sentence.tokens) for sentence in train]
        places, done = np.flatnonzero(np.repeat(taught, lengths)), 0
        self.job.say(f"the teacher scores {len(places):,} tokens")
        with tqdm(
            total=len(places), unit=" tokens", unit_scale=True, leave=False, disable=hidden
        ) as bar:
            for chunk in _chunks(list(compress(train, taught))):
                part = self.teacher.score(chunk, self.job.process_threads)
                if not done:
                    shape = sum(lengths), part.tokens.shape[1]
                    job = f"the teacher's scores for {shape[0]:,} tokens"
                    check_memory(4 * shape[0] * shape[1], f"keeping {job}", "Give less text.")
                    tokens = np.zeros(shape, np.float32)
                tokens[places[done : (done := done + len(part.tokens))]] = part.tokens
                bar.update(len(part.tokens))
        return ChainScores(tokens, part.edges)


def _chunks(sentences: Sequence[Sentence]) -> Iterator[list[Sentence]]:
    """The sentences in chunks that end between documents, unless a document is huge."""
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
