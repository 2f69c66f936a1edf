"""What the page shows of a text: its record, and each sentence's readings and marginals."""

import json

import numpy as np

from chaintag.data import Sentence, TagSet
from chaintag.runtime.tagger import Tagger

_READINGS = 5
# Of a larger tag set, a sentence's lattice has its own tags, and the likeliest others up to this.
_LATTICE_TAGS = 12


def analyse(tagger: Tagger, text: str) -> bytes:
    record = tagger.tag(text)
    parts = [slice(*pair) for pair in record.sentences or ()]
    # As one document, so that a model with context reads them as it read the text.
    sentences = [Sentence(record.tokens[part], document=0) for part in parts]
    marginals = tagger.marginals(sentences)
    tagset = TagSet(tagger.tags, tagger.scheme)
    analysis = record.as_json() | {
        "spans": tagset.marks_spans,
        "types": list(zip(tagger.tags, tagset.tag_types, strict=True)),
        "readings": [own.as_json()["nbest"] for own in tagger.tag(sentences, nbest=_READINGS)],
        "lattices": [
            _lattice(marginals[row], tagger.tags, record.tags[part]) if row in marginals else None
            for row, part in enumerate(parts)
        ],
    }
    return json.dumps(analysis).encode()


def _lattice(
    marginals: np.ndarray, tags: tuple[str, ...], path: tuple[str, ...]
) -> list[dict[str, object]]:
    chosen = set(path)
    peaks = marginals.max(1) + [tag in chosen for tag in tags]
    kept = np.argsort(-peaks, kind="stable")[: max(_LATTICE_TAGS, len(chosen) + 3)]
    return [{"tag": tags[k], "marginals": marginals[k].round(4).tolist()} for k in sorted(kept)]
