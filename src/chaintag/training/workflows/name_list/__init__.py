"""Trains a tagger on unlabelled text and a list of names, and on any labels.

The list is grown from the text (`growth`), and its terms are extended to whole names
(`boundaries`). What stays in doubt becomes a set of allowed tags (`targets`). The training itself
is the ordinary one.
"""

import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from os import PathLike
from typing import Any

from chaintag.data.partial import UNKNOWN
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import Span
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError, warn
from chaintag.families.loading import open_tagger, read_model
from chaintag.model import Model
from chaintag.model.names import ENGLISH, is_installed
from chaintag.model.settings import KEYS
from chaintag.model.settings.values import Role
from chaintag.runtime.device import tagging_on
from chaintag.runtime.patterns.matching import Matcher, open_matcher
from chaintag.training.fine_tuning import fine_tuning_recipe, with_source
from chaintag.training.job import Job
from chaintag.training.planning import make_plan
from chaintag.training.reading import read_training_set, with_dev_set
from chaintag.training.steps import as_resumed, carry_out, claimed_folder
from chaintag.training.supervision.corpora import Corpora, each_corpus, sentences_of
from chaintag.training.vectors import looks_english, open_vectors
from chaintag.training.workflows.name_list.reading import (
    parsed,
    read_labels,
    text_and_labels,
)
from chaintag.training.workflows.name_list.targets import allowed_tags
from chaintag.training.workflows.name_list.text import Parsed, Text, shifted

# The targets hold mistakes, which a long training would learn by heart.
_EPOCHS, _LEAST_STEPS = 2, 1000
# So short a training needs twice the usual rate to teach a model new types.
_REPLACING_TYPES = {"learning_rate": 0.004}
# Labelled sentences are repeated, to make up about this share of the text.
_LABELLED_SHARE, _MOST_COPIES = 0.2, 10
_FEW_NAMES = 5
_SHOWN = 30


def train_from_list(
    job: Job, patterns: str | PathLike[str], corpora: Any, dev: Corpora | None
) -> Model:
    """`corpora` are texts, and any labelled corpora beside them."""
    if not isinstance(patterns, str | PathLike):
        raise ChaintagError(f"patterns must be the path of a file, not {patterns!r:.80}")
    matcher = open_matcher(patterns)
    with claimed_folder(job), tagging_on(job.device):
        inputs, labelled = text_and_labels(job, corpora)
        dev_sets = [read_labels(job, each) for each in each_corpus(dev)] if dev is not None else []
        job = _with_defaults(job, sentences_of(inputs[:2000], Tokenizer()))
        job = as_resumed(replace(job, reading={**job.reading, "map_types": None}))
        source, given = job.source_model, [s for corpus in labelled for s in corpus]
        tokenizer = source.tokenizer if source else Tokenizer.fit(given)
        taken = {sentence.tokens for sentence in given}
        text = [s for s in sentences_of(inputs, tokenizer) if s.tokens not in taken]
        if not text:
            raise ChaintagError(
                "--patterns is for unlabelled text, and there is none. To train on labels alone, "
                "leave it out."
            )
        spelt = _spellings(matcher, [*given, *(s for corpus in dev_sets for s in corpus)])
        found = parsed(job, [*text, *given], tokenizer, matcher, spelt)
        types = set(spelt.values())
        _check_matches(job, patterns, found[: len(text)], sorted(types))
        guessed = _with_allowed_tags(job, text, given, found, types)
        copies = min(max(round(_LABELLED_SHARE * len(text) / max(len(given), 1)), 1), _MOST_COPIES)
        old = job.extended_model.layers if job.extended_model else ()
        data, known = read_training_set(job, [*(copies * x for x in labelled), guessed], old)
        # Nothing is held out: agreement with the list says nothing of accuracy.
        data = with_source(job, with_dev_set(job, data, dev_sets or None), known)
        model = carry_out(make_plan(job, data, tokenizer))
        if not job.is_quiet:
            _show_finds(job, model, text, found, types)
        return model


def _with_defaults(job: Job, sample: Iterable[Sentence]) -> Job:
    """The job with few epochs, and with `en` as its source if the user has chosen no start."""
    recipe = job.recipe
    is_shaped = any(
        recipe.sets(name) for name, key in KEYS.items() if key.has_role(Role.ARCHITECTURE)
    )
    is_free = recipe.name == "fast" and not (job.source_model or job.vectors or is_shaped)
    if is_free and is_installed(ENGLISH) and looks_english(list(sample)):
        job.say(f"the text looks English, so this starts as with --from {ENGLISH} --replace-types")
        source = read_model(ENGLISH)[0]
        recipe = fine_tuning_recipe(source, None, recipe.tables[-1])
        job = replace(job, source_model=source, replace_types=True)
    if recipe.sets("epochs") or not job.family.fine_tuning_steps:
        return replace(job, recipe=recipe)
    defaults = {"epochs": _EPOCHS, **(_REPLACING_TYPES if job.replace_types else {})}
    tables = ({**recipe.tables[0], **defaults}, *recipe.tables[1:])
    return replace(job, recipe=replace(recipe, tables=tables, least_steps=_LEAST_STEPS))


def _spellings(matcher: Matcher, labelled: Sequence[Sentence]) -> dict[str, str]:
    """The list's types, each in the letter case that the labels write it in."""
    theirs = {kind.lower(): kind for s in labelled for _, _, kind in _entities(s)}
    return {kind: theirs.get(kind.lower(), kind) for kind in sorted(matcher.types - {"O"})}


def _check_matches(
    job: Job, patterns: str | PathLike[str], text: Sequence[Parsed], types: Iterable[str]
) -> None:
    """Says how much of the list the text has, and refuses a type that it has nothing of."""
    names = _count((sentence.words, sentence.matches) for sentence in text)
    for kind in types:
        if not (own := names.get(kind)):
            raise ChaintagError(
                f"{patterns}: no {kind} of this file is in the text, so there is nothing to learn "
                "it from. Give names that the text has. One with a capital matches only as written."
            )
        job.say(f"{kind}: the text has {len(own):,} of its names; matches in all: {own.total():,}")
        if len(own) < _FEW_NAMES:
            warn(f"the text has only {len(own)} of the names of {kind}. A few dozen do better.")
    if not names.keys() - {"O"}:
        raise ChaintagError(f"{patterns}: this file has only the type O, so nothing can be learnt")


def _with_allowed_tags(
    job: Job,
    text: Sequence[Sentence],
    labelled: Sequence[Sentence],
    found: Sequence[Parsed],
    types: Set[str],
) -> list[Sentence]:
    """The text's sentences with partial labels. `found` is about them and then the labelled."""
    whole, labels = Text(found), []
    for first, sentence in zip(whole.starts[len(text) :], labelled, strict=True):
        own = [span for span in _entities(sentence) if span[2] in types]
        rows = [layer.tags for layer in sentence.annotations.values() if layer.marks_spans]
        outside = [at for at, tags in enumerate(zip(*rows, strict=True)) if UNKNOWN not in tags]
        inside = {at for start, end, _ in own for at in range(start, end)}
        own += [(at, at + 1, "O") for at in outside if at not in inside]
        labels += shifted(own, first)
    if all(kind == "O" for _, _, kind in labels):  # They are about other types.
        labels = []
    vectors = job.source_model.vectors if job.source_model else None
    tags = allowed_tags(whole, labels, open_vectors(job.vectors) if job.vectors else vectors)
    if lost := sorted(
        kind for kind in types if not any(tag.endswith(f"-{kind}") for tag in {*tags})
    ):
        raise ChaintagError(
            f"the names of {lost[0]} match only inside longer names, so there is nothing to learn "
            "it from. Give some whole names."
        )
    return [
        sentence.with_tags(tags[first : first + len(sentence.tokens)], "BIO")
        for first, sentence in zip(whole.starts, text, strict=False)
    ]


def _show_finds(
    job: Job, model: Model, text: Sequence[Sentence], found: Sequence[Parsed], types: Set[str]
) -> None:
    """Lists the commonest and some of the rarest names that the model finds beyond the list."""
    records = open_tagger(model, job.process_threads).stream(text)
    finds = _count(
        (sentence.words, [span for span in _entities(record) if span not in sentence.matches])
        for record, sentence in zip(records, found, strict=False)
    )
    for kind in sorted(types):
        own = finds.get(kind, Counter()).most_common()
        job.say(f"beyond the list, the model finds {len(own):,} names of {kind} in the text")
        rest = own[_SHOWN:]
        for title, names in ("commonest", own[:_SHOWN]), ("others", rest[:: len(rest) // 15 + 1]):
            listed = f"{title}: {', '.join(f'{name} ({count:,})' for name, count in names)}"
            for line in textwrap.wrap(listed, 96, subsequent_indent="  ") if names else ():
                job.say(f"  {line}")
    job.say(
        "Check them: add names that it lacks to the list, and wrong ones with the type O.\n"
        "To improve the model further, correct the sentences that this picks, and train on "
        f"them too:\n  chaintag select {job.out or 'MODEL'} TEXT -n 100 -o picked.jsonl"
    )


def _entities(record: Any) -> list[Span]:
    return [span for own in record.annotations.values() for span in own.all_spans()]


def _count(spans: Iterable[tuple[Sequence[str], Sequence[Span]]]) -> Mapping[str, Counter[str]]:
    """For each type, how often each name has it."""
    counts: dict[str, Counter[str]] = {}
    for words, own in spans:
        for start, end, kind in own:
            counts.setdefault(kind, Counter())[" ".join(words[start:end]).lower()] += 1
    return counts
