"""The queue of passages to label, in a work folder that several processes share.

    passages.jsonl            all the passages
    rounds/RR.jsonl           a round: a line for each shard, which lists its passages
    labels/RR-NNNN.jsonl      a labelled shard, which is whole if it is there
    locks/                    who is working on what

Only the newest round is worked on. It has no passage of an earlier one.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from filelock import FileLock, Timeout

from chaintag.model.writing import write_whole
from models.en.rebuild.sources import SOURCES, Passage

SHARD_CHARACTERS = 16_000  # the teacher needs several seconds for them


def interleaved(passages: Iterable[Passage]) -> list[Passage]:
    """Mixes the sources so that each has its share of any prefix, and keeps its own order."""
    sizes: Counter[str] = Counter()

    def due(passage: Passage) -> float:
        sizes[passage.source] += len(passage.text)
        return sizes[passage.source] / SOURCES[passage.source].share

    timed = [(due(passage), passage) for passage in passages]
    return [passage for _, passage in sorted(timed)]


class Rounds:
    """The rounds of labelling in a work folder."""

    def __init__(self, work: Path) -> None:
        self._work = work
        for name in ("rounds", "labels", "locks"):
            (work / name).mkdir(parents=True, exist_ok=True)

    def lock(self, name: str) -> FileLock:
        """A lock that ends with its process, however that dies."""
        return FileLock(self._work / "locks" / name)

    def write(self, name: str, records: Iterable[object]) -> None:
        """Writes a file of JSON Lines, whole or not at all."""
        data = "".join(json.dumps(record) + "\n" for record in records).encode()
        with self.lock("writing"):  # A folder has one draft at a time.
            write_whole(self._work / name, data)

    def files(self) -> list[Path]:
        """The rounds' files, the oldest first."""
        return sorted(self._work.glob("rounds/[0-9]*.jsonl"))

    def untaken(self, passages: Iterable[Passage]) -> list[Passage]:
        """The passages that no round has."""
        shards = (shard for file in self.files() for _, shard in _read_round(file))
        taken = {passage.id for shard in shards for passage in shard}
        return [passage for passage in passages if passage.id not in taken]

    def start(self, passages: Iterable[Passage], shards: int) -> None:
        """Starts a round with so many shards of these passages."""
        first = islice(_shards(interleaved(passages)), shards)
        self.write(f"rounds/{len(self.files()):02}.jsonl", first)

    def claims(self) -> Iterator[tuple[str, Sequence[Passage]]]:
        """The unlabelled shards and their names. Each is the caller's until it asks for another."""
        for name, shard in self._newest():
            try:
                with self.lock(name).acquire(blocking=False):
                    if not (self._work / "labels" / name).exists():
                        yield name, shard
            except Timeout:
                continue

    def wait(self) -> None:
        """Returns once no other process is labelling a shard."""
        for name, _ in self._newest():
            with self.lock(name):
                pass

    def _newest(self) -> list[tuple[str, list[Passage]]]:
        return [shard for file in self.files()[-1:] for shard in _read_round(file)]


def _read_round(file: Path) -> Iterator[tuple[str, list[Passage]]]:
    for number, line in enumerate(file.read_bytes().splitlines()):
        yield f"{file.stem}-{number:04}.jsonl", [Passage(*row) for row in json.loads(line)]


def _shards(passages: Iterable[Passage]) -> Iterator[list[Passage]]:
    shard, size = [], 0
    for passage in passages:
        shard.append(passage)
        if (size := size + len(passage.text)) >= SHARD_CHARACTERS:
            yield shard
            shard, size = [], 0
    if shard:
        yield shard
