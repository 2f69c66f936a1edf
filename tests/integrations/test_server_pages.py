"""Both pages, in Chromium."""

import itertools
import json
import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

import chaintag
from chaintag.data.tagset import TagSet
from chaintag.families.loading import open_tagger
from chaintag.integrations.server.analysis import analyse
from chaintag.model import read_model_folder
from tests.integrations.serving import TAGGER, TEXT, ask, results, serving
from tests.making import with_first_layer
from tests.paths import STORED
from tests.screen import broken_words, is_shown, left_to_right, soon, texts

MARKUP = '<img src=x onerror="alert(1)"> 😀 <b>Bayer</b> &amp; <script>x()</script> in Lisbon'

# How far to the right of the second node the first one starts.
_HOW_FAR_RIGHT = "([a, b]) => a.getBoundingClientRect().x - b.getBoundingClientRect().x"
_ON_THEIR_WORDS_LINES = """labels => labels.every((label) => {
  const words = [...label.previousSibling.getClientRects()].at(-1);
  return label.getBoundingClientRect().top < words.bottom;
})"""


@contextmanager
def visiting(page, tagger=TAGGER, path=""):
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
          return shown.textContent === text && !document.querySelector(".waiting");
        }""",
        arg=text,
    )


def percents(page, selector):
    return [float(text.strip("<>%")) / 100 for text in texts(page, selector)]


def plain_tagger(tags):
    """The stored weights, with a plain name for each of their 13 training tags."""
    return open_tagger(
        with_first_layer(read_model_folder(STORED), tagset=TagSet(tuple(tags), "plain")), 1
    )


def test_the_lattice_holds_the_marginals_of_which_the_confidences_are_part():
    analysis = json.loads(analyse(TAGGER, f"{TEXT} It closed. Maria Lopez left Acme for Oslo.", {}))
    assert len(analysis["lattices"]) == 3
    for rows, (first, end) in zip(analysis["lattices"], analysis["sentences"], strict=True):
        table = {row["tag"]: row["marginals"] for row in rows}
        path = [table[tag][time] for time, tag in enumerate(analysis["tags"][first:end])]
        assert path == pytest.approx(analysis["confidences"][first:end], abs=1e-4)
        sums = list(map(sum, zip(*table.values(), strict=True)))
        assert sums == pytest.approx([1] * (end - first), abs=1e-3)


def test_typing_shows_entities_nbest_paths_and_the_lattice(page):
    record = TAGGER.tag(TEXT, nbest=5)
    with visiting(page):
        type_in(page, TEXT)
        assert (
            soon(texts, page, "#tagged .words") == [entity.text for entity in record.entities] != []
        )
        assert soon(texts, page, "#tagged .badge bdi") == [
            entity.type for entity in record.entities
        ]
        probabilities = [entity.confidence for entity in record.entities]
        assert soon(percents, page, "#tagged .confidence") == pytest.approx(probabilities, abs=1e-3)
        probabilities = [path.probability for path in record.nbest]
        assert soon(percents, page, "#paths .bar") == pytest.approx(probabilities, abs=1e-3)
        changes = zip(record.nbest[1].tags, record.tags, strict=True)
        assert soon(texts, page, "#paths li:nth-child(2) .changed bdi") == [
            new for new, old in changes if new != old
        ]
        assert soon(texts, page, "#lattice thead th") == list(record.tokens)
        assert soon(texts, page, "#lattice tbody th") == list(TAGGER.tags)
        steps = rf"^M[^L]+(L[^L]+){{{len(record.tokens) - 1}}}$"
        expect(page.locator("#lattice path")).to_have_attribute("d", re.compile(steps))

        type_in(page, f"{TEXT} It closed.")
        page.select_option("#sentence", index=1)
        assert soon(texts, page, "#lattice thead th") == ["It", "closed", "."]

        page.fill("#text", " ")
        expect(page.locator("#problem")).to_be_hidden()
        expect(page.locator("#answer")).to_be_hidden()


def test_plain_tags_are_shown_and_text_stays_text(page):
    tagger = plain_tagger(f"<i>{number}</i>" for number in range(13))
    record = tagger.tag(MARKUP)
    with visiting(page, tagger) as port:
        assert ask(port, {"texts": [TEXT]}) == (200, results([TEXT], tagger))
        type_in(page, MARKUP)
        assert soon(texts, page, "#kind") == ["Tags"]
        assert soon(texts, page, "#tagged .words") == list(record.tokens)
        assert soon(texts, page, "#tagged .badge bdi") == list(record.tags)
        assert soon(page.locator("main :is(img, b, i, script)").count) == 0

        type_in(page, "דוד גר בחיפה")
        for words in ("#tagged .words", "#lattice thead th"):
            assert soon(page.locator(words).evaluate_all, _HOW_FAR_RIGHT) > 0
        expect(page.locator("#paths li div").first).to_have_css("direction", "rtl")


def test_the_history_head_has_nbest_paths_and_says_why_it_has_no_lattice(page, train, train_set):
    tagger = train(train_set[:20], dev=train_set[:5], epochs=1, settings={"head": "history"})
    with visiting(page, tagger) as port:
        inputs = [TEXT, "", ["Lisbon"], []]
        assert ask(port, {"texts": inputs, "nbest": 2}) == (200, results(inputs, tagger, nbest=2))
        type_in(page, TEXT)
        assert soon(page.locator("#paths li").count) == 5
        expect(page.locator("#lattice")).to_contain_text("no marginals")


def test_the_openapi_page_needs_no_other_server_and_its_example_runs(page):
    with visiting(page, path="docs"):
        page.click("#tag button")
        expect(page.locator("#tag pre")).to_contain_text('"start_char"')
        assert soon(lambda: texts(page, "#tag pre")[0].startswith("200"))
        assert {"POST /tag", "GET /health", "TagResult", "Entity"} <= soon(
            lambda: set(texts(page, "h2"))
        )
        assert {"texts", "413", "503", "confidence"} <= soon(
            lambda: set(texts(page, "td:first-child"))
        )
        assert soon(lambda: "undefined" not in page.inner_text("main"))


ENGLISH = "Angela Merkel met Barack Obama in Paris"
MIXED = [
    f"مرحبا {ENGLISH}",
    f"قال الرئيس {ENGLISH} 2019 أمس",
    "Bayer said דוד גר בחיפה 1990 ליד Lisbon today",
    f"مرحبا بالعالم\n{ENGLISH} עם דוד",
]


@pytest.mark.parametrize("tags", ["spans", "plain"])
def test_marked_words_stand_where_they_do_in_the_plain_text(page, tags):
    tagger = TAGGER if tags == "spans" else plain_tagger("ABCDEFGHIJKLM")
    page.set_viewport_size({"width": 2400, "height": 900})
    with visiting(page, tagger):
        page.evaluate("document.body.style.maxWidth = 'none'")  # so that no line wraps
        plain = page.evaluate_handle("document.body.appendChild(document.createElement('pre'))")
        for text in MIXED:
            type_in(page, text)
            plain.evaluate("(pre, text) => { pre.dir = 'auto'; pre.textContent = text; }", text)
            wanted = left_to_right(plain)
            assert soon(page.locator("#tagged mark").count) > 0
            assert soon(left_to_right, page.locator("#tagged"), skip=".badge") == wanted
            if "\n" not in text:
                assert (
                    soon(left_to_right, page.locator("#paths li div").last, skip=".badge") == wanted
                )
                assert soon(left_to_right, page.locator("#lattice thead")) == wanted


def test_an_old_answer_leaves_the_screen_while_the_server_hangs(page):
    with visiting(page):
        type_in(page, TEXT)
        held = []
        page.route("**/_analysis", lambda route: held.append(route))
        with page.expect_request("**/_analysis"):
            page.fill("#text", "Oslo")
        expect(page.locator("#tagged")).to_be_hidden()
        expect(page.get_by_text("Waiting for the server")).to_be_visible()
        held[-1].continue_()
        expect(page.locator("#tagged")).to_be_visible()
        assert soon(left_to_right, page.locator("#tagged"), skip=".badge") == ["Oslo"]
        expect(page.get_by_text("Waiting for the server")).to_be_hidden()


def test_after_back_the_answer_is_that_of_the_text_in_the_box(page):
    with visiting(page):
        type_in(page, "Oslo froze")
        page.click("text=API")
        expect(page.locator("#tag")).to_be_visible()
        page.go_back()
        expect(page.locator("#tagged")).to_be_visible()
        assert soon(page.input_value, "#text") == "Oslo froze"
        assert soon(left_to_right, page.locator("#tagged"), skip=".badge") == ["Oslo", "froze"]


def test_on_a_phone_the_openapi_page_shows_its_whole_example(page):
    page.set_viewport_size({"width": 360, "height": 640})
    with visiting(page, path="docs"):
        for box in page.locator("#tag textarea"), page.locator("#redact textarea"):
            assert soon(box.evaluate, "box => box.scrollHeight <= box.clientHeight")


def test_the_openapi_page_shows_only_the_answer_to_the_body_above_it(page):
    with visiting(page, path="docs"):
        held, output = [], page.locator("#tag pre")
        page.route("**/tag", lambda route: held.append(route), times=1)
        with page.expect_request("**/tag"):
            page.click("#tag button")
        page.fill("#tag textarea", '{"texts": ["Oslo"]}')
        page.click("#tag button")
        expect(output).to_contain_text("Oslo")
        before = left_to_right(output)
        held[0].fulfill(json={"results": "late"})
        page.click("#health button")  # a whole round trip, for the late answer to arrive in
        expect(page.locator("#health pre")).to_contain_text("ok")
        assert soon(left_to_right, output) == before
        page.fill("#tag textarea", "{}")
        expect(output).to_be_hidden()


@pytest.mark.parametrize("click", [False, True])
def test_typing_replaces_the_example(page, click):
    with visiting(page):
        expect(page.locator("#tagged")).to_be_visible()
        assert "Warsaw" in soon(left_to_right, page.locator("#tagged"))
        if click:
            page.click("#text")
        page.keyboard.type("Oslo")
        assert soon(page.input_value, "#text") == "Oslo"


def test_the_page_names_its_model_and_its_limit_and_refuses_in_plain_words(page):
    with visiting(page):
        expect(page.locator("#tagged")).to_be_visible()
        assert is_shown(page.get_by_text(STORED.name))
        assert is_shown(page.get_by_text("up to 10,000 characters"))
        page.fill("#text", "a " * 5000 + "😀")
        assert is_shown(page.get_by_text("10,001 of 10,000 characters"))
        assert is_shown(page.get_by_text("Shorten the text"))
        expect(page.locator("#answer")).to_be_hidden()


def test_no_figure_or_label_breaks_across_lines_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 640})
    with visiting(page) as port:
        for length in range(1, 30, 4):
            type_in(page, f"Angela {'M' * length} Merkel met Barack Obama in Paris.")
            assert soon(broken_words, page.locator(".badge, .bar")) == []
            assert soon(page.locator("#tagged .badge").evaluate_all, _ON_THEIR_WORDS_LINES)
            assert soon(page.evaluate, "document.documentElement.scrollWidth") == 360
        page.goto(f"http://127.0.0.1:{port}/docs")
        expect(page.locator("#tag")).to_be_visible()
        assert soon(broken_words, page.locator("td:first-child")) == []


def test_entities_are_marked_inside_one_another_and_a_table_has_the_layers(page, mixed_model):
    tagger, text = chaintag.load(mixed_model, threads=1), "Ada saw FC Bonn Arena."
    layers = tagger.tag(text).layers
    with visiting(page, tagger) as port:
        type_in(page, text)
        assert soon(texts, page, "#tagged mark mark mark .words") == ["Bonn"]
        assert soon(texts, page, "#tagged .badge bdi") == ["PER", "LOC", "ORG", "FAC"]
        assert soon(texts, page, "#layers thead th") == list(layers)
        assert soon(texts, page, "#layers td:nth-child(4) bdi") == list(layers["lemma"].tags)
        assert soon(texts, page, ".scope") == [" of upos"] * 2

        _, answer = ask(port, {"texts": [text, ["Ada"]]})
        assert answer == results([text, ["Ada"]], tagger)
        schemas = ask(port, path="/openapi.json")[1]["components"]["schemas"]
        record = answer["results"][0]
        assert record.keys() <= schemas["TagResult"]["properties"].keys()
        assert record["layers"]["entities"].keys() == schemas["LayerResult"]["properties"].keys()
        page.click("header a")
        expect(page.locator("#reference")).to_contain_text("{name: LayerResult, …}")


def test_lemmas_are_shown_with_no_paths(page, mixed_model):
    with visiting(page, chaintag.load(mixed_model, threads=1, layers=["lemma"])):
        type_in(page, "bomuplar gotusecek.")
        assert soon(texts, page, "#tagged .badge bdi") == ["bomup", "gotusmek", "."]
        assert soon(page.locator("#answer section:visible").count) == 1


def answering(page, text, *marked):
    """Has the page's next answers mark these parts of the text, as ORG and then as GPE."""
    answer = json.loads(analyse(TAGGER, text, {"name": "model", "recipe": "crf"}))
    starts, ends = zip(*answer["offsets"], strict=True)
    answer["entities"] = []
    for part, kind in zip(marked, ("ORG", "GPE"), strict=False):
        first, last = text.index(part), text.index(part) + len(part)
        tokens = {"start": starts.index(first), "end": ends.index(last) + 1}
        characters = {"start_char": first, "end_char": last}
        answer["entities"].append({"type": kind, "confidence": 0.5} | tokens | characters)
    page.route("**/_analysis", lambda route: route.fulfill(json=answer))


@pytest.mark.parametrize(
    "text",
    ["مرحبا Bank of America hired John", "Bayer said 1990 דוד גר today", "قال 2019 World Cup"],
)
def test_no_mark_reorders_the_text_whatever_words_it_covers(page, text):
    words = text.split()
    with visiting(page):
        plain = page.evaluate_handle("document.body.appendChild(document.createElement('pre'))")
        plain.evaluate("(pre, text) => { pre.dir = 'auto'; pre.textContent = text; }", text)
        for first, end in itertools.combinations(range(len(words) + 1), 2):
            answering(page, text, part := " ".join(words[first:end]))
            type_in(page, text)
            expect(page.locator("#tagged .words")).to_have_text(part)
            assert soon(left_to_right, page.locator("#tagged"), ".badge") == left_to_right(plain)


def test_the_page_explains_the_types_that_it_found_or_says_that_it_found_none(page):
    text, legend = "Acme left Peru", page.locator("#legend")
    with visiting(page):
        answering(page, text, "Acme", "Peru")
        type_in(page, text)
        expect(legend.locator("dt")).to_have_text(["ORG", "GPE"])
        assert is_shown(legend.get_by_text("a country, state or city"))
        expect(page.get_by_text("No entity was found.")).to_be_hidden()
        answering(page, "it rained")
        type_in(page, "it rained")
        assert is_shown(page.get_by_text("No entity was found."))
        expect(legend).to_be_hidden()


def test_after_a_restart_the_page_names_the_model_that_answered(page):
    with visiting(page) as port:
        type_in(page, TEXT)
        expect(page.locator("#model")).to_contain_text(STORED.name)
    with serving(name="another", port=port):
        type_in(page, "Oslo")
        expect(page.locator("#model bdi")).to_have_text("another")
        expect(page).to_have_title("another · chaintag")


def test_the_box_grows_and_shrinks_with_its_text(page):
    box = page.locator("#text")
    with visiting(page):
        type_in(page, "Oslo")
        least = box.bounding_box()["height"]
        type_in(page, "Oslo\n" * 6)
        assert soon(box.evaluate, "box => box.scrollHeight <= box.clientHeight")
        type_in(page, "Oslo\n" * 60)
        expect(page.locator("#kind")).to_be_in_viewport()
        type_in(page, "Oslo")
        assert soon(lambda: box.bounding_box()["height"]) == least


def test_on_a_phone_every_layer_of_a_word_is_on_the_screen(page, mixed_model):
    page.set_viewport_size({"width": 360, "height": 2000})
    with visiting(page, chaintag.load(mixed_model, threads=1)):
        type_in(page, "Ada bomuplarbomuplarbomuplarbomuplarbomuplarbomuplar gotusecek.")
        expect(cells := page.locator("#layers tbody :is(th, td)")).to_have_count(4 * 5)
        assert (
            soon(page.locator("#layers").evaluate, "node => node.scrollWidth - node.clientWidth")
            == 0
        )
        assert all(map(is_shown, cells.all()))


@pytest.mark.parametrize("path", ["", "docs"])
def test_paper_is_light_though_the_screen_is_dark(page, path):
    with visiting(page, path=path):
        page.emulate_media(media="print", color_scheme="dark")
        expect(page.locator("section").first).to_have_css("background-color", "rgb(255, 255, 255)")
