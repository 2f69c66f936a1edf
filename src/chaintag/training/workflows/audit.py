"""Finds the labels that models which never saw them disagree with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from chaintag.data.sentence import Sentence
from chaintag.errors import ChaintagError
from chaintag.families import open_backend
from chaintag.kernels.chain import Floats, Ints
from chaintag.layers.decoding.notation import Bools, Notation
from chaintag.layers.decoding.posterior import ChainPosterior
from chaintag.layers.heads import HEADS
from chaintag.layers.ragged import pad
from chaintag.runtime.device import tagging_on
from chaintag.scoring import Scores, score
from chaintag.training.job import Job
from chaintag.training.loop.epochs import fit
from chaintag.training.planning import make_plan, trainer_for
from chaintag.training.reading import read_training_set
from chaintag.training.supervision.corpora import Corpora, name_of
from chaintag.training.supervision.dev_set import is_fully_labelled
from chaintag.training.supervision.labels import gold_path
from chaintag.training.supervision.training_data import TrainingData

FOLDS = 5
# The folds cut through documents, and their models tag only the corpus as it is written.
_NOT_FOR_FOLDS = ("with_documents", "lower_case", "upper_case")
# The log odds that a labeller slips on an entity: about one in fifty.
_LOG_SLIP = -4
_AROUND = 6  # the tokens of context on each side of a suspect

# Which of the sentences, and a model's posterior over them.
FoldPosteriors = Sequence[tuple[Ints, ChainPosterior]]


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


def find_suspects(job: Job, corpora: Corpora) -> tuple[list[SuspectLabel], Scores]:
    """The suspects, likeliest first, and the cross-validated scores."""
    data, _ = read_training_set(job, corpora, as_chain=True)
    return audit(data, cross_validate(job, data))


def cross_validate(job: Job, data: TrainingData) -> FoldPosteriors:
    """Each sentence's posterior under a model that never saw it.

    Each fold's model gets a quarter of the usual epochs, so together they take one training.
    """
    sentences, settings = data.train, job.settings
    if [layer.kind for layer in data.layers] != ["tags"]:
        raise ChaintagError(
            "an audit is of one flat layer. Name one column at a time, and leave out --nested: "
            "the outermost entities are then audited."
        )
    if not HEADS[settings.head.name].is_exact:
        raise ChaintagError(
            f"an audit needs exact probabilities, which the {settings.head.name} head lacks"
        )
    for sentence in sentences:
        if not is_fully_labelled(sentence, data.layers[0], settings.supervision):
            place = f"{name_of([sentence])}:{sentence.line}"
            raise ChaintagError(
                f"{place}: this sentence has a partial label. An audit needs every tag."
            )
    folds, groups = _folds(sentences, job.seed), []
    job = replace(job, recipe=job.recipe.without(*_NOT_FOR_FOLDS))
    plan = replace(make_plan(job, data), job=replace(job, quiet=True))
    if not job.recipe.sets("epochs"):
        epochs = -(-plan.settings.loop.epochs // (FOLDS - 1))
        plan = replace(plan, settings=plan.settings.changed({"epochs": epochs}))
    for fold in range(FOLDS):
        job.say(f"fold {fold + 1} of {FOLDS}")
        places = np.flatnonzero(folds == fold)
        rest = replace(plan, data=plan.data.without(places.tolist()))
        with tagging_on(job.device):
            backend = open_backend(fit(trainer_for(job, rest.settings)(rest)))
        for rows, posterior in backend.posteriors(
            [plan.train[i] for i in places.tolist()], plan.threads
        ):
            groups.append((places[rows], cast(ChainPosterior, posterior)))
    return groups


def audit(data: TrainingData, groups: FoldPosteriors) -> tuple[list[SuspectLabel], Scores]:
    """The suspects, likeliest first, and the cross-validated scores."""
    sentences, notation = data.train, Notation(data.layers[0].tagset)
    predicted: list[tuple[str, ...]] = [()] * len(sentences)
    disputes: list[tuple[float, int, int, int]] = []
    for rows, posterior in groups:
        lengths = posterior.mask.sum(1)
        tags = [tag for row in rows for tag in gold_path(sentences[row], notation.training)]
        gold, best = pad(np.array(tags), lengths), notation.repair(posterior.best().clip(0))
        for row, length, path in zip(rows, lengths, notation.write(best).tolist(), strict=True):
            predicted[row] = tuple(notation.written.tags[tag] for tag in path[:length])
        found = _disputes(posterior, gold, best, notation)
        disputes += ((-odds, int(rows[row]), start, end) for row, start, end, odds in found)
    suspects = [
        SuspectLabel(
            sentence=number,
            line=sentences[number].line_of(start),
            start=start,
            end=end,
            given=(sentences[number].tags or ())[start:end],
            suggested=predicted[number][start:end],
            probability=float(np.exp(-np.logaddexp(0, odds_against))),
            file=sentences[number].file,
            context=_in_context(sentences[number].tokens, start, end),
        )
        for odds_against, number, start, end in sorted(disputes)
    ]
    return suspects, score(sentences, predicted, predicted_scheme=notation.written.scheme)


def _in_context(tokens: Sequence[str], start: int, end: int) -> str:
    words = "[" + " ".join(tokens[start:end]) + "]"
    return " ".join([*tokens[:start][-_AROUND:], words, *tokens[end : end + _AROUND]])


def _folds(sentences: Sequence[Sentence], seed: int) -> Ints:
    """Each sentence's fold. Copies of a sentence share one, or each would vouch for the others."""
    numbers = {tokens: n for n, tokens in enumerate(dict.fromkeys(s.tokens for s in sentences))}
    if len(numbers) < FOLDS:
        raise ChaintagError(f"{name_of(sentences)}: an audit needs {FOLDS} different sentences")
    folds = np.random.default_rng(seed).permutation(len(numbers)) % FOLDS
    return folds[[numbers[sentence.tokens] for sentence in sentences]]


def _disputes(
    posterior: ChainPosterior, gold: Ints, best: Ints, notation: Notation
) -> Iterator[tuple[int, int, int, float]]:
    """The shortest stretches that cut no span of either path, where the two differ.

    The evidence is the mean of the log odds for the model's tags and against the given ones.
    """
    joined = np.zeros(gold.shape, bool)
    # A mark between two spans that touch belongs to both.
    goes_on = notation.training.continues | (notation.touch & bool(notation.mark_side))
    for path in gold, best:
        joined[:, 1:] |= goes_on[path[:, :-1], path[:, 1:]]
    starts = np.flatnonzero(~joined)
    ends = np.append(starts[1:], gold.size)
    ours, theirs = (
        _logit(np.add.reduceat(_log_factors(posterior, path, joined).ravel(), starts))
        for path in (best, gold)
    )
    found, marked = (
        np.add.reduceat(notation.opens[path].ravel(), starts, dtype=int) for path in (best, gold)
    )
    # Count one slip for each entity, and two for an entity marked where there is none.
    slips = np.maximum(np.maximum(found, marked), 1) + ((found == 0) & (marked > 0))
    odds = (ours - theirs) / 2 + slips * _LOG_SLIP
    for place in np.flatnonzero(np.logical_or.reduceat((gold != best).ravel(), starts)).tolist():
        row, first = divmod(int(starts[place]), gold.shape[1])
        yield row, first, first + int(ends[place] - starts[place]), float(odds[place])


def _logit(log_chances: Floats) -> Floats:
    """Log odds, capped at about where float32 marginals can no longer be told from 1."""
    return np.asarray(log_chances - np.log1p(-np.exp(log_chances).clip(max=1 - 1e-6)))


def _log_factors(posterior: ChainPosterior, paths: Ints, joined: Bools) -> Floats:
    """P(a stretch's tags) = P(its last) * the product of P(tag | the next tag) over the others."""
    factors = np.take_along_axis(posterior.marginals, paths[..., None], 2)[..., 0].astype(float)
    rows, times = np.nonzero(joined)
    before = posterior.given(rows, times, paths[rows, times])
    factors[rows, times - 1] = before[np.arange(len(rows)), paths[rows, times - 1]]
    return np.asarray(np.log(factors.clip(1e-38)))
