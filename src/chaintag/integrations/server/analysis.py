"""What the page shows of a text: its record, and each sentence's n-best paths and marginals."""

from collections.abc import Mapping

import numpy as np

from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagSet
from chaintag.data.write.output import to_json
from chaintag.layers.layout import kind_of
from chaintag.runtime.tagger import Tagger

_NBEST = 5
# A lattice has the tags of the best path, and the likeliest other tags up to this many rows.
_LATTICE_TAGS = 12


def analyse(tagger: Tagger, text: str, model: Mapping[str, object]) -> bytes:
    """The JSON that page.js shows. It names its `model`, since a page may outlive a server."""
    record = tagger.tag(text)
    parts = [slice(*pair) for pair in record.sentences or ()]
    # As one document, so that a model with context reads them as it read the text.
    sentences = [Sentence(record.tokens[part], document=0) for part in parts]
    marginals = tagger.marginals(sentences)
    first, tagset = tagger.model.layers[0], TagSet(tagger.tags, tagger.scheme)
    # Lemmas have no fixed set of tags for a path to go through.
    ranked = tagger.tag(sentences, nbest=_NBEST) if kind_of(first).has_tags else []
    analysis = record.as_json() | {
        "model": model,
        # As pairs, since JavaScript would reorder an object's keys that are numbers.
        "layers": [(name, layer.as_json()) for name, layer in (record.layers or {}).items()],
        "scope": _scope(tagger),
        "spans": tagset.marks_spans,
        "types": list(zip(tagset.tags, tagset.tag_types, strict=True)),
        "paths": [tagged.as_json()["nbest"] for tagged in ranked],
        "lattices": [
            _lattice(marginals[row], tagger.tags, record.tags[part]) if row in marginals else None
            for row, part in enumerate(parts)
        ],
    }
    return to_json(analysis).encode()


def _scope(tagger: Tagger) -> str:
    """What the paths and the lattice are of, where that is not all that the model gives."""
    if tagger.model.layers[0].is_nested:
        return " of the outermost entities"
    return f" of {tagger.layers[0]}" if tagger.layers else ""


def _lattice(
    marginals: np.ndarray, tags: tuple[str, ...], path: tuple[str, ...]
) -> list[dict[str, object]]:
    chosen = set(path)
    peaks = marginals.max(1) + [tag in chosen for tag in tags]
    kept = np.argsort(-peaks, kind="stable")[: max(_LATTICE_TAGS, len(chosen) + 3)]
    return [{"tag": tags[k], "marginals": marginals[k].round(4).tolist()} for k in sorted(kept)]
