"""What the page shows of a text: its record, and each sentence's n-best paths and marginals."""

from collections.abc import Mapping

import numpy as np

from chaintag.data.sentence import Sentence
from chaintag.data.write.output import to_json
from chaintag.runtime.outputs import Output, chosen_output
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
    name, output = chosen_output(tagger, None)
    tagset = output.tagset
    # Lemmas have no fixed set of tags for a path to go through.
    ranked = [] if output.holds_lemmas else tagger.tag(sentences, nbest=_NBEST)
    analysis = record.as_json() | {
        "model": model,
        # As pairs, since JavaScript would reorder an object's keys that are numbers.
        "layers": [(name, layer.as_json()) for name, layer in (record.layers or {}).items()],
        "scope": _scope(name, output),
        "spans": tagset.marks_spans,
        "types": list(zip(tagset.tags, tagset.tag_types, strict=True)),
        "paths": [tagged.as_json()["nbest"] for tagged in ranked],
        "lattices": [
            _lattice(marginals[row], tagger.tags, record.tags[part]) if row in marginals else None
            for row, part in enumerate(parts)
        ],
    }
    return to_json(analysis).encode()


def _scope(name: str | None, output: Output) -> str:
    """What the paths and the lattice are of, where that is not all that the model gives."""
    if output.is_nested:
        return " of the outermost entities"
    return "" if name is None else f" of {name}"


def _lattice(
    marginals: np.ndarray, tags: tuple[str, ...], path: tuple[str, ...]
) -> list[dict[str, object]]:
    chosen = set(path)
    peaks = marginals.max(1) + [tag in chosen for tag in tags]
    kept = np.argsort(-peaks, kind="stable")[: max(_LATTICE_TAGS, len(chosen) + 3)]
    return [{"tag": tags[k], "marginals": marginals[k].round(4).tolist()} for k in sorted(kept)]
