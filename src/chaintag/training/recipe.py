"""Recipes: settings in a TOML file, the user's changes, and what follows from the corpus."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from chaintag.bundle import Settings
from chaintag.errors import ChaintagError

_FOLDER = Path(__file__).parent / "recipes"
# Tables of a recipe that hold only for some trainings.
_CASES = ("without_vectors", "plain_tags")


@dataclass(frozen=True)
class Recipe:
    name: str
    layers: tuple[Mapping[str, Any], ...]  # each overrides those before it

    @classmethod
    def load(cls, recipe: str | PathLike[str], changes: Mapping[str, object]) -> "Recipe":
        """`recipe` is a name, or a file, which changes the recipe that its `base` names."""
        Settings.from_json(changes)
        if Path(recipe).suffix.lower() != ".toml":
            return cls(str(recipe), (_read(_built_in(str(recipe))), changes))
        own = _read(Path(recipe))
        base = _read(_built_in(str(own.pop("base", "fast"))))
        return cls(Path(recipe).stem, (base, own, changes))

    def settings(self, *, tokens: int, vectors: bool, spans: bool) -> Settings:
        """For a training set of this many tokens."""
        values: dict[str, object] = {}
        for layer in self.layers:
            values |= {key: value for key, value in layer.items() if key not in _CASES}
            for case, holds in zip(_CASES, (not vectors, not spans), strict=True):
                values |= layer.get(case, {}) if holds else {}
        settings = Settings.from_json(values)
        if idle := [key for key in values if not settings.has(key)]:
            raise ChaintagError(
                f"the setting {idle[0]!r} has no meaning for the {settings.family} family of "
                "models. Leave it out, or choose another --recipe."
            )
        default = Settings()
        ratios = [(own.entity_ratio, own.ratio_margin) for own in (settings, default)]
        if not settings.unknown_o and ratios[0] != ratios[1]:
            raise ChaintagError("entity_ratio and ratio_margin need --set unknown_o=true")
        return _sized(settings, tokens)

    def sets(self, key: str) -> bool:
        """Whether the user has chosen this setting, beyond the built-in recipe."""
        return any(key in layer for layer in self.layers[1:])

    def preview(self) -> Settings:
        """For the settings that must be known before the corpus is, such as its columns."""
        return self.settings(tokens=1, vectors=True, spans=True)


def _sized(settings: Settings, tokens: int) -> Settings:
    """A small corpus gets smaller batches and more epochs, so that it still gets enough steps."""
    if settings.family == "transformer":
        epochs = settings.epochs or round(min(max(4 * (200_000 / tokens) ** 0.4, 2), 20))
    else:
        epochs = settings.epochs or round(min(max(32 * (200_000 / tokens) ** 0.15, 10), 80))
    batch_tokens = settings.batch_tokens or round(
        min(max(600 * (tokens / 200_000) ** 0.4, 50), 600)
    )
    # Much of the gain comes late, as the learning rate falls, so patience is long.
    patience = settings.patience or max(2 * epochs // 3, 5)
    return replace(settings, epochs=epochs, batch_tokens=batch_tokens, patience=patience)


def built_in_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*.toml"))}


def _built_in(name: str) -> Path:
    known = built_in_recipes()
    if name not in known:
        raise ChaintagError(f"unknown recipe {name!r}: use {', '.join(known)}, or a .toml file")
    return known[name]


def _read(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        Settings.from_json({k: v for k, v in table.items() if k not in (*_CASES, "base")})
        for case in _CASES:
            if not isinstance(table.get(case, {}), dict):
                raise ChaintagError(f"[{case}] must be a table of settings")
            Settings.from_json(table.get(case, {}))
    except OSError as error:
        raise ChaintagError(f"{path}: cannot read the recipe: {error.strerror}") from None
    except ValueError as error:
        raise ChaintagError(f"{path}: {error}") from None
    return table
