"""Reads the files of `chaintag score`, and checks that their labels can be compared."""

import argparse
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any

from chaintag.cli.options import reading_options
from chaintag.data.read.reading import Corpus, read_corpus, warn_of
from chaintag.data.read.source import Source
from chaintag.data.sentence import Sentence
from chaintag.errors import ChaintagError, warn
from chaintag.scoring.alignment import line_up
from chaintag.scoring.type_names import common_names


def lined_up(args: argparse.Namespace) -> tuple[Sequence[Sequence[Sentence]], str | None]:
    """The sentences of the gold, the predictions and any rival's, and the predictions' scheme."""
    corpora = _read(args)
    # Ill-formed predictions are the scorer's business, and no fault of the file.
    faults = [p for corpus in corpora[1:] for p in corpus.problems if p.kind != "ill-formed"]
    warn_of(dict.fromkeys([*corpora[0].problems, *faults]))
    if any(corpus.skipped for corpus in corpora):
        corpora = _shared(corpora)
    sides = line_up(*(corpus.sentences for corpus in corpora))
    is_guessed = not (args.predicted or args.column or args.predicted_column)
    for corpus in corpora[1:]:
        if not args.map_types:
            _check_type_names(corpora[0], corpus)
        _check_labels(corpora[0], corpus, is_guessed=is_guessed)
    # Where lining up cuts the texts anew, it also writes their tags anew.
    return sides, args.predicted_scheme if sides[1] is corpora[1].sentences else None


def _shared(corpora: list[Corpus]) -> list[Corpus]:
    """The corpora without what --skip-bad took from any, unless they differ in more than that."""

    def records(corpus: Corpus) -> list[tuple[str, list[Sentence]]]:
        """Each record's characters and sentences. The sentences of one text are one record."""
        runs = [list(run) for _, run in groupby(corpus.sentences, lambda s: id(s.text or s))]
        return [("".join(token for s in run for token in s.tokens), run) for run in runs]

    sides = list(map(records, corpora))
    counts = [Counter(key for key, _ in side) for side in sides]
    uneven = {key for key in set().union(*counts) if len({count[key] for count in counts}) > 1}
    kept = [[s for key, run in side if key not in uneven for s in run] for side in sides]
    if len(uneven) > sum(corpus.skipped for corpus in corpora) or not all(kept):
        return corpora
    for corpus, sentences in zip(corpora, kept, strict=True):
        if lost := len(corpus.sentences) - len(sentences):
            warn(f"{corpus.file}: sentences left out as another file skipped them: {lost:,}")
    return [replace(corpus, sentences=part) for corpus, part in zip(corpora, kept, strict=True)]


def _check_labels(gold: Corpus, predicted: Corpus, *, is_guessed: bool) -> None:
    """Objects to predictions with no label of the gold's, which are likely the wrong column.

    `is_guessed` says that both are one file's last columns. Plain tags there may be two layers of
    predictions.
    """
    wanted, found = gold.tagset, predicted.tagset
    if not wanted.is_foreign_to(found):
        return
    message = (
        f"{predicted.sentences[0].file}: the predicted tags ({', '.join(found.tags[:5])}) have no "
        f"type in common with the gold ({', '.join(wanted.tags[:5])}). Pass --column or "
        "--predicted-column to read another column, or --map-types to rename types."
    )
    if wanted.marks_spans == found.marks_spans and (wanted.marks_spans or not is_guessed):
        warn(message)
    elif not {*wanted.tags} & {*found.tags}:
        raise ChaintagError(message)


def _check_type_names(gold: Corpus, predicted: Corpus) -> None:
    """Refuses predictions that have other well-known names for the gold's types."""
    for wanted, found in zip(gold.tagsets.values(), predicted.tagsets.values(), strict=False):
        if not (wanted.marks_spans and found.marks_spans):
            continue
        if names := common_names(found.types, (), dict.fromkeys(wanted.types, 0)):
            new = {**names.gold, **names.predicted}
            changed = sorted(
                kind for kind in {*wanted.types, *found.types} if new.get(kind) != kind
            )
            mapping = ",".join(f"{kind}={new.get(kind, '')}" for kind in changed)
            raise ChaintagError(
                f"{predicted.sentences[0].file}: the predictions name their types unlike the "
                f"gold. To score the types that both have, pass --map-types {mapping}"
            )


def _read(args: argparse.Namespace) -> list[Corpus]:
    """The gold tags, the predictions, and the rival's predictions if there are any."""
    options: dict[str, Any] = reading_options(args)
    encoding = options.pop("encoding")
    predicted_options = options | {"column": args.predicted_column}
    with Source(args.gold, encoding, keep=args.predicted is None) as source:
        if args.predicted is None:
            corpora = [read_corpus(source, **options, side="gold")]
            chosen = predicted_options | _predicted_layers(args, corpora[0], None)
            corpora.append(read_corpus(source, **chosen, side="predicted"))
        else:
            corpora = [read_corpus(source, **options, as_gold=True)]

    gold = corpora[0]

    def predictions(source: Source) -> Corpus:
        if args.predicted_column:
            return read_corpus(source, **predicted_options)
        alike = None
        with suppress(ChaintagError):
            alike = read_corpus(source, **options)
        if alike and _repeats(gold, alike):
            chosen = predicted_options | _predicted_layers(args, gold, alike)
            return read_corpus(source, **chosen, side="predicted")
        # --column suits only a file that is laid out as the gold is.
        if alike and (
            not args.column
            or gold.layer_names
            or (alike.format, alike.unread) == (gold.format, gold.unread)
        ):
            return alike
        return read_corpus(source, **predicted_options)

    for path in filter(None, (args.predicted, args.against)):
        with Source(
            path, args.predicted_encoding, keep=True, encoding_option="--predicted-encoding"
        ) as source:
            corpora.append(predictions(source))
    return [_named_as(gold, corpus) for corpus in corpora]


def _named_as(gold: Corpus, corpus: Corpus) -> Corpus:
    """The corpus with the gold's names for its layers, if it has as many under other names."""
    names, own = gold.layer_names, corpus.tagsets
    if len(corpus.layer_names) != len(names) or not names or own.keys() == set(names):
        return corpus

    def renamed(layers: Mapping[str, Any] | None) -> dict[str, Any]:
        return dict(zip(names, (layers or {}).values(), strict=True))

    sentences = [s.annotated(renamed(s.annotations)) for s in corpus.sentences]
    return replace(corpus, sentences=sentences, tagsets=renamed(own))


def _predicted_layers(
    args: argparse.Namespace, gold: Corpus, tagged: Corpus | None
) -> dict[str, Any]:
    """The option that reads the layers or levels which tagging has added to the gold's table.

    `tagged` is that table, if it is another file than the gold's.
    """
    layers = gold.layer_names
    if args.predicted_column or not (layers or (tagged and args.nested)):
        return {}
    if layers and not (gold.width and all(name.isdigit() for name in layers)):
        return {"column": layers}  # By their names, reading prefers the predictions.
    if tagged:
        return {"column": list(range(gold.width + 1, tagged.width + 1))}
    if args.nested:
        raise ChaintagError(f"{gold.file}: name the predictions' columns with --predicted-column")
    return {"column": list(range(gold.width - len(layers) + 1, gold.width + 1))}


def _repeats(gold: Corpus, other: Corpus) -> bool:
    """Whether the gold tags were found again, in rows that have gained a column."""
    if gold.sentences[0].spans is not None and 0 < gold.width <= other.width - 2:
        # Poor predictions in several columns may have passed for further levels of the gold.
        pairs = zip(gold.sentences, other.sentences, strict=False)
        return all(set(ours.spans or ()) <= set(theirs.spans or ()) for ours, theirs in pairs)
    in_rows = all("separator" in corpus.columns for corpus in (gold, other))
    wider = in_rows and len(other.unread) > len(gold.unread)
    return wider and [s.tags for s in other.sentences] == [s.tags for s in gold.sentences]
