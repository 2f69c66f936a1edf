"""A job that cannot fit in memory is refused before it starts, with its size."""

import mmap
import sys

import pytest

import chaintag
from chaintag import ChaintagError, limits
from chaintag.limits import memory_limit
from tests.paths import STORED


@pytest.fixture(autouse=True)
def laptop(monkeypatch):
    monkeypatch.setattr(limits, "memory_limit", lambda: 8_000_000_000)


def test_pair_scores_for_a_thousand_tags_are_refused_and_plain_ones_train(train, tmp_path):
    sentences = [(["a", "b"], [f"t{n}", f"t{n + 1}"]) for n in range(0, 1100, 2)]
    options = {"dev": sentences, "epochs": 1, "out": tmp_path / "model"}
    with pytest.raises(ChaintagError, match=r"1,100 tags.* [\d.]+ GB.* 8\.0 GB.*head=crf"):
        train(sentences, settings={"head": "pair-crf", "hidden_size": 128}, **options)
    assert not (tmp_path / "model").exists()
    assert len(train(sentences, **options | {"dev": sentences[:2]}).tags) == 1100


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no control groups")
def test_the_limit_of_a_group_above_the_processs_own_counts(tmp_path):
    (tmp_path / "cgroup").write_text("0::/job/step\n")
    (tmp_path / "mountinfo").write_text(f"1 1 0:1 / {tmp_path}/groups rw - cgroup2 cgroup2 rw\n")
    (tmp_path / "groups/job/step").mkdir(parents=True)
    (tmp_path / "groups/job/step/memory.max").write_text("max\n")
    (tmp_path / "groups/job/memory.max").write_text("123000000\n")
    assert memory_limit(tmp_path) == 123_000_000


def test_a_huge_network_is_refused(train):
    sizes = {"hidden_size": 4096, "word_size": 4096, "affix_size": 4096}
    with pytest.raises(ChaintagError, match=r"weights in all, needs about [\d.]+ GB"):
        train(settings=sizes)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says what a process has")
def test_what_the_process_has_already_counts_against_the_limit(monkeypatch, tmp_path):
    (tmp_path / "statm").write_text("9000 1000 5 1 0 300 0\n")
    assert limits.memory_in_use(tmp_path) == 1000 * mmap.PAGESIZE
    limits.check_memory(10**9, "a job", "")
    monkeypatch.setattr(limits, "memory_in_use", lambda: 7_500_000_000)
    with pytest.raises(ChaintagError, match=r"needs about 1\.0 GB.* 8\.0 GB.* uses 7\.5"):
        limits.check_memory(10**9, "a job", "")


def test_a_text_that_is_too_large_to_cut_is_refused_before_it_is_cut():
    with pytest.raises(ChaintagError, match="a text of 100,000,000 characters needs about"):
        chaintag.load(STORED).tag("word " * 20_000_000)


@pytest.mark.parametrize("gigabytes", [4, 1000])
def test_a_thousand_paths_through_a_huge_input_are_refused(gigabytes, monkeypatch):
    monkeypatch.setattr(limits, "memory_limit", lambda: gigabytes * 10**9)
    tagger, tokens = chaintag.load(STORED, threads=1), ["word"] * 100_000
    with pytest.raises(
        ChaintagError, match=r"100,000 tokens with 1,000 paths needs about [\d.]+ GB"
    ):
        tagger.tag_tokens(tokens, nbest=1000)
    assert len(tagger.tag_tokens(tokens, nbest=1).tags) == 100_000
