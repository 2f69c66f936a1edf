"""Takes e-mail addresses, phone numbers and the like out of a model that has been trained."""

from collections.abc import Sequence
from dataclasses import replace

from chaintag.data.text.private import is_private
from chaintag.model import Model

# A shape such as xxx@xxx.xx is nobody's address. A gazetteer was given in order to be stored.
_KEPT = ("shape", "kind", "entries/")


def without_private_strings(model: Model) -> Model:
    """The model with a numbered blank for each private string of its vocabularies and vectors.

    Every weight keeps its row. A blanked word is then as unknown as any other address.
    """
    vocabularies = {
        name: values if name.startswith(_KEPT) else _blanked(values)
        for name, values in model.vocabularies.items()
    }
    vectors = model.vectors and replace(model.vectors, words=_blanked(model.vectors.words))
    return replace(model, vocabularies=vocabularies, vectors=vectors)


def _blanked(strings: Sequence[str]) -> list[str]:
    return [f"[private {row}]" if is_private(text) else text for row, text in enumerate(strings)]
