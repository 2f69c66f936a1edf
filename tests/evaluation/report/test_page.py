"""The page as Chromium shows it."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

import chaintag
from chaintag.model import read_model_folder, write_model
from tests.evaluation.report.gold import write
from tests.paths import DEV, STORED
from tests.screen import soon, texts


def table(page, section):
    """Each row's cells by its heading, without their small print."""
    cells = "rows => rows.map(row => [...row.cells].map(c => c.firstChild?.textContent ?? ''))"
    rows = page.eval_on_selector_all(f"#{section} .scroll :is(tbody, tfoot) tr", cells)
    return {name: rest for name, *rest in rows}


def test_the_figures_are_those_of_the_scorer(page, show, evaluate, linear, train_set, dev_set):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    scores = show(linear, DEV)
    assert requests == [page.url]

    rows, matrix = table(page, "scores"), table(page, "confusion")
    for at, (name, row) in enumerate(scores["types"].items()):
        wanted = [100 * row["precision"], 100 * row["recall"], 100 * row["f1"], row["support"]]
        assert [float(cell) for cell in rows[name][:4]] == pytest.approx(wanted, abs=0.006)
        counts = [int(cell or 0) for cell in matrix[name]]
        assert (counts[at], sum(counts)) == (row["correct"], row["support"])
    assert sum(int(cell or 0) for cell in matrix["spurious"]) == scores["errors"]["spurious"]
    records = chaintag.load(linear).tag(dev_set)
    interval = chaintag.confidence_interval(dev_set, records)
    assert f"{100 * interval.low:.2f}–{100 * interval.high:.2f}" in soon(
        page.inner_text, "#headline"
    )
    assert soon(lambda: texts(page, "#scores tbody small").count("")) == 0

    known = {entity.text for sentence in train_set for entity in sentence.entities}
    unseen = [
        (e.start, e.end, e.type) in [(p.start, p.end, p.type) for p in record.entities]
        for sentence, record in zip(dev_set, records, strict=True)
        for e in sentence.entities
        if e.text not in known
    ]
    _, recall, _, support, _ = table(page, "novelty")["unseen"]
    assert (recall, int(support)) == (f"{100 * sum(unseen) / len(unseen):.2f}", len(unseen))

    bins = re.findall(r"(\d+) predicted", " ".join(texts(page, "#calibration circle")))
    assert sum(map(int, bins)) == sum(len(record.entities) for record in records)
    sure = evaluate(linear, DEV, "--threshold", 0.8)
    tip = f"threshold 0.8: precision {100 * sure['precision']:.2f}, "
    assert f"{tip}recall {100 * sure['recall']:.2f}" in soon(texts, page, "#trade-off circle")
    training = read_model_folder(linear).training
    kept = f"epoch {training.best}: {100 * training.epochs[training.best - 1].dev:.2f}"
    assert soon(lambda: texts(page, "#learning .chosen")[1]) == kept

    page.select_option("[name=seen]", "unseen")
    assert soon(page.locator("#list .gold").count) >= unseen.count(False) > 0
    assert soon(lambda: all("unseen" in verdict for verdict in texts(page, ".verdict")))
    page.set_viewport_size({"width": 360, "height": 640})
    assert soon(page.evaluate, "document.documentElement.scrollWidth") == 360


def test_every_error_can_be_reached_and_filtered(page, show, linear):
    moved = [("She", "O"), ("moved", "O"), ("to", "O")]
    gold = write(
        "gold.jsonl",
        *[[*moved, ("Vienna", "B-PER"), (".", "O")]] * 55,
        [("It", "O"), ("rained", "B-ORG"), ("all", "O"), ("night", "O"), (".", "O")],
        [*moved, ("Lisbon", "O"), (".", "O")],
        [*moved[:2], ("to", "B-LOC"), ("Berlin", "I-LOC"), (".", "O")],
    )
    show(linear, gold)
    assert soon(lambda: (page.inner_text("#count"), len(texts(page, "#list li")))) == (
        "58 errors",
        50,
    )
    page.click("#next")
    assert soon(texts, page, ".place") == [f"gold.jsonl:{line}" for line in range(51, 59)]
    assert soon(lambda: texts(page, "#list .kind")[-4:]) == [
        "wrong type",
        "missed",
        "spurious",
        "wrong boundary",
    ]
    assert soon(texts, page, "#list li:last-child .gold") == ["to ", "Berlin"]
    assert soon(texts, page, "#list li:last-child .predicted") == ["Berlin"]

    page.select_option("[name=kind]", "missed")
    assert soon(texts, page, ".sentence") == ["It rained all night ."]
    for button in page.locator("#confusion button").all():
        button.click()
        assert soon(page.inner_text, "#count") == f"{button.inner_text()} of 58 errors"
    page.click("#clear")
    page.fill("[name=text]", "MOVED to")
    assert soon(page.inner_text, "#count") == "57 of 58 errors"
    page.select_option("[name=scope]", "error")
    assert soon(page.inner_text, "#count") == "0 of 58 errors"
    page.fill("[name=text]", "")
    page.select_option("[name=order]", "confidence")
    page.click("#next")
    assert soon(lambda: texts(page, "#list .kind")[-1]) == "missed"


def test_markup_is_only_text_and_right_to_left_reads_so(page, show, linear):
    kind = '<i>"&amp;</script>'
    tokens = ["</script><b>", "<!--<script>", "😀$style", "<img/src=x>", "\u202e\x00"]
    hebrew = [("IBM", "B-ORG"), ("פתחה", "O"), ("משרד", "O"), ("בחיפה", "B-מקום"), (".", "O")]
    marked = list(zip(tokens, ["O", "O", "O", f"B-{kind}", "O"], strict=True))
    show(linear, write("<u>.jsonl", marked, hebrew))
    assert soon(page.locator("i, u, img, #list b").count) == 0
    assert soon(lambda: page.title().endswith(" on <u>.jsonl"))
    assert {kind, "מקום"} <= soon(
        lambda: table(page, "scores").keys() & table(page, "confusion").keys()
    )

    page.select_option("[name=gold]", label=kind)
    assert soon(texts, page, ".sentence") == [" ".join([*tokens[:4], "\\u202e\\u0000"])]
    assert soon(texts, page, "#list .gold") == ["<img/src=x>"]
    assert soon(texts, page, ".gold-side .type") == [kind]
    assert soon(page.get_attribute, ".sentence", "dir") == "ltr"

    page.select_option("[name=gold]", label="מקום")
    assert soon(texts, page, "#list .gold") == ["בחיפה"]
    first_left = """node => {
        const range = new Range(), text = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
        range.setStart(text.nextNode(), 0);
        range.setEnd(text.currentNode, 3);
        return range.getBoundingClientRect().left;
    }"""
    last = page.locator("#list .gold").bounding_box()
    assert soon(page.eval_on_selector, ".sentence", first_left) > last["x"] + last["width"]


def test_text_with_spans_is_shown_as_it_was_written(page, show, linear):
    text = "It rained all night. She moved to Vienna, and he moved to Lisbon."
    records = [{"text": "We left.", "label": []}, {"text": text, "label": [[34, 38, "LOC"]]}]
    Path("gold.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    show(linear, "gold.jsonl")
    assert soon(texts, page, ".sentence") == [text[21:]] * 2
    assert soon(texts, page, "#list .gold") == ["Vien"]
    assert soon(texts, page, ".place") == ["gold.jsonl:2"] * 2
    entities = chaintag.load(linear).tag(text).entities
    assert soon(texts, page, ".answer small") == [f"{entity.confidence:.1%}" for entity in entities]


def test_plain_tags_and_the_history_head_have_every_section(page, show, train):
    sentences = [[("the", "DET"), ("dog", "NOUN"), ("runs", "VERB")]] * 8
    corpus = chaintag.read(write("train.jsonl", *sentences))
    train(corpus, dev=corpus, out="model", epochs=1, settings={"head": "history"})
    rare = [(f"word{number}", f"T{number}") for number in range(70)]
    scores = show("model", write("gold.jsonl", sentences[0], rare))
    assert soon(texts, page, ".absent") == []
    assert soon(lambda: texts(page, "#headline b")[0]) == f"{100 * scores['accuracy']:.2f}"
    assert soon(lambda: [row[1] for row in table(page, "novelty").values()]) == ["3", "70"]
    assert soon(lambda: table(page, "novelty")["unseen"][0]) == "0.00"
    assert soon(page.inner_text, "#count") == f"{round(73 * (1 - scores['accuracy']))} errors"
    assert soon(lambda: set(texts(page, "#list .kind"))) == {"wrong tag"}
    assert soon(lambda: (len(table(page, "scores")), len(table(page, "confusion")))) == (73 + 1, 60)
    assert "60 of 73" in soon(page.inner_text, "#confusion .note")


def test_the_page_says_what_it_cannot_show(page, show, linear):
    show(STORED, DEV)
    assert soon(lambda: page.inner_text("#novelty .absent").startswith("Unknown"))
    assert soon(page.locator("[name=seen]").is_hidden)

    bundle = read_model_folder(linear)
    gold = write("gold.jsonl", [("It", "O"), ("rained", "O"), (".", "O")])
    undeveloped = tuple(replace(epoch, dev=None) for epoch in bundle.training.epochs)
    for epochs, charts, reason in (undeveloped, 1, "without a dev set"), ((), 0, "Unknown"):
        training = replace(bundle.training, epochs=epochs, best=len(epochs))
        write_model(replace(bundle, training=training), Path("model"))
        show("model", gold)
        assert soon(page.locator("#learning svg").count) == charts
        assert reason in soon(page.inner_text, "#learning .absent")
    assert soon(page.inner_text, "#count") == "No errors."
    assert "no entities" in soon(page.inner_text, "#calibration")
