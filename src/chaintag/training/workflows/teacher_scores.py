"""A teacher's scores for a student's training set, computed once and kept for resuming."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError
from tqdm import tqdm

from chaintag.caching import cached_property
from chaintag.errors import ChaintagError
from chaintag.layers.decoding.notation import Rules
from chaintag.limits import check_memory
from chaintag.training.corpora import TrainingData
from chaintag.training.dev_set import scorable
from chaintag.training.job import Job
from chaintag.training.output_folder import TEACHER_SCORES
from chaintag.training.plan import ChainScores, checksum, checksum_arrays
from chaintag.training.workflows.teachers import Teacher
from chaintag.training.workflows.text_parts import TextParts, chunks


def within_rules(scores: ChainScores, teacher: Teacher) -> ChainScores:
    """The scores with -inf for every illegal transition."""
    rules = Rules.of(teacher.tagset.for_training())
    return ChainScores(scores.tokens, Rules(*map(np.add, scores.edges, rules)))


@dataclass(kw_only=True)
class TeacherScores:
    """A teacher's role in a plan, for one part of the text.

    The scores lie in the student's folder until it is trained. Only the first of `torchrun`'s
    processes writes there, and the others keep theirs in `scratch`.
    """

    teacher: Teacher
    job: Job
    labelled: TrainingData
    text: TextParts
    scratch: Path
    data: TrainingData  # the labelled data, and then this part's text
    number: int = 0

    @property
    def identity(self) -> int:
        return self.teacher.identity

    @property
    def text_identity(self) -> int:
        return self.text.identity if self.parts > 1 else 0

    @property
    def parts(self) -> int:
        return self.text.count

    def part(self, number: int) -> "TeacherScores":
        data = self.labelled.with_unlabelled(self.text.read(number))
        return replace(self, data=data, number=number)

    @cached_property
    def scores(self) -> ChainScores:
        """The teacher's chains, as they were stored or else from the teacher."""
        train, job = self.data.train, self.job
        whole = set(scorable(self.data, job.settings.supervision))
        taught = [place not in whole for place in range(len(train))]
        key = checksum([self.identity, taught, [(s.tokens, s.document) for s in train]])
        name = TEACHER_SCORES.format(f"-{self.number}" if self.number else "")
        shared, private = (job.out or self.scratch) / name, self.scratch / name
        if stored := self._stored(private, key) or self._stored(shared, key):
            return stored
        scores = within_rules(self._computed(taught), self.teacher)
        path = shared if job.processes.is_first else private
        arrays = {"tokens": scores.tokens, **scores.edges._asdict()}
        arrays["key"] = np.array([key, checksum_arrays(arrays)])
        # Not `write_whole`, which needs copies in memory. The checksum finds a torn file.
        try:
            safetensors.numpy.save_file(arrays, path)
        except SafetensorError as error:
            raise ChaintagError(f"{path}: cannot write it: {error}") from None
        return scores

    def _stored(self, path: Path, key: int) -> ChainScores | None:
        """The scores in this file, if they are whole and for the same teacher and sentences."""
        if path.exists():
            try:
                arrays = safetensors.numpy.load_file(path)
                if arrays.pop("key").tolist() == [key, checksum_arrays(arrays)]:
                    return ChainScores(arrays.pop("tokens"), Rules(**arrays))
            except (SafetensorError, KeyError):
                self.job.say("the teacher's stored scores are damaged, and are computed again")
        return None

    def _computed(self, taught: Sequence[bool]) -> ChainScores:
        """Asks the teacher. A sentence that is not `taught` is fully labelled, and gets zeros."""
        train, hidden = self.data.train, self.job.is_quiet or None
        lengths = [len(sentence.tokens) for sentence in train]
        places, done = np.flatnonzero(np.repeat(taught, lengths)), 0
        which = f", part {self.number + 1} of {self.parts}" if self.parts > 1 else ""
        self.job.say(f"the teacher scores {len(places):,} tokens{which}")
        with tqdm(
            total=len(places), unit=" tokens", unit_scale=True, leave=False, disable=hidden
        ) as bar:
            for chunk in chunks(compress(train, taught)):
                scores = self.teacher.score(chunk, self.job.process_threads)
                if not done:
                    shape = sum(lengths), scores.tokens.shape[1]
                    job = f"the teacher's scores for {shape[0]:,} tokens"
                    check_memory(4 * shape[0] * shape[1], f"keeping {job}", "Give less text.")
                    tokens = np.zeros(shape, np.float32)
                tokens[places[done : (done := done + len(scores.tokens))]] = scores.tokens
                bar.update(len(scores.tokens))
        return ChainScores(tokens, scores.edges)
