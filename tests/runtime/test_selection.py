import itertools
import json
import random
from string import ascii_lowercase

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chaintag
from chaintag.cli.main import main
from chaintag.runtime.selection import select
from tests.commands import base_install
from tests.work import lines_run


def order(*pairs, labelled=()):
    sentences = [text.split() for text, _ in pairs]
    confidences = [[confidence] * len(text.split()) for text, confidence in pairs]
    return list(select(sentences, confidences, [text.split() for text in labelled]))


def test_the_least_sure_comes_first_and_a_word_that_is_shown_counts_for_less():
    assert order(("a b c", 0.9), ("d e f", 0.5), ("d e g", 0.55), ("h i j", 0.7)) == [1, 3, 2, 0]


def test_near_duplicates_and_what_is_labelled_are_left_out():
    pairs = [
        ("Oslo won by 3 to 1", 0.5),
        ("oslo WON by 12 to 0", 0.6),
        ("Rain is due", 0.7),
        ("", 1),
    ]
    assert order(*pairs) == [0, 2]
    assert order(*pairs, labelled=["rain is due"]) == [0]


@given(st.lists(st.sets(st.sampled_from("abcdefghijkl"), min_size=1), max_size=40))
def test_it_leaves_out_just_those_that_are_like_one_it_picked(sets):
    def alike(a, b):
        return len(sets[a] & sets[b]) >= 0.7 * len(sets[a] | sets[b])

    picked = order(*((" ".join(sorted(words)), 0.5) for words in sets))
    assert not any(itertools.starmap(alike, itertools.combinations(picked, 2)))
    assert all(any(alike(place, other) for other in picked) for place in range(len(sets)))


@pytest.mark.parametrize("block_size", [7, 8192])
def test_a_sentence_is_left_out_just_if_it_is_like_a_labelled_one(monkeypatch, block_size):
    monkeypatch.setattr("chaintag.runtime.selection._BLOCK_SIZE", block_size)
    rng, outcomes = random.Random(0), set()
    for _ in range(400):
        letters = ascii_lowercase[: rng.randint(3, 26)]
        words, *labelled = ({*rng.sample(letters, rng.randint(1, len(letters)))} for _ in range(20))
        alike = any(10 * len(words & other) >= 7 * len(words | other) for other in labelled)
        picked = order((" ".join(words), 0.5), labelled=map(" ".join, labelled))
        assert picked == ([] if alike else [0])
        outcomes.add(alike)
    assert outcomes == {True, False}


def test_work_grows_with_the_text_even_where_the_vocabulary_is_small():
    rng, words = random.Random(0), [a + b for a in "abcde" for b in "abcdefghij"]

    def work(count):
        sentences = [rng.choices(words, k=10) for _ in range(count)]
        confidences = [[rng.random() for _ in tokens] for tokens in sentences]
        return lines_run(list, itertools.islice(select(sentences, confidences), count // 2))

    assert work(1200) < 4.5 * work(300)


TEXT = "😀 Siemens opened an office in Lisbon.  Ada Lovelace lived in London.\n\nIt rained.\n"


def test_doccanos_form_holds_each_sentence_with_its_tags(model, tagger, tmp_path):
    (tmp_path / "text.txt").write_text(TEXT)
    result = base_install(
        "select", model, tmp_path / "text.txt", "-n", 9, "-o", tmp_path / "a.jsonl"
    )
    assert result.returncode == 0 and "picked 3 of " in result.stderr
    sentences = chaintag.read(tmp_path / "a.jsonl")
    assert "Ada Lovelace lived in London." in [sentence.text for sentence in sentences]
    assert [s.tags for s in sentences] == [record.tags for record in tagger.tag(sentences)]


def test_label_studios_form_has_them_as_predictions(model, tmp_path):
    text, done, out = (tmp_path / name for name in ("text.txt", "done.txt", "a.json"))
    text.write_text(TEXT)
    done.write_text("It rained. Ada Lovelace lived in London.\n")
    assert main(list(map(str, ["select", model, text, "-n", 1, "-o", out, "--exclude", done]))) == 0
    (task,) = json.loads(out.read_text())
    value = task["predictions"][0]["result"][-1]["value"]
    assert task["data"]["text"][value["start"] : value["end"]] == value["text"] == "Lisbon"
    assert value["labels"] == ["LOC"] and task["data"]["source"].endswith("text.txt:1")


def test_no_pick_holds_a_command_for_the_terminal(model, tmp_path, capsys):
    (tmp_path / "in.txt").write_text(text := "Bayer left \u202eLisbon \x9b2J")
    assert main(["select", str(model), str(tmp_path / "in.txt"), "-n", "1"]) == 0
    printed = capsys.readouterr().out
    assert printed.isascii() and json.loads(printed)["text"] == text
