"""The page for several layers and for nested entities."""

import json
from pathlib import Path

from tests.treebank import write_treebank


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def test_each_layer_has_its_sections_and_its_own_errors(page, show, mixed_model):
    text = write_treebank(Path("gold.conllu"), 30).read_text()
    Path("gold.conllu").write_text(text.replace("Case=Loc", "Case=<i>").replace("mek\t", "mak\t"))
    layers = show(mixed_model, "gold.conllu")["layers"]
    assert texts(page, "article h2") == texts(page, "nav a")[:3] == list(layers)
    figures = [f"{100 * layer['accuracy']:.2f}" for layer in layers.values()]
    assert texts(page, "article dl div:first-child b") == figures
    assert texts(page, "#scores-2 tbody th") == list(layers["feats"]["features"])
    assert page.locator("#scores-3").is_hidden() and page.locator("i").count() == 0

    commonest = page.locator("#confusion-2 tbody tr").first
    assert texts(commonest, "bdi") == ["Case=<i>", "Case=Loc"]
    commonest.locator("button").click()
    assert set(texts(page, ".gold-side .type")) == {"Case=<i>"}
    assert str(page.locator("#list li").count()) == commonest.locator("button").inner_text()
    page.select_option("[name=layer]", label="lemma")
    wrong = round((1 - layers["lemma"]["accuracy"]) * layers["lemma"]["tokens"])
    assert page.inner_text("#count") == f"{wrong} errors"
    page.click("#clear")
    assert page.inner_text("#count") == f"{wrong} errors"
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_nested_entities_have_scores_by_level_and_a_filter(page, show, nested_entities_model):
    spans = [[0, 3, "LOC"], [11, 18, "ORG"], [14, 18, "PER"]]
    Path("gold.jsonl").write_text(json.dumps({"text": "Ada joined FC Bonn.", "label": spans}))
    show(nested_entities_model, "gold.jsonl")
    levels = page.locator("#scores table").last.locator("tbody tr")
    assert [texts(row, "td")[2].partition(".")[0] for row in levels.all()] == ["50", "0"]
    for level, marked in ("inner", ["Bonn"]), ("outermost", ["Ada"]):
        page.select_option("[name=inner]", label=level)
        assert texts(page, "#list .gold") == marked
