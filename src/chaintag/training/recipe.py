"""Recipes: settings in a TOML file, the user's changes, and what follows from the corpus."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from chaintag.errors import ChaintagError
from chaintag.families import FAMILIES, settings_in_force
from chaintag.layers.heads import HEADS
from chaintag.model import Settings
from chaintag.model.settings.values import check_choice
from chaintag.training.families import FAMILY_TRAINING

_FOLDER = Path(__file__).parent / "recipes"
# Tables of a recipe that hold only for some trainings.
_CASES = ("without_vectors", "plain_tags", "with_documents", "few_plain_tags")
_FEW_TOKENS = 100_000
MOST_BATCH_TOKENS = 600  # unless the settings ask for more
_MOST_EPOCHS = 120


@dataclass(frozen=True)
class Recipe:
    """Tables of settings: the defaults first, and then the user's. A later one wins."""

    name: str
    tables: tuple[Mapping[str, Any], ...]
    least_steps: int = 0  # the epochs are raised to give this many

    @classmethod
    def load(cls, recipe: str | PathLike[str] | None, changes: Mapping[str, object]) -> "Recipe":
        """`recipe` is a name, or a file, which changes the recipe that its `base` names.

        With none, it is the recipe of the family that `changes` choose, which by default is `fast`.
        """
        settings = checked_settings(changes)
        if not (recipe := recipe or FAMILY_TRAINING[settings.family.name].recipe):
            return cls(settings.family.name, ({}, changes))
        if Path(recipe).suffix.lower() != ".toml":
            return cls(str(recipe), (_read(_built_in(str(recipe))), changes))
        table = _read(Path(recipe))
        # The default base has nothing that another family could use.
        is_recurrent = {**table, **changes}.get("family", "recurrent") == "recurrent"
        base = (
            _read(_built_in(table.pop("base", "fast"))) if is_recurrent or "base" in table else {}
        )
        return cls(Path(recipe).stem, (base, table, changes))

    def settings(
        self,
        *,
        tokens: int,
        vectors: bool,
        spans: bool,
        documents: bool,
        resumed: Settings | None = None,
    ) -> Settings:
        """The settings for a training set of this many tokens.

        `spans` says whether any layer marks spans. The settings of a `resumed` training replace
        the defaults, which a newer chaintag may have changed.
        """
        few = not spans and tokens < _FEW_TOKENS
        cases = dict(zip(_CASES, (not vectors, not spans, documents, few), strict=True))
        values, own = _merged(self.tables, cases), _merged(self.tables[1:], cases)
        in_force = settings_in_force(checked_settings(values))
        if "precision" in own and "int8" not in own:  # it is then the precision of tagging too
            values.pop("int8", None)
        settings = checked_settings(values)
        if idle := [key for key in values if key not in in_force]:
            raise ChaintagError(
                f"the setting {idle[0]!r} has no meaning for the {settings.family.name} family of "
                "models. Leave it out, or choose another --recipe."
            )
        chosen, default = settings.supervision, Settings().supervision
        ratios = [(each.entity_ratio, each.ratio_margin) for each in (chosen, default)]
        if not chosen.unknown_o and ratios[0] != ratios[1]:
            raise ChaintagError("entity_ratio and ratio_margin need --set unknown_o=true")
        lower, upper = settings.recurrent.lower_case, settings.recurrent.upper_case
        if lower + upper > 1:
            raise ChaintagError(
                f"lower_case ({lower}) and upper_case ({upper}) may add up to 1 at most"
            )
        if resumed and resumed.family == settings.family:
            return _sized(resumed.changed(own), tokens, 0)
        return _sized(settings, tokens, self.least_steps)

    def without(self, *keys: str) -> "Recipe":
        """The recipe with these keys or cases left out of its built-in part."""
        base, *later = self.tables
        return replace(self, tables=({k: v for k, v in base.items() if k not in keys}, *later))

    def sets(self, key: str) -> bool:
        """Whether the user has chosen this setting, beyond the built-in recipe."""
        return any(key in table for table in self.tables[1:])


def _merged(tables: Sequence[Mapping[str, Any]], cases: Mapping[str, bool]) -> dict[str, object]:
    """The keys of all the tables, and of their cases that hold. The later wins."""
    values: dict[str, object] = {}
    for table in tables:
        values |= {key: value for key, value in table.items() if key not in cases}
        for case, holds in cases.items():
            values |= table.get(case, {}) if holds else {}
    return values


def checked_settings(values: Mapping[str, object]) -> Settings:
    """The default settings with these keys changed. An unknown family or head is refused."""
    settings = Settings.from_json(values)
    check_choice("family", settings.family.name, FAMILIES)
    check_choice("head", settings.head.name, HEADS)
    return settings


def _sized(settings: Settings, tokens: int, least_steps: int) -> Settings:
    """A small corpus gets smaller batches and more epochs, so that it still gets enough steps."""
    family = FAMILY_TRAINING[settings.family.name]
    epochs = settings.loop.epochs or round(family.default_epochs(tokens))
    batch_tokens = round(min(max(600 * (tokens / 200_000) ** 0.4, 50), MOST_BATCH_TOKENS))
    batch_tokens = settings.optimiser.batch_tokens or batch_tokens
    epochs = max(epochs, min(least_steps * batch_tokens // tokens, _MOST_EPOCHS))
    return settings.changed(
        {
            "epochs": epochs,
            "batch_tokens": batch_tokens,
            # Much of the gain comes late, as the learning rate falls, so patience is long.
            "patience": settings.loop.patience or max(2 * epochs // 3, 5),
        }
    )


def built_in_recipes() -> dict[str, Path]:
    """Each built-in recipe's file, by its name."""
    return {path.stem: path for path in sorted(_FOLDER.glob("*.toml"))}


def _built_in(name: str) -> Path:
    known = built_in_recipes()
    if name not in known:
        raise ChaintagError(f"unknown recipe {name!r}: use {', '.join(known)}, or a .toml file")
    return known[name]


def _read(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        checked_settings({k: v for k, v in table.items() if k not in (*_CASES, "base")})
        if not isinstance(table.get("base", ""), str):
            raise ChaintagError("base must be the name of a built-in recipe")
        for case in _CASES:
            if not isinstance(table.get(case, {}), dict):
                raise ChaintagError(f"[{case}] must be a table of settings")
            checked_settings(table.get(case, {}))
    except OSError as error:
        raise ChaintagError(f"{path}: cannot read the recipe: {error.strerror}") from None
    except RecursionError:
        raise ChaintagError(f"{path}: its values are nested too deeply") from None
    except ValueError as error:
        raise ChaintagError(f"{path}: {error}") from None
    return table
