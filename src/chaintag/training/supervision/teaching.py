"""A teacher's scores for text of any size, which is kept on disk in parts that fit in memory."""

import math
import pickle
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import IO

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError
from tqdm import tqdm

from chaintag.caching import cached_property
from chaintag.data.annotation import Annotation
from chaintag.data.sentence import Sentence
from chaintag.data.write.output import patiently
from chaintag.errors import ChaintagError
from chaintag.kernels.network import Float32Array
from chaintag.layers.kind import LayerKind
from chaintag.limits import check_memory
from chaintag.model.weights import checksum, checksum_arrays
from chaintag.training.job import Job
from chaintag.training.supervision.dev_set import is_scorable
from chaintag.training.supervision.teachers import Teacher, best_answers
from chaintag.training.supervision.training_data import TrainingData, runs

# The file of a part's scores. The blank is empty for part 0, and else as "-1".
_SCORES = "teacher{}.safetensors"


class TextParts:
    """Sentences in a temporary file, dealt into parts of at most about `part_tokens` tokens.

    The parts take runs of sentences in turns, so each is a sample of the whole text. `identity` is
    a checksum of all the tokens.
    """

    def __init__(self, sentences: Iterable[Sentence], file: IO[bytes], part_tokens: float) -> None:
        self._file, self._places = file, []
        self.tokens = self.identity = 0
        for run in runs(sentences):
            self._places.append(file.tell())
            pickle.dump(run, file)
            self.tokens += sum(len(sentence.tokens) for sentence in run)
            words = ascii([sentence.tokens for sentence in run])
            self.identity = zlib.crc32(words.encode(), self.identity)
        self.count = max(min(math.ceil(self.tokens / part_tokens), len(self._places)), 1)

    def read(self, part: int) -> list[Sentence]:
        sentences = []
        for place in self._places[part :: self.count]:
            self._file.seek(place)
            sentences += pickle.load(self._file)
        return sentences


@dataclass(kw_only=True)
class Teaching:
    """What a teacher gives a plan for one part of the text. One part is in memory at a time.

    The scores lie in the student's folder until it is trained. Only the first of `torchrun`'s
    processes writes there, and the others keep theirs in `scratch`.
    """

    teacher: Teacher
    layers: Mapping[str, LayerKind]  # the teacher's, by the student's names for them
    job: Job
    labelled: TrainingData
    text: TextParts
    scratch: Path
    data: TrainingData  # the labelled data, and then this part's text
    number: int = 0

    @property
    def text_identity(self) -> int:
        """A checksum of the text in the other parts, or 0 if there are none."""
        return self.text.identity if self.parts > 1 else 0

    @property
    def parts(self) -> int:
        return self.text.count

    def part(self, number: int) -> "Teaching":
        data = self.labelled.with_unlabelled(self.text.read(number))
        return replace(self, data=data, number=number)

    @cached_property
    def scores(self) -> dict[str, Float32Array]:
        """Each layer's scores for the tokens of `data`: as they were stored, or else anew."""
        return dict(zip(self.layers, self._stored or self._computed(), strict=True))

    def answers(self, name: str) -> Sequence[Annotation]:
        """The teacher's best answer in one layer, for each sentence of `data`."""
        layer, threads = self.layers[name], self.job.process_threads
        return best_answers(self.teacher, layer, self.scores[name], self.data.train, threads)

    def store(self) -> None:
        """Keeps the scores on disk, so that the teacher is asked only once."""
        if self._stored:
            return
        arrays = {str(number): scores for number, scores in enumerate(self.scores.values())}
        key = np.array([self._key, checksum_arrays(arrays)])
        path = self._paths[0 if self.job.processes.is_first else 1]
        # Not `write_whole`, which needs copies in memory. The checksum finds a torn file.
        try:
            safetensors.numpy.save_file({**arrays, "key": key}, path)
        except SafetensorError as error:
            raise ChaintagError(f"{path}: cannot write it: {error}") from None

    @property
    def _paths(self) -> tuple[Path, Path]:
        """The file that all the processes read, and this one's own."""
        name = _SCORES.format(f"-{self.number}" if self.number else "")
        return (self.job.out or self.scratch) / name, self.scratch / name

    @cached_property
    def _is_taught(self) -> list[bool]:
        """For each sentence, whether its labels leave the teacher anything to say."""
        settings = self.job.settings.supervision
        layers = [layer for layer in self.data.layers if layer.name in self.layers]
        pairs = zip(self.data.train, self.data.unmarked, strict=True)
        return [not all(is_scorable(*pair, layer, settings) for layer in layers) for pair in pairs]

    @cached_property
    def _key(self) -> int:
        sentences = [(s.tokens, s.document) for s in self.data.train]
        return checksum([self.teacher.identity, list(self.layers), self._is_taught, sentences])

    @cached_property
    def _stored(self) -> list[Float32Array] | None:
        """The scores on disk, if they are whole and for the same teacher and sentences."""
        for path in filter(Path.exists, self._paths):
            try:
                arrays = safetensors.numpy.load_file(path)
                if arrays.pop("key").tolist() == [self._key, checksum_arrays(arrays)]:
                    return [arrays[str(number)] for number in range(len(self.layers))]
            except (SafetensorError, KeyError):
                self.job.say("the teacher's stored scores are damaged, and are computed again")
        return None

    def _computed(self) -> list[Float32Array]:
        """Asks the teacher. A sentence that is fully labelled gets zeros."""
        train, hidden = self.data.train, self.job.is_quiet or None
        lengths = [len(sentence.tokens) for sentence in train]
        places, done = np.flatnonzero(np.repeat(self._is_taught, lengths)), 0
        widths = [len(kind.outputs(kind.layer)) for kind in self.layers.values()]
        job = f"keeping the teacher's scores for {sum(lengths):,} tokens"
        check_memory(4 * sum(lengths) * sum(widths), job, "Give less text.")
        scores = [np.zeros((sum(lengths), width), np.float32) for width in widths]
        which = f", part {self.number + 1} of {self.parts}" if self.parts > 1 else ""
        self.job.say(f"the teacher scores {len(places):,} tokens{which}")
        with tqdm(
            total=len(places), unit=" tokens", unit_scale=True, leave=False, disable=hidden
        ) as bar:
            for run in runs(compress(train, self._is_taught)):
                found = self.teacher.score(run, self.job.process_threads)
                rows = places[done : (done := done + len(found[0]))]
                for whole, own in zip(scores, found, strict=True):
                    whole[rows] = own
                bar.update(len(rows))
        return scores


def remove_stored_scores(folder: Path) -> None:
    for blank in ("", "-[0-9]*"):
        for path in folder.glob(_SCORES.format(blank)):
            patiently(path.unlink)
