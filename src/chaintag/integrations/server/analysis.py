"""What the page shows of a text: its record, and each sentence's readings and marginals."""

import json

import numpy as np

from chaintag.data import Sentence
from chaintag.decoding.posterior import ChainPosterior
from chaintag.kernels import default_threads
from chaintag.runtime.backend import posteriors
from chaintag.runtime.tagger import Tagger

_READINGS = 5
# Of a larger tag set, a sentence's lattice has its own tags, and the likeliest others up to this.
_LATTICE_TAGS = 12


def analyse(tagger: Tagger, text: str) -> bytes:
    record = tagger.tag(text)
    parts = [slice(*pair) for pair in record.sentences or ()]
    # As one document, so that a model with context reads them as it read the text.
    sentences = [Sentence(record.tokens[part], document=0) for part in parts]
    marginals = _marginals(tagger, sentences)
    analysis = record.as_json() | {
        "spans": tagger._notation.marks_spans,
        "types": list(zip(tagger.tags, tagger._notation.written.tag_types, strict=True)),
        "readings": [own.as_json()["nbest"] for own in tagger.tag(sentences, nbest=_READINGS)],
        "lattices": [
            _lattice(marginals[row], tagger.tags, record.tags[part]) if row in marginals else None
            for row, part in enumerate(parts)
        ],
    }
    return json.dumps(analysis).encode()


def _marginals(tagger: Tagger, sentences: list[Sentence]) -> dict[int, np.ndarray]:
    """[tags, time] for each sentence that has them, calibrated and in the user's scheme."""
    found: dict[int, np.ndarray] = {}
    if not sentences:
        return found
    for rows, raw in posteriors(tagger._backend, sentences, tagger._threads or default_threads()):
        posterior = raw.tempered(tagger._bundle.calibration.temperature)
        if not isinstance(posterior, ChainPosterior):
            break
        owners, times = np.nonzero(posterior.mask)
        table = np.array(
            [
                posterior.written_marginals(owners, times, tags, tagger._notation)
                for tags in np.indices((len(tagger.tags), len(times)))[0]
            ],
            np.float64,
        )
        found |= {row: table[:, owners == place] for place, row in enumerate(rows.tolist())}
    return found


def _lattice(
    marginals: np.ndarray, tags: tuple[str, ...], path: tuple[str, ...]
) -> list[dict[str, object]]:
    chosen = set(path)
    peaks = marginals.max(1) + [tag in chosen for tag in tags]
    kept = np.argsort(-peaks, kind="stable")[: max(_LATTICE_TAGS, len(chosen) + 3)]
    return [{"tag": tags[k], "marginals": marginals[k].round(4).tolist()} for k in sorted(kept)]
