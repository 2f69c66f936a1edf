"""The families of models. Each has its settings, its trainer and its backend."""

from typing import Any

from chaintag.families.family import Family
from chaintag.model import Model, Settings
from chaintag.model.settings import KEYS
from chaintag.runtime.backend import Backend
from chaintag.variants import Variants

FAMILIES = Variants[Family](
    "family",
    {
        "recurrent": "chaintag.families.recurrent",
        "features": "chaintag.families.linear",
        "transformer": "chaintag.families.transformer",
    },
)


def family_of(settings: Settings) -> Family:
    return FAMILIES[settings.family.name]


def open_backend(bundle: Model) -> Backend:
    """A stored model, ready to run. Weights that do not fit its settings are refused."""
    return family_of(bundle.settings).open_backend(bundle)


def settings_in_force(settings: Settings) -> dict[str, Any]:
    """The keys that mean anything to the settings' family, with their values."""
    sections = ("family", "supervision", "loop", *family_of(settings).sections)
    return {
        key: value for key, value in settings.as_json().items() if KEYS[key].section in sections
    }
