"""Reads a CRFsuite model file, trusting none of its counts and places."""

from pathlib import Path

import numpy as np

from chaintag.errors import ChaintagError
from chaintag.features.dicts.crfsuite_format import layout, names
from chaintag.features.dicts.crfsuite_format.layout import CHUNK, Chunk, Damage, Features, Header
from chaintag.features.dicts.crfsuite_format.model import CrfsuiteModel
from chaintag.features.dicts.model import MAX_TAGS

# No training gives a larger weight, and with none, no score can overflow.
_LARGEST_WEIGHT = 1e20


def read_file(path: Path) -> tuple[CrfsuiteModel, Header]:
    with path.open("rb") as file:
        start = file.read(len(layout.MAGIC))
        return read_bytes(start + file.read() if start == layout.MAGIC else start, str(path))


def read_bytes(data: bytes, name: str) -> tuple[CrfsuiteModel, Header]:
    """The model in a file's bytes. Errors call the file `name`."""
    if not data.startswith(layout.MAGIC):
        cause = f"it starts with {data[:4]!r}, not {layout.MAGIC!r}" if data else "it is empty"
        raise ChaintagError(f"{name} is not a model file of CRFsuite: {cause}")
    try:
        header = _header(data)
        if not 0 < header.num_labels <= MAX_TAGS:
            count = f"{header.num_labels:,} labels"
            raise ChaintagError(f"{name} has {count}, and a model needs from 1 to {MAX_TAGS:,}")
        return _model(data, header), header
    except Damage as damage:
        raise ChaintagError(f"{name} is damaged: {damage}. Copy or train it again.") from None


def _header(data: bytes) -> Header:
    if len(data) < layout.HEADER.size:
        raise Damage("it ends inside its header")
    header = Header(*layout.HEADER.unpack_from(data))
    if header.size > len(data):
        raise Damage(f"it has {len(data):,} of its {header.size:,} bytes")
    if (header.type, header.version) != (layout.MODEL_TYPE, layout.VERSION):
        raise Damage(f"it has the unknown type {header.type!r}, version {header.version}")
    return header


def _model(data: bytes, header: Header) -> CrfsuiteModel:
    tags, width = header.num_labels, header.num_attrs
    labels = names.read_names(Chunk(data, header.off_labels, names.NAME, "labels"), tags)
    attributes = names.read_names(Chunk(data, header.off_attrs, names.NAME, "attributes"), width)
    chunk = Chunk(data, header.off_features, b"FEAT", "features")
    features = chunk.array(CHUNK.size, CHUNK.unpack_from(chunk.data)[2], layout.FEATURE)
    chunk.require(features["target"] < tags, "name a label that it lacks")
    with np.errstate(invalid="ignore"):
        chunk.require(np.abs(features["weight"]) <= _LARGEST_WEIGHT, "have an impossible weight")
    by_attribute = Chunk(data, header.off_attrrefs, b"AFRF", "attributes' lists")
    by_label = Chunk(data, header.off_labelrefs, b"LFRF", "labels' lists")
    states = _listed_features(by_attribute, width, features, layout.STATE)
    transitions = _listed_features(by_label, tags, features, layout.TRANSITION)
    chunk.require(len(states) + len(transitions) == len(features), "are not all in its lists")
    return CrfsuiteModel(labels, attributes, states, transitions)


def _listed_features(chunk: Chunk, sources: int, features: Features, kind: int) -> Features:
    """The features that a chunk of lists names, in the order of source and target."""
    places = chunk.array(CHUNK.size, sources).astype(np.int64) - chunk.place
    lengths = chunk.words_at(places)
    chunk.require(lengths.sum(dtype=float) <= len(features), "are longer than its features")
    numbers = chunk.words_at(layout.run_places(places + 4, lengths, 4))
    chunk.require(numbers < len(features), "name a feature that it lacks")
    found, owners = features[numbers], np.repeat(np.arange(sources), lengths)
    chunk.require((found["kind"] == kind) & (found["source"] == owners), "contradict its features")
    cells, order = np.unique(owners * MAX_TAGS + found["target"], return_index=True)
    chunk.require(len(cells) == len(found), "have a feature twice")
    return found[order]
