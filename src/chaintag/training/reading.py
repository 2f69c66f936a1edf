"""The first step of a training: reads a job's corpora, and finds it a dev set."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from chaintag.data.read.options import column_names
from chaintag.data.read.reading import Corpus
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagSet
from chaintag.data.text.versions import cutting_files_with
from chaintag.errors import ChaintagError, ChaintagWarning
from chaintag.families import open_backend
from chaintag.model import Layer
from chaintag.runtime.tagger import Tagger, reading_of
from chaintag.training.corpora import (
    Corpora,
    TrainingData,
    conllu_column,
    each_corpus,
    join,
    name_of,
    read_corpora,
    read_labelled,
)
from chaintag.training.dev_set import hold_out, scorable, with_given_dev_set
from chaintag.training.fine_tuning import with_old_types
from chaintag.training.job import Job
from chaintag.training.layers.fine_tuning import layers_of, with_old_layers
from chaintag.training.layers.reading import (
    calls_for_layers,
    layered_data,
    with_given_dev_sets,
    with_held_out_dev_sets,
)


def read_labelled_data(job: Job, corpora: Corpora, dev: Corpora | None) -> TrainingData:
    """The training set and the dev set of `train`."""
    source = job.extended_model
    parts, column = read_parts(job, corpora, source.layers if source else ())
    if calls_for_layers(job, parts, column):
        known = layers_of(source, parts) if source else ()
        data = with_layers_and_dev_set(job, parts, column, dev, known)
        if source:
            _advise_replacing(job, data)
            data = with_old_layers(
                data, Tagger(source, open_backend(source), job.process_threads), known
            )
        return data
    data = _joined(job, parts, column, source.tagset if source else None)
    data = with_dev_set(job, data, dev)
    if not data.dev and (places := scorable(data, job.settings.supervision)):
        message = "no sentence can be spared for a dev set, so dev scores are training scores"
        warnings.warn(message, ChaintagWarning, stacklevel=4)
        data = replace(data, dev=[data.train[place] for place in places])
    if source:
        _advise_replacing(job, data)
        # After the dev set is chosen, which must hold no guesses.
        data = with_old_types(data, Tagger(source, open_backend(source), job.process_threads))
    return data


def _advise_replacing(job: Job, data: TrainingData) -> None:
    if job.source_model and all(data.unmarked):
        job.say(
            f"the types of {job.source_model.name} are kept, even where the data has other names "
            "for them. For a model of the data's types alone, pass --replace-types."
        )


def read_training_set(job: Job, corpora: Corpora, known: TagSet | None = None) -> TrainingData:
    """The corpora, joined. `known` has the tags of a source model or a teacher."""
    return _joined(job, *read_parts(job, corpora), known)


def read_parts(
    job: Job, corpora: Corpora, known: Sequence[Layer] = ()
) -> tuple[list[list[Sentence]], str | None]:
    """Each corpus, and the column of CoNLL-U that was read. `known` layers are read by default."""
    columns: list[str] = []
    corpora = each_corpus(corpora)
    options = _reading_options(job, columns, known, missing_ok=len(corpora) > 1)
    with cutting_files_with(job.tokenizer_class()):
        parts = [read_labelled(corpus, "the training set", options) for corpus in corpora]
    if (
        options.get("nested")
        and all(s.spans is None for part in parts for s in part)
        and job.reading.get("nested")
    ):
        raise ChaintagError(
            f"{name_of(parts[0])} has no entities with their places, so none can be nested. Leave "
            "--nested out, or give it to `read` for the sentences."
        )
    return parts, columns[0] if columns else conllu_column(str(job.reading.get("column")))


def with_layers_and_dev_set(
    job: Job,
    parts: Sequence[Sequence[Sentence]],
    column: str | None,
    dev: Corpora | None,
    known: Sequence[Layer],
) -> TrainingData:
    """The corpora as a training set with layers, and its dev set."""
    asked = column_names(job.reading.get("column"))
    data = layered_data(job, parts, [column] if column and len(asked) < 2 else asked, known)
    if dev is not None:
        options = _reading_options(job, [], data.layers, missing_ok=True)
        with cutting_files_with(job.tokenizer_class()):
            data = with_given_dev_sets(job, data, read_corpora(dev, options, "the dev set"))
    return with_held_out_dev_sets(job, data)


def _joined(
    job: Job, parts: Sequence[Sequence[Sentence]], column: str | None, known: TagSet | None
) -> TrainingData:
    data, first = join(parts, job.settings.supervision, known), 0
    for part in parts:
        if absent := ", ".join(sorted(data.unmarked[first])):
            job.say(
                f"{name_of(part)} never marks {absent}, so its O may be that too. "
                "If its O means O, pass --set unknown_types=false."
            )
        elif job.extended_model and data.tagset.marks_spans and not any(s.entities for s in part):
            message = f"{name_of(part)} has no entities, and teaches that there are none"
            warnings.warn(message, ChaintagWarning, stacklevel=5)
        first += len(part)
    return replace(data, column=column)


def with_dev_set(job: Job, data: TrainingData, dev: Corpora | None) -> TrainingData:
    """The data with the user's dev set, or else with some training sentences held out as one."""
    supervision = job.settings.supervision
    if dev is not None:
        with cutting_files_with(job.tokenizer_class()):
            parts = read_corpora(dev, _reading_options(job, []), "the dev set")
        sentences = [sentence for part in parts for sentence in part]
        return with_given_dev_set(data, sentences, supervision)
    places = scorable(data, supervision)
    held = hold_out(data.train, places, job.seed, documents=job.settings.reads_documents)
    if places:
        job.say(f"no dev set: {len(held):,} training sentences are held out for one")
    return data.split(held)


def _reading_options(
    job: Job, columns: list[str], layers: Sequence[Layer] = (), *, missing_ok: bool = False
) -> dict[str, Any]:
    """Options that say how each file is read, and note in `columns` those of CoNLL-U.

    Unless the user says otherwise, they read `layers`, of which a file need not have all.
    """

    def on_read(corpus: Corpus) -> None:
        job.say(corpus.summary)
        columns.extend(filter(None, [corpus.conllu_column]))

    learnt = job.extended_model and job.extended_model.training.column
    features = job.settings.features.columns
    options = {**job.reading, "columns": features, "conllu_column": learnt, "on_read": on_read}
    defaults = {key: x for key, x in reading_of(layers).items() if not options.get(key)}
    if "column" in defaults or (missing_ok and len(column_names(options.get("column"))) > 1):
        options["missing_ok"] = True
    return options | defaults
