"""Describes WebAnno TSV 3: which feature of which layer holds the labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from chaintag.data.read import names
from chaintag.data.read.cells import webanno_labels
from chaintag.data.read.description import WebAnnoFile
from chaintag.data.read.findings import Findings
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.rows import split_webanno
from chaintag.data.read.source import Source

_HEADER_LINES = 1000
# The built-in layers that have a tag for each token.
_TOKEN_LAYERS = ("POS", "Lemma", "Stem", "MorphologicalFeatures", "SurfaceForm")
_LABEL_NAMES = ("value", "posvalue", "label", "type", "tag")


class _Feature(NamedTuple):
    """A column of a span layer, counting from 0. `name` is "" where the layer has no features."""

    column: int
    layer: str
    name: str

    @property
    def title(self) -> str:
        return f"{self.layer}.{self.name}".rstrip(".")


def describe(source: Source, format: str, options: ReadOptions) -> WebAnnoFile:
    if options.side:
        raise source.error(None, "this file has one set of tags. Give the predictions as a second.")
    declarations = _declarations(source)
    features, width = [], names.WEBANNO_TOKEN + 1
    for declaration in declarations:
        layer, *columns = declaration.partition("=")[2].split("|")
        for at, name in enumerate(columns or [""]):
            # A slot takes two columns, its role and its target, and neither is a label.
            is_slot = any(c.startswith("ROLE_") for c in columns[max(at - 1, 0) : at + 1])
            if declaration.startswith("#T_SP") and not is_slot:
                features.append(_Feature(width + at, layer.rpartition(".")[2], name))
        width += len(columns) or 1
    layout = WebAnnoFile(format=format, declarations=declarations, width=width)
    return _with_labels(layout, features, source, options) if options.labelled else layout


def _declarations(source: Source) -> tuple[str, ...]:
    """The header's line for each layer."""
    lines = [split_webanno(line)[0] for line in source.head(_HEADER_LINES) if line.strip()]
    if not lines or not lines[0].startswith("#FORMAT=WebAnno TSV 3"):
        raise source.error(1, "expected #FORMAT=WebAnno TSV 3. Export the file in that version.")
    header = takewhile(lambda line: line.startswith("#"), lines)
    return tuple(line for line in header if line.startswith("#T_"))


def _with_labels(
    layout: WebAnnoFile, features: Sequence[_Feature], source: Source, options: ReadOptions
) -> WebAnnoFile:
    """Chooses the feature: entities before other spans, and those before parts of speech."""
    labels: dict[_Feature, set[str | None]] = {feature: set() for feature in features}
    for cells in map(split_webanno, source.look_ahead()):
        if len(cells) == layout.width:
            for feature in features:
                labels[feature].update(label for label, _ in webanno_labels(cells[feature.column]))
    labelled = {feature for feature in features if labels[feature] - {None, "true", "false"}}
    ranked = sorted(
        features,
        key=lambda feature: (
            not labels[feature],
            feature.layer in _TOKEN_LAYERS and 1 + _TOKEN_LAYERS.index(feature.layer),
            feature not in labelled,
            feature.layer != "NamedEntity",
            feature.name.lower() not in _LABEL_NAMES,
        ),
    )
    if not (best := next(_chosen(ranked, options.column), None)):
        titles = ", ".join(feature.title for feature in features)
        message = f"--column {options.column}: no such feature among {titles}"
        raise source.lacks(None, message if features else "the header declares no span layer")
    others = [f.title for f in features if f in labelled and f != best]
    found = Findings(layout.format)
    if others and options.column is None:
        message = f"{best.title} was read. --column chooses another of {', '.join(others)}"
        found.report(source, None, "columns", message)
    has_labels = any(feature.layer == best.layer for feature in labelled)
    return replace(
        layout,
        columns={"tokens": "column 3", "tags": f'column {best.column + 1} "{best.title}"'},
        unread=tuple(others),
        problems=tuple(found.problems),
        tag=best.column,
        plain=best.layer in _TOKEN_LAYERS,
        unlabelled=None if has_labels else best.layer,
    )


def _chosen(features: Sequence[_Feature], choice: str | int | None) -> Iterator[_Feature]:
    """The features that a choice could mean, by number, layer, name or both."""
    for feature in features:
        titles = (str(feature.column + 1), feature.title, feature.layer, feature.name)
        if choice is None or names.key(str(choice)) in map(names.key, titles):
            yield feature
