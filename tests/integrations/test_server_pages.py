"""Both pages, in Chromium."""

import json
from contextlib import contextmanager
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from chaintag.api import backend_for
from chaintag.bundle import read_bundle
from chaintag.data import TagSet
from chaintag.integrations.server.analysis import analyse
from chaintag.runtime.tagger import Tagger
from tests.integrations.test_server import MODEL, PATIENCE, STORED, TEXT, ask, results, serving

expect.set_options(timeout=1000 * PATIENCE)
MARKUP = '<img src=x onerror="alert(1)"> 😀 <b>Bayer</b> &amp; <script>x()</script> in Lisbon'


@contextmanager
def visiting(page, tagger=STORED, path=""):
    """Fails if the page asks anything of another origin, or the browser blocks any part of it."""
    asked, errors = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
    with serving(tagger) as port:
        page.goto(f"http://127.0.0.1:{port}/{path}")
        yield port
    assert errors == []
    assert {url.split("/")[2] for url in asked} == {f"127.0.0.1:{port}"}


def type_in(page, text):
    page.fill("#text", text)
    page.wait_for_function(
        """text => {
          const shown = document.getElementById("tagged").cloneNode(true);
          shown.querySelectorAll(".badge").forEach((badge) => badge.remove());
          return shown.textContent === text;
        }""",
        arg=text,
    )


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def percents(page, selector):
    return [float(text.strip("<>%")) / 100 for text in texts(page, selector)]


def plain_tagger(tags):
    """The stored weights, with a plain name for each of their 13 training tags."""
    return Tagger(replace(read_bundle(MODEL), tagset=TagSet(tuple(tags), "plain")), backend_for, 1)


def test_the_lattice_holds_the_marginals_of_which_the_confidences_are_part():
    analysis = json.loads(analyse(STORED, f"{TEXT} It closed. Maria Lopez left Acme for Oslo."))
    assert len(analysis["lattices"]) == 3
    for rows, (first, end) in zip(analysis["lattices"], analysis["sentences"], strict=True):
        table = {row["tag"]: row["marginals"] for row in rows}
        path = [table[tag][time] for time, tag in enumerate(analysis["tags"][first:end])]
        assert path == pytest.approx(analysis["confidences"][first:end], abs=1e-4)
        sums = list(map(sum, zip(*table.values(), strict=True)))
        assert sums == pytest.approx([1] * (end - first), abs=1e-3)


def test_typing_shows_entities_readings_and_the_lattice(page):
    record = STORED.tag(TEXT, nbest=5)
    with visiting(page):
        type_in(page, TEXT)
        assert texts(page, "#tagged .words") == [own.text for own in record.entities] != []
        assert texts(page, "#tagged .badge bdi") == [own.type for own in record.entities]
        chances = [own.confidence for own in record.entities]
        assert percents(page, "#tagged .chance") == pytest.approx(chances, abs=1e-3)
        chances = [own.probability for own in record.nbest]
        assert percents(page, "#readings .bar") == pytest.approx(chances, abs=1e-3)
        changes = zip(record.nbest[1].tags, record.tags, strict=True)
        assert texts(page, "#readings li:nth-child(2) .changed bdi") == [
            new for new, old in changes if new != old
        ]
        assert texts(page, "#lattice thead th") == list(record.tokens)
        assert texts(page, "#lattice tbody th") == list(STORED.tags)
        points = "document.querySelector('polyline').points.length"
        page.wait_for_function(f"() => {points} === {len(record.tokens)}")

        type_in(page, f"{TEXT} It closed.")
        page.select_option("#sentence", index=1)
        assert texts(page, "#lattice thead th") == ["It", "closed", "."]

        page.fill("#text", "a" * 10_001)
        expect(page.locator("#problem")).to_contain_text("at most 10000 characters")
        page.fill("#text", " ")
        expect(page.locator("#problem")).to_be_hidden()
        expect(page.locator("#answer")).to_be_hidden()


def test_plain_tags_are_shown_and_text_stays_text(page):
    tagger = plain_tagger(f"<i>{number}</i>" for number in range(13))
    record = tagger.tag(MARKUP)
    with visiting(page, tagger) as port:
        assert ask(port, {"texts": [TEXT]}) == (200, results([TEXT], tagger))
        type_in(page, MARKUP)
        assert texts(page, "#kind") == ["Tags"]
        assert texts(page, "#tagged .words") == list(record.tokens)
        assert texts(page, "#tagged .badge bdi") == list(record.tags)
        assert page.locator("main :is(img, b, i, script)").count() == 0

        type_in(page, "דוד גר בחיפה")
        for words in ("#tagged .words", "#lattice thead th"):
            first, second = (page.locator(words).nth(at).bounding_box()["x"] for at in (0, 1))
            assert first > second
        expect(page.locator("#readings li div").first).to_have_css("direction", "rtl")


def test_the_history_head_has_readings_and_says_why_it_has_no_lattice(page, train, train_set):
    tagger = train(train_set[:20], dev=train_set[:5], epochs=1, settings={"head": "history"})
    with visiting(page, tagger) as port:
        inputs = [TEXT, "", ["Lisbon"], []]
        assert ask(port, {"texts": inputs, "nbest": 2}) == (200, results(inputs, tagger, nbest=2))
        type_in(page, TEXT)
        assert page.locator("#readings li").count() == 5
        expect(page.locator("#lattice")).to_contain_text("no marginals")


def test_the_openapi_page_needs_no_other_server_and_its_example_runs(page):
    with visiting(page, path="docs"):
        page.click("#tag button")
        expect(page.locator("#tag pre")).to_contain_text('"start_char"')
        assert texts(page, "#tag pre")[0].startswith("200")
        assert {"POST /tag", "GET /health", "Tagged", "Entity"} <= set(texts(page, "h2"))
        assert {"texts", "413", "503", "confidence"} <= set(texts(page, "td:first-child"))
        assert "undefined" not in page.inner_text("main")
