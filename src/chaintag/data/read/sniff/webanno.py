"""Describes WebAnno TSV 3: which feature of which layer holds the labels."""

from collections.abc import Iterator

from chaintag.data.annotation import UNNAMED
from chaintag.data.read import names
from chaintag.data.read.cells import webanno_labels
from chaintag.data.read.description import WebAnnoFeature, WebAnnoFile
from chaintag.data.read.findings import Findings
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.rows import split_webanno
from chaintag.data.read.source import Source

_OTHER_VERSION = "expected #FORMAT=WebAnno TSV 3. Export the file in that version."
# The built-in layers that have a tag for each token.
_TOKEN_LAYERS = ("POS", "Lemma", "Stem", "MorphologicalFeatures", "SurfaceForm")
_LABEL_NAMES = ("value", "posvalue", "label", "type", "tag")


def describe(source: Source, options: ReadOptions, found: Findings) -> WebAnnoFile:
    if options.side:
        raise source.has_one_side()
    documents, labels = _survey(source)
    labelled = {feature for feature in labels if labels[feature] - {None, "true", "false"}}
    # Entities come before other spans, and those before parts of speech.
    ranked = sorted(
        labels,
        key=lambda feature: (
            not labels[feature],
            feature.layer in _TOKEN_LAYERS and 1 + _TOKEN_LAYERS.index(feature.layer),
            feature not in labelled,
            feature.layer != "NamedEntity",
            feature.name.lower() not in _LABEL_NAMES,
        ),
    )
    # A feature's number is that of its column in the first document that has it.
    numbers = {f: at for columns in reversed(documents) for at, f in enumerate(columns, 1)}

    def find(layer: str) -> WebAnnoFeature:
        choice = options.column_of(layer)
        for feature in ranked:
            titles = (str(numbers[feature]), feature.title, feature.layer, feature.name)
            if choice is None or names.key(str(choice)) in map(names.key, titles):
                found.note_layer(layer, f'column {numbers[feature]} "{feature.title}"')
                return feature
        message = f"--column {choice}: no such feature among {', '.join(f.title for f in labels)}"
        raise source.lacks(None, message if labels else "the header declares no span layer")

    found.columns["tokens"] = f"column {names.WEBANNO_TOKEN + 1}"
    tags = options.each_layer(find) if options.labelled else {}
    found.unread = [f.title for f in labels if f in labelled and f not in tags.values()]
    if tags and found.unread and options.column is None:
        others = ", ".join(found.unread)
        message = f"{tags[UNNAMED].title} was read. --column chooses another of {others}"
        found.report(source, None, "columns", message)
    return WebAnnoFile(
        format=found.format,
        documents=documents,
        tags=tags,
        plain={feature for feature in labels if feature.layer in _TOKEN_LAYERS},
        unlabelled={feature.layer for feature in labels} - {feature.layer for feature in labelled},
    )


def _survey(
    source: Source,
) -> tuple[list[list[WebAnnoFeature | None]], dict[WebAnnoFeature, set[str | None]]]:
    """The feature in each column of each document, and the labels that each feature has."""
    documents: list[list[WebAnnoFeature | None]] = []
    labels: dict[WebAnnoFeature, set[str | None]] = {}
    for number, line in enumerate(source.look_ahead(), 1):
        cells = split_webanno(line)
        if cells[0].startswith("#FORMAT=") or (line.strip() and not documents):
            if not cells[0].startswith("#FORMAT=WebAnno TSV 3"):
                raise source.error(number, _OTHER_VERSION)
            documents.append([None] * (names.WEBANNO_TOKEN + 1))
        elif cells[0].startswith("#T_"):
            documents[-1] += _declared(cells[0])
            labels |= {f: set() for f in documents[-1] if f and f not in labels}
        elif documents and len(cells) == len(documents[-1]):
            for feature, cell in zip(documents[-1], cells, strict=True):
                if feature:
                    labels[feature].update(label for label, _ in webanno_labels(cell))
    if not documents:
        raise source.error(1, _OTHER_VERSION)
    return documents, labels


def _declared(declaration: str) -> Iterator[WebAnnoFeature | None]:
    """The feature in each column of a layer, or None in a column that holds no span's label."""
    layer, *columns = declaration.partition("=")[2].split("|")
    for at, name in enumerate(columns or [""]):
        # A slot takes two columns, its role and its target, and neither is a label.
        is_slot = any(c.startswith("ROLE_") for c in columns[max(at - 1, 0) : at + 1])
        has_labels = declaration.startswith("#T_SP") and not is_slot
        yield WebAnnoFeature(layer.rpartition(".")[2], name) if has_labels else None
