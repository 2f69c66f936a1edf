"""The page for several layers and for nested entities."""

import itertools
import json
import re
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import expect

from chaintag.model import read_model_folder, write_model
from tests.screen import soon, texts
from tests.treebank import write_treebank


def test_each_layer_has_its_sections_and_its_own_errors(page, show, mixed_model):
    text = write_treebank(Path("gold.conllu"), 30).read_text()
    Path("gold.conllu").write_text(text.replace("Case=Loc", "Case=<i>").replace("mek\t", "mak\t"))
    layers = show(mixed_model, "gold.conllu")["layers"]
    assert soon(texts, page, "article h2") == texts(page, "nav a")[:3] == list(layers)
    figures = [f"{100 * layer['accuracy']:.2f}" for layer in layers.values()]
    assert soon(texts, page, "article dl div:first-child b") == figures
    assert soon(texts, page, "#scores-2 tbody th") == list(layers["feats"]["features"])
    assert soon(page.locator("#scores-3").is_hidden) and soon(page.locator("i").count) == 0

    commonest = page.locator("#confusion-2 tbody tr").first
    assert soon(texts, commonest, "bdi") == ["Case=<i>", "Case=Loc"]
    commonest.locator("button").click()
    assert soon(lambda: set(texts(page, ".gold-side .type"))) == {"Case=<i>"}
    assert (
        soon(lambda: str(page.locator("#list li").count()))
        == commonest.locator("button").inner_text()
    )
    page.select_option("[name=layer]", label="lemma")
    wrong = round((1 - layers["lemma"]["accuracy"]) * layers["lemma"]["tokens"])
    assert soon(page.inner_text, "#count") == f"{wrong} errors"
    page.click("#clear")
    assert soon(page.inner_text, "#count") == f"{wrong} errors"
    page.set_viewport_size({"width": 360, "height": 640})
    assert soon(page.evaluate, "document.documentElement.scrollWidth") == 360


def test_nested_entities_have_scores_by_level_and_a_filter(page, show, nested_entities_model):
    spans = [[0, 3, "LOC"], [11, 18, "ORG"], [14, 18, "PER"]]
    Path("gold.jsonl").write_text(json.dumps({"text": "Ada joined FC Bonn.", "label": spans}))
    show(nested_entities_model, "gold.jsonl")
    levels = page.locator("#scores table").last.locator("tbody tr")
    assert soon(lambda: [texts(row, "td")[2].partition(".")[0] for row in levels.all()]) == [
        "50",
        "0",
    ]
    for level, marked in ("inner", ["Bonn"]), ("outermost", ["Ada"]):
        page.select_option("[name=inner]", label=level)
        assert soon(texts, page, "#list .gold") == marked


def test_choosing_a_feature_lists_every_error_in_it(page, show, mixed_model):
    text = write_treebank(Path("gold.conllu"), 30).read_text()
    changed = itertools.cycle(["Case=Loc|Voice=Pass", "Case=Abl|Voice=Pass"])
    text, errors = re.subn("Case=Loc", lambda _: next(changed), text)
    Path("gold.conllu").write_text(text)
    show(mixed_model, "gold.conllu")
    page.select_option("[name=layer]", label="feats")
    page.select_option("[name=gold]", label="Voice=Pass")
    expect(page.locator("#list li")).to_have_count(errors)
    for button in page.locator("#confusion-2 button").all():
        button.click()
        expect(page.locator("#list li")).to_have_count(int(button.inner_text()))


def test_the_learning_curve_says_that_its_dev_score_is_a_mean(page, show, mixed_model):
    bundle = read_model_folder(mixed_model)
    epochs = tuple(replace(epoch, dev=0.5) for epoch in bundle.training.epochs)
    write_model(replace(bundle, training=replace(bundle.training, epochs=epochs)), Path("model"))
    show("model", write_treebank(Path("gold.conllu"), 5))
    expect(page.locator("#learning svg").last).to_contain_text("mean dev score")
    expect(page.locator("#learning")).to_contain_text("mean over the model's layers")
