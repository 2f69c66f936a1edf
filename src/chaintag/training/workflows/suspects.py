"""What an audit gives its user: each suspect label, with its place in the corpus."""

from dataclasses import dataclass

from chaintag.data.sentence import Sentence
from chaintag.scoring import Scores
from chaintag.training.corpora import Corpora
from chaintag.training.job import Job
from chaintag.training.reading import read_training_set
from chaintag.training.workflows.audit import Suspect, audit, cross_validate

_AROUND = 6


@dataclass(frozen=True)
class SuspectLabel:
    """Tokens `start` to `end` of the sentence with this number, whose tags may be wrong."""

    sentence: int
    line: int | None
    start: int
    end: int
    given: tuple[str, ...]
    suggested: tuple[str, ...]
    probability: float  # that the given tags are wrong
    file: str | None
    context: str  # the tokens in square brackets, among their neighbours

    @classmethod
    def of(cls, suspect: Suspect, sentence: Sentence) -> "SuspectLabel":
        tokens, start, end = sentence.tokens, suspect.start, suspect.end
        words = "[" + " ".join(tokens[start:end]) + "]"
        return cls(
            sentence=suspect.sentence,
            line=sentence.line_of(start),
            start=start,
            end=end,
            given=suspect.given,
            suggested=suspect.suggested,
            probability=suspect.probability,
            file=sentence.file,
            context=" ".join([*tokens[:start][-_AROUND:], words, *tokens[end : end + _AROUND]]),
        )


def find_suspects(job: Job, corpora: Corpora) -> tuple[list[SuspectLabel], Scores]:
    """The suspects, likeliest first, and the cross-validated scores."""
    data = read_training_set(job, corpora)
    suspects, scores = audit(data, cross_validate(job, data))
    return [SuspectLabel.of(each, data.train[each.sentence]) for each in suspects], scores
