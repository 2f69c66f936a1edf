"""The whole build, in order. A stage whose result is in the work folder is skipped."""

from pathlib import Path

from chaintag.api import compact
from models.en.rebuild import labelling, training
from models.en.rebuild.rounds import Rounds
from models.en.rebuild.vectors import write_vectors

# The shards of each round of labelling. A student chooses the passages of all but the first.
ROUNDS = (200, 400, 500)
LICENCE = "CC-BY-SA-4.0"
MEGABYTES = 24


def rebuild(corpora: Path, work: Path, threads: int | None) -> Path:
    """Returns the folder of the finished model."""
    rounds, vectors = Rounds(work), work / "vectors.txt"
    if not vectors.exists():
        write_vectors(vectors)
    for number, shards in enumerate(ROUNDS):
        if number == len(rounds.files()):
            student = training.train_student(corpora, work, vectors, threads) if number else None
            labelling.start_round(corpora, work, shards, student)
        if number == len(rounds.files()) - 1:
            labelling.label(work)
            rounds.wait()
    trained, model = work / "trained", work / "model"
    training.train_model(corpora, work, vectors, trained, threads)
    if not model.exists():
        compact(trained, model, megabytes=MEGABYTES, licence=LICENCE)
    return model
