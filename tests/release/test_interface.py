"""No documented name, argument, flag, setting or route of a release disappears."""

import json
from pathlib import Path

import pytest

from chaintag.model import Settings
from tests.release import interface
from tests.release.interface import MADE_BY_CHAINTAG

# Only the latest release keeps its interface, which holds that of the earlier ones.
RELEASES = [path.parent for path in Path(__file__).parent.glob("format-*/python.json")]
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def stored(release, name):
    return json.loads((release / f"{name}.json").read_text())


def takes_every_call(new, old):
    """Whether each call that the old parameters took is taken by the new, with the same meaning."""
    by_position = [name for name, kind, _ in old if kind.startswith("POSITIONAL")]
    by_name = {name for name, kind, _ in old if "KEYWORD" in kind and kind != "VAR_KEYWORD"}
    required = {name for name, kind, optional in old if not optional}
    new_kinds = {kind for _, kind, _ in new}
    positional = [name for name, kind, _ in new if kind.startswith("POSITIONAL")]
    return (
        positional[: len(by_position)] == by_position
        and by_name <= {name for name, kind, _ in new if "KEYWORD" in kind}
        and {kind for _, kind, _ in old if kind.startswith("VAR")} <= new_kinds
        and all(optional or kind.startswith("VAR") or n in required for n, kind, optional in new)
    )


def test_every_python_name_takes_the_calls_that_it_took(release):
    old, new = stored(release, "python"), interface.python_names()
    assert old.keys() - new.keys() == set()
    called = [name for name in old if old[name] and name.replace(":", ".") not in MADE_BY_CHAINTAG]
    assert [name for name in called if not takes_every_call(new[name], old[name])] == []


def test_every_command_keeps_its_flags_and_their_choices(release):
    commands = interface.commands()
    for command, arguments in stored(release, "commands").items():
        for name, choices in arguments.items():
            now = commands[command][name]
            assert not now or (choices and set(choices) <= set(now)), (command, name)


def test_every_route_is_still_served(release):
    assert set(stored(release, "routes")) <= set(interface.routes(release / "models" / "crf"))


def test_every_setting_is_still_taken(release):
    settings = stored(release, "models/crf/model")["settings"]
    assert settings.items() <= Settings.from_json(settings).as_json().items()
