"""The features recipe."""

import json
from dataclasses import replace

import numpy as np
import pytest

import chaintag
from chaintag import ChaintagError, limits
from chaintag.api import describe
from chaintag.features.gazetteer import Gazetteer
from chaintag.model import read_model_folder, write_model
from chaintag.training.loop import epochs as loop
from tests.commands import base_install, output
from tests.paths import DEV, ROOT, TRAIN


def train(sentences, settings=None, **options):
    options = {"dev": sentences[:40], "epochs": 1, "quiet": True, "threads": 1} | options
    return chaintag.train(sentences, recipe="features", settings=settings, **options)


def test_it_trains_on_the_base_install_and_makes_an_ordinary_model(tmp_path, capsys):
    result = base_install(
        "train", TRAIN, "--dev", DEV, "--out", tmp_path, "--recipe", "features", "--epochs", 2
    )
    assert result.returncode == 0, result.stderr
    summary = json.loads(output(capsys, "inspect", tmp_path, "--json"))
    scores = json.loads(output(capsys, "evaluate", tmp_path, DEV, "--json"))
    assert scores["f1"] == summary["dev_score"] > 0.7
    assert any(name.startswith("word[-1]=in") for name in summary["features"]["S-LOC"])
    texts = ["Siemens opened an office in Lisbon.", ""]
    record = chaintag.load(tmp_path).tag(texts, nbest=2, decode="f1")[0]
    assert (record.entities[-1].text, record.entities[-1].type) == ("Lisbon", "LOC")


def test_a_sentences_record_depends_on_no_other_and_on_no_thread_count(isa, train_set, dev_set):
    tagger = train(train_set)
    together = tagger.tag(dev_set)
    assert together[::9] == [tagger.tag(sentence) for sentence in dev_set[::9]]
    assert train(train_set, threads=3).tag(dev_set) == together


def twins(count):
    """Words that spelling cannot tell apart: the even ones are names."""
    letters = str.maketrans("0123456789", "abcdefghij")
    words = [f"{n * 7919 % 9973:04}".translate(letters) for n in range(count)]
    return words, [(["see", word], ["O", "O" if n % 2 else "B-X"]) for n, word in enumerate(words)]


def test_vectors_and_gazetteers_reach_words_that_training_never_saw(tmp_path):
    words, pairs = twins(120)
    random = np.random.default_rng(0)
    rows = [f"{w} {n % 2 - 0.5} {random.normal() / 9}\n" for n, w in enumerate(words)]
    (tmp_path / "v.txt").write_text("".join(rows))
    (tmp_path / "names.txt").write_text("\ufeff" + "\r\n\r\n".join(words[::2]).upper())

    def f1(**options):
        train(pairs[:80], out=tmp_path / "m", overwrite=True, **options)
        tokens, gold = zip(*pairs[80:], strict=True)
        return chaintag.score(list(gold), chaintag.load(tmp_path / "m").tag(list(tokens))).f1

    assert f1() < 0.8 and f1(vectors=tmp_path / "v.txt") == 1
    assert f1(settings={"gazetteers": tmp_path / "names.txt"}) == 1


def test_a_gazetteer_marks_the_longest_matches():
    gazetteer = Gazetteer(["new\tyork", "new\tyork\tcity", "york", "new\tdelhi"])
    tokens = ["New", "York", "City", ",", "new", "York", "or", "York", "New"]
    assert "".join(gazetteer.marks(tokens)) == "BIEOBEOSO"


@pytest.mark.parametrize(
    ("name", "column"), [("a.conll", "2"), ("a.jsonl", "hint"), ("a.conllu", "lemma")]
)
def test_another_column_is_a_feature_in_every_command(tmp_path, capsys, name, column):
    rows = [("a", "B-X") if n % 3 else ("b", "O") for n in range(60)]
    forms = {
        "a.conll": "same {} {}\n\n",
        "a.jsonl": '{{"tokens": ["same"], "hint": ["{}"], "tags": ["{}"]}}\n',
        "a.conllu": "1\tsame\t{}\t{}\t_\t_\t_\t_\t_\t_\n\n",
    }
    path, model = tmp_path / name, tmp_path / "model"
    path.write_text("".join(forms[name].format(*row) for row in rows))
    output(
        capsys, "train", path, "--out", model, "--recipe", "features", "--set", f"columns={column}"
    )
    assert json.loads(output(capsys, "evaluate", model, path, "--json"))["f1"] == 1
    tagged = output(capsys, "tag", model, path, "--to", "jsonl").splitlines()
    assert [json.loads(line)["tags"] for line in tagged] == [[tag] for _, tag in rows]
    with pytest.raises(ChaintagError, match=f"needs column {column}"):
        chaintag.load(model).tag("same")
    with pytest.raises(ChaintagError, match="holds tags"):
        chaintag.load(model).tag(chaintag.Sentence(("same",), columns={column: ["B-X"]}))


def test_the_tags_themselves_cannot_be_a_feature():
    with pytest.raises(ChaintagError, match="holds the tags"):
        chaintag.train(TRAIN, recipe="features", settings={"columns": [2]})


def test_a_template_of_the_users_sees_what_the_built_in_ones_do_not(tmp_path):
    pairs = [([key, *"xxxxxx"], [*"OOOOOO", tag]) for key, tag in [("a", "B-X"), ("b", "B-Y")] * 20]
    recipe = tmp_path / "mine.toml"
    recipe.write_text('base = "features"\nextra_templates = ["word[-6] bias[0]"]\n')
    mine = chaintag.train(pairs, recipe=recipe, quiet=True)
    assert [r.tags[-1] for r in mine.tag([x for x, _ in pairs[:2]])] == ["B-X", "B-Y"]
    assert len({r.tags[-1] for r in train(pairs).tag([x for x, _ in pairs[:2]])}) == 1


def test_a_resumed_training_ends_as_an_unbroken_one_does(train_set, dev_set, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(loop.Progress, "report", lambda *_, **__: 1 / 0)
        train(train_set, out=tmp_path, epochs=2)
    resumed = train(train_set, out=tmp_path, epochs=2, resume=True)
    assert resumed.tag(dev_set) == train(train_set, epochs=2).tag(dev_set)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"extra_templates": ["word(-1)"]}, "one to three parts"),
        ({"extra_templates": ["lemma[0]"]}, "names 'lemma'"),
        ({"templates": []}, "no templates"),
        ({"gazetteers": ["absent.txt"]}, "absent.txt"),
        ({"head": "history"}, "no meaning for the features"),
    ],
)
def test_bad_settings_are_refused(train_set, settings, message):
    with pytest.raises(ChaintagError, match=message):
        train(train_set, settings)


def test_resuming_notices_a_changed_gazetteer(train_set, tmp_path):
    names, options = tmp_path / "names.txt", {"out": tmp_path / "m", "resume": True}
    names.write_text("Lisbon")
    train(train_set[:40], {"gazetteers": names}, **options)
    names.write_text("Oslo")
    with pytest.raises(ChaintagError, match="other gazetteer entries"):
        train(train_set[:40], {"gazetteers": names}, **options)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("vectors", None),
        ("extra", lambda _: np.ones(1)),
        ("attributes", lambda table: table[1:]),
        ("transitions", lambda table: table[:1]),
        ("centres/cluster64", lambda table: table[:0]),
        ("keys/word[0]", lambda keys: keys + 10**5),
        ("keys/word[0]", lambda keys: keys[::-1].copy()),
    ],
)
def test_wrong_weights_are_refused_under_a_valid_checksum(tmp_path, name, change):
    bundle = read_model_folder(ROOT / "tests/release/format-1/models/features")
    weights = dict(bundle.weights)
    old = weights.pop(name, None)
    weights |= {name: change(old)} if change else {}
    write_model(replace(bundle, weights=weights), tmp_path)
    for use in chaintag.load, describe, lambda path: chaintag.train(DEV, from_model=path):
        with pytest.raises(ChaintagError, match=f"is damaged: .*{name[:7]}"):
            use(tmp_path)


def test_a_training_that_cannot_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "memory_limit", lambda: 3 * 10**8)
    with pytest.raises(ChaintagError, match=r"by 1,000 tags .* needs about [\d.]+ GB"):
        train([([word], [word]) for word in twins(1000)[0] * 2])
