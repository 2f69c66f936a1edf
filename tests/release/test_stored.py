"""What each release stored opens, answers alike and resumes. `store.py` made the folders."""

import copy
import json
import pickle
import shutil
from pathlib import Path

import pytest

import chaintag
from chaintag.cli.main import main
from chaintag.sklearn import CRF
from tests.release.inputs import TEXTS, ask, features_of

RELEASES = sorted(Path(__file__).parent.glob("format-*"))


def stored(release, name):
    return json.loads((release / f"{name}.json").read_text())


def each_of(name):
    return [
        pytest.param(release, key, value, id=f"{release.name}-{key}")
        for release in RELEASES
        for key, value in stored(release, name).items()
    ]


def assert_holds(found, expected, tolerance):
    """`found` may have gained fields."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, tolerance)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair, tolerance)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, abs=tolerance)
    else:
        assert found == expected


def with_mended_lemmas(answer, record):
    """The lemma of "Ada" was "a", by a rule that did not fit it. Such rules no longer compete."""
    answer = copy.deepcopy(answer)
    old, new = (each.get("layers", {}).get("lemma", each) for each in (answer, record))
    old["tags"] = [
        "ada" if pair == ("Ada", "a") else pair[1]
        for pair in zip(answer["tokens"], old["tags"], strict=True)
    ]
    assert_holds(new["confidences"], old.pop("confidences"), 0.15)
    return answer


def assert_answers(folder, release, name, answers):
    records = ask(chaintag.load(folder, threads=1), name)
    if release.name == "format-2" and name.endswith(("layered", "lemmas")):
        answers = list(map(with_mended_lemmas, answers, records))
    if name == "onnx-int8":
        # Rounding to 8 bits can fall either way on another processor, and reorder close paths.
        fields = ("tokens", "confidences")
        assert_holds(records, [{key: answer[key] for key in fields} for answer in answers], 0.05)
    else:
        assert_holds(records, answers, 5e-4)


@pytest.mark.parametrize(("release", "name", "answers"), each_of("answers"))
def test_a_stored_model_answers_as_it_did_and_so_does_its_copy(release, name, answers, tmp_path):
    assert_answers(release / "models" / name, release, name, answers)
    chaintag.load(release / "models" / name).save(tmp_path / "copy")
    assert_answers(tmp_path / "copy", release, name, answers)


@pytest.mark.parametrize(("release", "name", "expected"), each_of("checkpoints"))
def test_a_stored_checkpoint_resumes(release, name, expected, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(release, tmp_path / "release"))
    out = f"checkpoints/{name}"
    assert main([*expected["command"].split(), "--out", out, "--resume"]) == 0
    assert "resuming after epoch 2" in capsys.readouterr().err
    epochs = json.loads(Path(out, "model.json").read_text())["training"]["epochs"]
    losses = [epoch["loss"] for epoch in epochs]
    assert losses[:2] == expected["losses"][:2]
    # The first release drew other random numbers, which moves so small a training's loss.
    tolerance = 0.15 if release.name == "format-1" else 0.05
    assert losses[2:] == pytest.approx(expected["losses"][2:], rel=tolerance)
    assert chaintag.load(out).tag(TEXTS[1]).tags


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
@pytest.mark.parametrize("form", ["folder", "pickle"])
def test_a_stored_estimator_answers_as_it_did(release, form):
    if form == "folder":
        crf = CRF.load(release / "estimator")
    else:
        crf = pickle.loads((release / "estimator.pickle").read_bytes())
    items = [features_of(text.split()) for text in TEXTS]
    found = {"tags": crf.predict(items), "marginals": crf.predict_marginals(items)}
    assert_holds(found, stored(release, "estimator"), 1e-5)
    assert crf.get_params()["pair_features"] == ["title"]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
@pytest.mark.parametrize("name", ["crf", "features", "transformer-crf"])
def test_a_stored_model_can_be_fine_tuned(release, name):
    corpus = release / "inputs" / "train.conll"
    options = {"dev": corpus, "epochs": 1, "threads": 1, "quiet": True}
    tagger = chaintag.train(corpus, from_model=release / "models" / name, **options)
    assert tagger.tags == chaintag.load(release / "models" / name).tags
