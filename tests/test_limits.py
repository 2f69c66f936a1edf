import os

import pytest

from chaintag.kernels import default_threads, machine
from chaintag.limits import cpu_quota


@pytest.fixture
def quota(tmp_path):
    """The quota of a process in these groups, with the hierarchy mounted from `root` down."""

    def quota(groups, files, *, mount="cgroup2 cgroup2 rw", root="/"):
        folder = tmp_path / "control groups"
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(f"{text}\n")
        place = str(folder).replace(" ", r"\040")
        (tmp_path / "cgroup").write_text(f"{groups}\n")
        (tmp_path / "mountinfo").write_text(
            "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
            f"31 20 0:27 {root} {place} rw,nosuid shared:9 - {mount}\n"
        )
        return cpu_quota(tmp_path)

    return quota


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": 100000}


@pytest.mark.parametrize(
    ("group", "limits", "expected"),
    [
        ("/", {".": "150000 100000"}, 1.5),
        ("/", {".": "max 100000"}, None),
        ("/pod/box", {"pod": "200000 100000", "pod/box": "max 100000"}, 2),
        ("/pod/box", {"pod": "400000 100000", "pod/box": "25000 50000"}, 0.5),
        ("/pod/box:1", {"pod": "300000 100000", "other": "100000 100000"}, 3),
        ("/pod/box", {"pod": "300000 100000", "pod/box": "nonsense"}, 3),
        ("/../outside", {".": "100000 100000"}, None),
    ],
)
def test_the_quota_is_the_smallest_on_the_way_to_the_root(quota, group, limits, expected):
    files = {f"{folder}/cpu.max": limit for folder, limit in limits.items()}
    assert quota(f"0::{group}", files) == expected


@pytest.mark.parametrize(
    ("root", "files", "expected"),
    [
        ("/", version_1(".", -1) | version_1("docker/box", -1), None),
        ("/", version_1("docker", 200000) | version_1("docker/box", -1), 2),
        ("/docker/box", version_1(".", 250000), 2.5),
        ("/docker/other", version_1(".", 250000), None),
    ],
)
def test_version_1_is_read_wherever_it_is_mounted_from(quota, root, files, expected):
    groups = "4:cpu,cpuacct:/docker/box\n3:cpuset:/elsewhere\n0::/"
    assert quota(groups, files, mount="cgroup cgroup rw,cpu,cpuacct", root=root) == expected


def test_a_system_without_control_groups_has_no_quota(tmp_path):
    assert cpu_quota(tmp_path) is None


def test_the_files_are_read_once(quota):
    assert quota("0::/", {"cpu.max": "100000 100000"}) == quota("", {"cpu.max": ""}) == 1


@pytest.mark.parametrize(("cores", "expected"), [(None, 8), (0.1, 1), (2, 2), (2.5, 3), (64, 8)])
def test_default_threads_keep_within_the_quota_rounded_up(monkeypatch, cores, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.setattr(machine, "cpu_quota", lambda: cores)
    assert default_threads() == expected
