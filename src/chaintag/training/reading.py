"""The first step of a training: reads a job's corpora, and finds it a dev set."""

import warnings
from dataclasses import replace
from typing import Any

from chaintag.data import TagSet
from chaintag.data.reading import Corpus
from chaintag.data.text.versions import cutting_files_with
from chaintag.errors import ChaintagWarning
from chaintag.runtime.tagger import Tagger
from chaintag.training.families import open_backend
from chaintag.training.fine_tuning import with_old_types
from chaintag.training.job import Job
from chaintag.training.supervision.corpora import (
    Corpora,
    Labelled,
    TrainingData,
    join,
    name_of,
    read_corpora,
    read_labelled,
)
from chaintag.training.supervision.dev_set import hold_out, scorable, with_given_dev_set


def read_labelled_data(job: Job, corpora: Corpora, dev: Labelled | None) -> TrainingData:
    """The training set and the dev set of `train`."""
    source = job.source_model
    data = read_training_set(job, corpora, source.tagset if source else None)
    data = with_dev_set(job, data, dev)
    if not data.dev and (places := scorable(data, job.settings.supervision)):
        message = "no sentence can be spared for a dev set, so dev scores are training scores"
        warnings.warn(message, ChaintagWarning, stacklevel=4)
        data = replace(data, dev=[data.train[place] for place in places])
    if source:
        # After the dev set is chosen, which must hold no guesses.
        data = with_old_types(data, Tagger(source, open_backend(source), job.process_threads))
    return data


def read_training_set(job: Job, corpora: Corpora, known: TagSet | None = None) -> TrainingData:
    """The corpora, joined. `known` has the tags of a source model or a teacher."""
    columns: list[str] = []
    with cutting_files_with(job.tokenizer_class()):
        parts = read_corpora(corpora, _reading_options(job, columns))
    data, first = join(parts, job.settings.supervision, known), 0
    for part in parts:
        if absent := ", ".join(sorted(data.unmarked[first])):
            job.say(
                f"{name_of(part)} never marks {absent}, so its O may be that too. "
                "If its O means O, pass --set unknown_types=false."
            )
        elif job.source_model and data.tagset.marks_spans and not any(s.entities for s in part):
            message = f"{name_of(part)} has no entities, and teaches that there are none"
            warnings.warn(message, ChaintagWarning, stacklevel=5)
        first += len(part)
    # A table or JSON may name its columns as CoNLL-U does.
    if (chosen := str(job.reading.get("column")).lower()) in ("upos", "xpos", "feats", "deprel"):
        columns.append(chosen)
    return replace(data, column=columns[0] if columns else None)


def with_dev_set(job: Job, data: TrainingData, dev: Labelled | None) -> TrainingData:
    """The data with the user's dev set, or else with some training sentences held out as one."""
    supervision = job.settings.supervision
    if dev is not None:
        with cutting_files_with(job.tokenizer_class()):
            sentences = read_labelled(dev, "the dev set", _reading_options(job, []))
        return with_given_dev_set(data, sentences, supervision)
    places = scorable(data, supervision)
    held = hold_out(data.train, places, job.seed, documents=job.settings.reads_documents)
    if places:
        job.say(f"no dev set: {len(held):,} training sentences are held out for one")
    return data.split(held)


def _reading_options(job: Job, columns: list[str]) -> dict[str, Any]:
    """Options that say how each file is read, and note in `columns` those of CoNLL-U."""

    def on_read(corpus: Corpus) -> None:
        job.say(corpus.summary)
        columns.extend(filter(None, [corpus.conllu_column]))

    learnt = job.source_model and job.source_model.training.column
    features = job.settings.features.columns
    return {**job.reading, "columns": features, "conllu_column": learnt, "on_read": on_read}
