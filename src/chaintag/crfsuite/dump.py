"""A model file's contents, as dicts and as CRFsuite's text."""

from collections.abc import Iterator
from dataclasses import dataclass

from chaintag.features.dicts.crfsuite_file import CrfsuiteModel
from chaintag.features.dicts.crfsuite_layout import STATE, TRANSITION, Features, Header

Weights = dict[tuple[str, str], float]


@dataclass
class ModelInfo:
    """What `Tagger.info` gives. As in python-crfsuite, only the weights are not strings."""

    header: dict[str, str]
    labels: dict[str, str]  # each one's number
    attributes: dict[str, str]
    transitions: Weights  # by (previous label, label)
    state_features: Weights  # by (attribute, label)

    @classmethod
    def of(cls, model: CrfsuiteModel, header: Header) -> "ModelInfo":
        def weights(features: Features, sources: list[str]) -> Weights:
            return {(sources[i], model.labels[j]): x for _, i, j, x in features.tolist()}

        return cls(
            {name: _shown(name, value) for name, value in header._asdict().items()},
            {label: str(number) for number, label in enumerate(model.labels)},
            {name: str(number) for number, name in enumerate(model.attributes)},
            weights(model.transitions, model.labels),
            weights(model.states, model.attributes),
        )


def dump_text(info: ModelInfo) -> str:
    def names(numbers: dict[str, str]) -> Iterator[str]:
        return (f"{number:>5}: {name}" for name, number in numbers.items())

    def weights(kind: int, found: Weights) -> Iterator[str]:
        return (f"({kind}) {source} --> {label}: {x:f}" for (source, label), x in found.items())

    sections = {
        "FILEHEADER": (f"{name}: {value}" for name, value in info.header.items()),
        "LABELS": names(info.labels),
        "ATTRIBUTES": names(info.attributes),
        "TRANSITIONS": weights(TRANSITION, info.transitions),
        "STATE_FEATURES": weights(STATE, info.state_features),
    }
    return "".join(
        f"{title} = {{\n" + "".join(f"  {line}\n" for line in lines) + "}\n\n"
        for title, lines in sections.items()
    )


def _shown(name: str, value: bytes | int) -> str:
    if isinstance(value, bytes):
        return value.decode()
    return f"0x{value:X}" if name.startswith("off_") else str(value)
