"""The first step of a training: reads its corpora, and decides which layer each one fills."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from chaintag.data.annotation import UNNAMED
from chaintag.data.partial import detect_tagset
from chaintag.data.read.options import column_names
from chaintag.data.read.reading import Corpus
from chaintag.data.tagset import TagSet
from chaintag.data.text.tokenizer import cutting_files_with
from chaintag.errors import ChaintagError, warn
from chaintag.model import Layer, Settings
from chaintag.model.model import by_shown_name
from chaintag.training.fine_tuning import with_source
from chaintag.training.job import Job
from chaintag.training.supervision.corpora import (
    Corpora,
    each_corpus,
    name_of,
    read_labelled,
    tags_of,
)
from chaintag.training.supervision.dev_set import with_given_dev_set, with_held_out
from chaintag.training.supervision.training_data import (
    Sentences,
    TrainingData,
    conllu_column,
    in_layer,
    join,
    suitable_kind,
)


def read_labelled_data(job: Job, corpora: Corpora, dev: Corpora | None) -> TrainingData:
    """The training set and the dev set of `train`."""
    source = job.extended_model
    data, known = read_training_set(job, corpora, source.layers if source else ())
    # The source's answers come after the dev set is chosen, which must hold no guesses.
    return with_source(job, with_held_out(job, with_dev_set(job, data, dev)), known)


def read_training_set(
    job: Job, corpora: Corpora | None, known: Sequence[Layer] = (), *, as_chain: bool = False
) -> tuple[TrainingData, Sequence[Layer]]:
    """The corpora joined, and the `known` layers under the names that they have there.

    Those are a source model's layers or a teacher's. They keep their kinds, tags and lexicons.
    With `as_chain`, a single column is a chain whatever its tags are.
    """
    listed = [] if corpora is None else each_corpus(corpora)
    parts, column = _read(job, listed, known, "the training set", missing_ok=len(listed) > 1)
    if job.reading.get("nested") and parts and not any(map(_is_nested, parts)):
        raise ChaintagError(
            f"{name_of(parts[0])} has no entities with their places, so none can be nested. Leave "
            "--nested out, or give it to `read` for the sentences."
        )
    asked = column_names(job.reading.get("column"))
    if len(asked) < 2 and not _names_in(parts) and _fit_one_layer(parts, known):
        name = known[0].name if known else UNNAMED
        parts = [_as_layer(part, name) for part in parts]
        layer = _layer(name, column or "", parts, known)
        if not known and not layer.is_nested and (as_chain or _asks_for_chain(job)):
            layer = replace(layer, kind="tags")
        layers = [replace(layer, column=column or layer.column)]
    else:
        known = _named_after_corpora(known, parts)
        parts = _named(job, parts, [column] if column and len(asked) < 2 else asked, known)
        layers = [_layer(name, name, parts, known) for name in _in_order(parts, asked, known)]
    data = join(parts, layers, job.settings)
    _tell_of_gaps(job, data, parts)
    return data, known


def with_dev_set(job: Job, data: TrainingData, dev: Corpora | None) -> TrainingData:
    """The data with the user's dev set, if there is one."""
    if dev is None:
        return data
    parts, _ = _read(job, each_corpus(dev), data.layers, "the dev set", missing_ok=True)
    sentences = [sentence for part in parts for sentence in _as_dev_set(part, data.layers)]
    return with_given_dev_set(data, sentences, job.settings.supervision)


def _read(
    job: Job, corpora: Sequence[Any], layers: Sequence[Layer], name: str, *, missing_ok: bool
) -> tuple[list[Sentences], str | None]:
    """Each corpus, and the column of CoNLL-U that was read first.

    Unless the user names columns, those of `layers` are read, of which a file need not have all.
    """
    columns: list[str] = []

    def on_read(corpus: Corpus) -> None:
        job.say(corpus.summary)
        columns.extend(filter(None, [corpus.conllu_column]))

    learnt = job.extended_model and job.extended_model.layers[0].column
    features = job.settings.features.columns
    options: dict[str, Any] = {
        **job.reading,
        "columns": features,
        "conllu_column": learnt,
        "on_read": on_read,
    }
    options["nested"] = options.get("nested") or any(layer.is_nested for layer in layers)
    options["missing_ok"] = missing_ok and len(column_names(options.get("column"))) > 1
    if not options.get("column") and any(names := list(by_shown_name(layers))):
        options |= {"column": names, "missing_ok": True}
    with cutting_files_with(job.default_tokenizer):
        parts: list[Sentences] = [read_labelled(each, name, options) for each in corpora]
    return parts, columns[0] if columns else conllu_column(str(job.reading.get("column")))


def _layer(name: str, column: str, corpora: Sequence[Sentences], known: Sequence[Layer]) -> Layer:
    """The known layer of this name, or else a new one of the kind that suits its tags."""
    sentences = [sentence for corpus in corpora for sentence in in_layer(corpus, name)]
    for old in known:
        if old.name == name:
            gains_levels = old.tagset.marks_spans and _is_nested(sentences)
            return replace(old, kind="nested") if gains_levels else old
    return Layer(name, suitable_kind(column, sentences), TagSet((), "plain"), conllu_column(column))


def _asks_for_chain(job: Job) -> bool:
    """Whether the job has a setting that only a chain can follow."""
    settings, default = job.settings, Settings()
    return bool(
        not job.family.is_network
        or job.recipe.sets("head")
        or job.cost
        or job.has_simple_tokenizer  # Such a training began when there were only chains.
        or settings.supervision.partial
        or (settings.head.name, settings.objective) != (default.head.name, default.objective)
    )


def _fit_one_layer(corpora: Sequence[Sentences], known: Sequence[Layer]) -> bool:
    """Whether corpora of one column each go into one layer: a new one, or a model's only one.

    A layer of tags takes any flat tags, so that a wrong column is refused, not learnt beside it.
    """
    return len(known) < 2 and all(
        _matching_layer(corpus, known) or (old.kind == "tags" and not _is_nested(corpus))
        for old in known
        for corpus in corpora
    )


def _matching_layer(corpus: Sentences, layers: Sequence[Layer]) -> Layer | None:
    """The layer that a corpus's one column of tags belongs to, if that is clear."""
    kind, tagset = suitable_kind("", corpus), detect_tagset(tags_of(corpus))
    if tagset.marks_spans:
        layers = [layer for layer in layers if layer.tagset.marks_spans]
    elif kind in ("lemmas", "features"):
        layers = [layer for layer in layers if layer.kind == kind]
    else:
        layers = [layer for layer in layers if not layer.tagset.is_foreign_to(tagset)]
    best = max(layers, key=lambda layer: len(layer.tagset.labels & tagset.labels), default=None)
    return best if best and (len(layers) == 1 or best.tagset.labels & tagset.labels) else None


def _named_after_corpora(known: Sequence[Layer], corpora: Sequence[Sentences]) -> Sequence[Layer]:
    """The known layers, each with a name.

    A model with a single layer may have no name for it, or another name than the corpora use. That
    layer is named after the corpora's layer whose tags are like its own.
    """
    if len(known) != 1:
        return known
    (layer,) = known
    alike = [
        name
        for corpus in corpora
        for name in _names_in([corpus])
        if _matching_layer(in_layer(corpus, name), known)
    ]
    name = layer.name or layer.column or _default_name(layer.tagset)
    return [replace(layer, name=name if name in alike or not alike else alike[0])]


def _named(
    job: Job, corpora: Sequence[Sentences], asked: Sequence[str], known: Sequence[Layer]
) -> list[Sentences]:
    """The corpora, with a name for the layer of each that has one unnamed column."""
    named, present = list(corpora), _names_in(corpora)
    unnamed = [place for place, corpus in enumerate(corpora) if not _names_in([corpus])]
    free = _free_names(asked, present, len(unnamed), nested=bool(job.reading.get("nested")))
    others = list(known)
    if unnamed and present and not free:
        others += join(corpora, [_layer(n, n, corpora, ()) for n in present], job.settings).layers
    for number, place in enumerate(unnamed):
        corpus = corpora[place]
        match = _matching_layer(corpus, known) or _matching_layer(corpus, others)
        name = match.name if match else _default_name(detect_tagset(tags_of(corpus)))
        if len(asked) == 1 and asked[0] not in [layer.name for layer in known]:
            # One column says where the tags are, and need not be the layer's name.
            name = name if match or asked[0].isdecimal() else asked[0]
        elif free:
            name = free[number % len(free)]
        elif present and not match:
            raise ChaintagError(
                f"{name_of(corpus)} has none of the columns {', '.join(present)}, and its tags "
                "are like none of theirs. Name a layer for it, as in "
                f"--column {','.join(present)},{name}."
            )
        if len(corpora) > 1 or known:
            job.say(f"{name_of(corpus)} fills the layer {name}")
        named[place] = _as_layer(corpus, name)
    return named


def _free_names(
    asked: Sequence[str], present: Sequence[str], unnamed: int, *, nested: bool
) -> list[str]:
    """The user's names that are no corpus's column. They name the `unnamed` corpora, in order."""
    taken = {name.lower() for name in present}
    free = [name for name in asked if name.lower() not in taken and not name.isdecimal()]
    if nested:  # The names after the first may be its inner levels.
        return free[: min(unnamed, 1)]
    has_corpora = present or unnamed  # A student may have none, and --column is then for --dev.
    if has_corpora and len(asked) > 1 and (len(free) > unnamed or 1 < len(free) < unnamed):
        raise ChaintagError(f"no corpus has the column {free[-1]}. Check --column.")
    return free


def _in_order(
    corpora: Sequence[Sentences], asked: Sequence[str], known: Sequence[Layer]
) -> list[str]:
    """The layers' names: as the user lists them if the list has all, and else the known first."""
    filled, listed = _names_in(corpora), asked if len(asked) > 1 else ()
    chosen = [name for wanted in listed for name in filled if name.lower() == wanted.lower()]
    first = chosen if len(chosen) >= len(filled) else []
    return list(dict.fromkeys([*first, *(layer.name for layer in known), *filled]))


def _as_dev_set(corpus: Sentences, layers: Sequence[Layer]) -> Sentences:
    """A dev set with its layers under the model's names for them."""
    names, present = [layer.name for layer in layers], _names_in([corpus])
    if set(present) & set(names):
        return corpus
    if names == [UNNAMED] or (len(names) == 1 and not present):
        return _as_layer(corpus, names[0])
    if not present and (match := _matching_layer(corpus, layers)):
        return _as_layer(corpus, match.name)
    raise ChaintagError(
        f"{corpus[0].file or 'the dev set'} has none of the layers {', '.join(names)}, "
        "so it cannot choose an epoch"
    )


def _tell_of_gaps(job: Job, data: TrainingData, corpora: Sequence[Sentences]) -> None:
    """Names the corpora that leave some types unmarked, or that mark nothing at all."""
    first, spans = 0, [layer.name for layer in data.layers if layer.tagset.marks_spans]
    for corpus in corpora:
        own = data.train[first : first + len(corpus)]
        labels = [s.annotations[name] for s in own for name in spans if name in s.annotations]
        if absent := sorted({kind for kinds in data.unmarked[first].values() for kind in kinds}):
            job.say(
                f"{name_of(corpus)} never marks {', '.join(absent)}, so its O may be that too. "
                "If its O means O, pass --set unknown_types=false."
            )
        elif job.extended_model and labels and not any(each.all_spans() for each in labels):
            warn(f"{name_of(corpus)} has no entities, and teaches that there are none")
        first += len(corpus)


def _names_in(corpora: Sequence[Sentences]) -> list[str]:
    """The names of the corpora's layers, in the order in which they first appear."""
    return list(dict.fromkeys(n for each in corpora for s in each for n in s.annotations if n))


def _as_layer(corpus: Sentences, name: str) -> Sentences:
    """The corpus with its first layer alone, under this name."""
    return [
        s if [*s.annotations] == [name] else s.annotated({name: next(iter(s.annotations.values()))})
        for s in corpus
    ]


def _is_nested(corpus: Sentences) -> bool:
    return any(sentence.spans is not None for sentence in corpus)


def _default_name(tagset: TagSet) -> str:
    return "entities" if tagset.marks_spans else "tags"
