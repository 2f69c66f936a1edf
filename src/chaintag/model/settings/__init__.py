"""Everything that a recipe can set, in sections. docs/training.md describes each key.

Users and stored models know no sections: to them the settings are one flat table of keys.
"""

import difflib
import typing
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from chaintag.errors import ChaintagError
from chaintag.model.settings.recurrent import RecurrentSettings
from chaintag.model.settings.sections import (
    FeatureSettings,
    HeadSettings,
    LoopSettings,
    ObjectiveSettings,
    OptimiserSettings,
    SupervisionSettings,
    TransformerSettings,
)
from chaintag.model.settings.values import Architecture, Role, checked


@dataclass(frozen=True)
class FamilySettings:
    """Which family of models this is. `name` is the key `family`."""

    name: Architecture[str] = "recurrent"


@dataclass(frozen=True, kw_only=True)
class Settings:
    """All the sections. A model that was stored before a key existed gets its default."""

    family: FamilySettings = field(default_factory=FamilySettings)
    features: FeatureSettings = field(default_factory=FeatureSettings)
    transformer: TransformerSettings = field(default_factory=TransformerSettings)
    head: HeadSettings = field(default_factory=HeadSettings)
    recurrent: RecurrentSettings = field(default_factory=RecurrentSettings)
    objective: ObjectiveSettings = field(default_factory=ObjectiveSettings)
    supervision: SupervisionSettings = field(default_factory=SupervisionSettings)
    loop: LoopSettings = field(default_factory=LoopSettings)
    optimiser: OptimiserSettings = field(default_factory=OptimiserSettings)

    @property
    def reads_documents(self) -> bool:
        """Whether a sentence's tags depend on the rest of its document."""
        return self.transformer.context or self.recurrent.context_size > 0

    @classmethod
    def from_json(cls, values: Mapping[str, object]) -> "Settings":
        """The defaults, with these keys changed."""
        return cls().changed(values)

    def changed(self, values: Mapping[str, object]) -> "Settings":
        """A copy with these keys changed. An unknown key or an unfit value is refused."""
        changes: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        for name, value in values.items():
            if name not in KEYS:
                near = difflib.get_close_matches(str(name), KEYS, 1)
                advice = f"Did you mean {near[0]!r}?" if near else f"There are: {', '.join(KEYS)}"
                raise ChaintagError(f"unknown setting {name!r}. {advice}")
            key = KEYS[name]
            changes[key.section][key.field] = checked(name, value, key.hint)
        sections = {name: replace(getattr(self, name), **new) for name, new in changes.items()}
        return replace(self, **sections)

    def as_json(self) -> dict[str, Any]:
        """Every key and its value."""
        values = {name: getattr(getattr(self, k.section), k.field) for name, k in KEYS.items()}
        return {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}


class Key(NamedTuple):
    """Where a flat key lives in `Settings`, and its type."""

    section: str
    field: str
    hint: Any

    def has_role(self, role: Role) -> bool:
        return role in typing.get_args(self.hint)


def _flat_keys() -> dict[str, Key]:
    keys: dict[str, Key] = {}
    for section, kind in typing.get_type_hints(Settings).items():
        for name, hint in typing.get_type_hints(kind, include_extras=True).items():
            flat = section if name == "name" else name
            assert flat not in keys, f"two sections have the key {flat}"
            keys[flat] = Key(section, name, hint)
    return keys


KEYS = _flat_keys()
