"""What a reader of the report sees: on paper, on a phone, and without a mouse."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.evaluation.report.gold import write
from tests.evaluation.report.paper import printed
from tests.paths import DEV
from tests.screen import broken_words, is_shown, left_to_right, soon
from tests.treebank import write_treebank

PHONE = {"width": 390, "height": 844}
LONG = "Case=Nom|Gender=Masc|Number=Sing|Person=3|PronType=Prs"


def missed(kind, times=1):
    return [[("It", "O"), ("rained", f"B-{kind}"), (".", "O")]] * times


def seen_words(node):
    node.scroll_into_view_if_needed()
    assert is_shown(node)
    return left_to_right(node)


@pytest.mark.parametrize("types", [1, 7, 40])
def test_every_column_of_every_table_is_printed(page, show, linear, types):
    names = [LONG, *(f"{LONG[: 5 + number]}_{number:02}" for number in range(1, types))]
    others = (missed(name)[0] for name in ["PER", *names[1:]])
    show(linear, write("gold.jsonl", *missed(LONG, 137), *others))
    page.fill("[name=text]", "nothing has this")  # so that only the tables have the names
    paper = printed(page)
    assert paper.count("support") >= 2 and paper.count("from0to100") >= 2
    # Each name is in the scores, on a row of each block of the matrix, and over a column.
    blocks = paper.count("spurious")
    assert [name for name in names if paper.count(name) < 1 + blocks + 1] == []
    assert paper.count("missed") >= 2 and paper.count("137") >= 2


def test_every_error_is_printed_and_a_filter_is_named(page, show, linear):
    show(linear, write("gold.jsonl", *missed("PER", 120), *missed("ORG", 3)))
    page.click("#next")
    lines = re.findall(r"gold\.jsonl:(\d+)", printed(page))
    assert lines == [str(line) for line in range(1, 124)]
    assert soon(seen_words, page.locator(".place").first) == ["gold.jsonl", ":51"]
    page.select_option("[name=gold]", label="ORG")
    paper = printed(page)
    assert "3of123errors" in paper and "Goldtype:ORG" in paper


def test_a_list_too_long_to_print_says_which_part_is_printed(page, show, linear):
    show(linear, write("gold.jsonl", *missed("PER", 2060)))
    page.fill("#page", "41")
    page.press("#page", "Enter")
    paper = printed(page)
    assert "Onlyerrors2,001to2,060areprinted" in paper
    assert paper.count("gold.jsonl:") == 60


def test_on_a_phone_a_name_is_on_screen_with_all_its_scores(page, show, linear):
    sure = [("She", "O"), ("moved", "O"), ("to", "O"), ("Vienna", "B-LOC"), (".", "O")]
    page.set_viewport_size(PHONE)
    show(linear, write("gold.jsonl", *[sure] * 1200, *missed(LONG)))
    for row in page.locator(".scores tbody tr").all():
        row.evaluate("row => scrollBy(0, row.getBoundingClientRect().top - 200)")
        cells = row.locator("th, td").all()[:5]
        assert all(is_shown(cell) for cell in cells)
    assert soon(broken_words, page.locator(".scores td")) == []
    # The matrix scrolls sideways under its names, which must leave room for its counts.
    count = page.locator("#confusion button").last
    assert soon(seen_words, count) == ["1"]
    assert is_shown(page.locator("#confusion .scroll tbody th", has_text=LONG))
    assert soon(page.evaluate, "document.documentElement.scrollWidth") == PHONE["width"]


def test_on_a_phone_the_matrix_of_three_types_is_whole(page, show, linear):
    page.set_viewport_size(PHONE)
    show(linear, DEV)
    page.locator("#confusion").scroll_into_view_if_needed()
    heads = page.locator("#confusion .scroll thead th").all()
    assert [is_shown(head) for head in heads] == [True] * 5


def test_the_page_names_its_files_without_their_paths(page, show, linear):
    for part in "a", "b":
        (folder := Path("private/brat", part)).mkdir(parents=True)
        (folder / "day.txt").write_text("It rained.")
        (folder / "day.ann").write_text("T1\tPER 3 9\trained\n")
    gold = write("private/gold.jsonl", *missed("PER"))
    for path, name, files in (
        (Path(gold).absolute(), "gold.jsonl", ["gold.jsonl"]),
        ("private/brat/a/..", "brat", ["a/day.txt", "b/day.txt"]),
    ):
        show(linear, path)
        assert soon(seen_words, page.locator("h1")) == ["linear", "on", name]
        assert (
            soon(lambda: [seen_words(place)[0] for place in page.locator(".place").all()]) == files
        )
        assert soon(lambda: "private" not in page.content())


def test_one_long_document_is_counted_and_resampled_by_its_sentences(page, show, linear):
    text = "She moved to Vienna. " * 160
    # Every other span ends inside a token, so that the gold and the predictions must be lined up.
    labels = [[at + 13, at + (17 if at % 2 else 19), "LOC"] for at in range(0, len(text), 21)]
    Path("gold.jsonl").write_text(json.dumps({"text": text, "label": labels}))
    show(linear, "gold.jsonl")
    assert soon(lambda: seen_words(page.locator(".facts"))[:2]) == ["160", "sentences"]
    f1, *_, interval = seen_words(page.locator("#headline dd").first)
    assert f1 == "50.00"
    assert [float(end) for end in interval.split("–")] == pytest.approx([42, 58], abs=0.5)


def test_eight_right_of_eight_is_not_shown_as_certain(page, show, linear):
    sure = [("She", "O"), ("moved", "O"), ("to", "O"), ("Vienna", "B-LOC"), (".", "O")]
    show(linear, write("gold.jsonl", *[sure] * 8))
    score, interval = seen_words(page.locator("#scores tbody td").first)
    assert score == "100.00"
    assert [float(end) for end in interval.split("–")] == pytest.approx([63, 100], abs=2)
    show(linear, write("gold.jsonl", sure))
    assert soon(lambda: seen_words(page.locator(".facts"))[:2]) == ["1", "sentence"]


def test_thresholds_and_bins_can_be_read_without_a_pointer(page, show, evaluate, linear):
    show(linear, DEV)
    paper = printed(page)
    for threshold in 0.9, 0.5:
        scores = evaluate(linear, DEV, "--threshold", threshold)
        figures = [f"{100 * scores[name]:.2f}" for name in ("precision", "recall", "f1")]
        assert "".join([str(threshold), *figures]) in paper
        row = page.locator("#trade-off tr", has=page.get_by_text(str(threshold), exact=True))
        assert soon(seen_words, row) == [str(threshold), *figures]
    assert "0.9" in soon(left_to_right, page.locator("#trade-off svg"))
    bins = [seen_words(row) for row in page.locator("#calibration tbody tr").all()]
    predicted = sum(row["predicted"] for row in evaluate(linear, DEV)["types"].values())
    assert sum(int(words[-2]) for words in bins) == predicted


def test_back_after_a_click_in_the_matrix_returns_to_the_matrix(page, show, linear):
    show(linear, write("gold.jsonl", *missed("PER", 20), *missed("ORG", 10)))
    address, count = page.url, page.locator("#confusion button").first
    count.click()
    expect(count).not_to_be_in_viewport()
    page.go_back()
    expect(page).to_have_url(address)
    expect(count).to_be_in_viewport()
    expect(page.locator("#count")).to_have_text("30 errors")
    page.go_forward()
    expect(page.get_by_text("10 of 30 errors")).to_be_in_viewport()
    page.reload()
    expect(page.get_by_text("10 of 30 errors")).to_be_visible()


def test_a_search_finds_text_however_it_was_tokenised(page, show, linear):
    found_by = {
        "McDonald 's": ["McDonald's", "mcdonald’s", "McDonald 's", "Donald'"],
        "we do n't know": ["don't kn"],
        "I can not": ["cannot"],
        "U.S. - based ( sic )": ["U.S.-based (sic)"],
        "`` Jaws '' , 1975": ['"Jaws", 1975', "“Jaws”"],
        "北 京 大学": ["北京大"],
        "to many": ["to many"],
    }
    sentences = [[(token, "B-PER") for token in text.split()] for text in found_by]
    show(linear, write("gold.jsonl", *sentences))

    def shown():
        return {" ".join(seen_words(node)) for node in page.locator(".sentence").all()}

    for text, queries in found_by.items():
        for query in queries:
            page.fill("[name=text]", query)
            assert soon(shown) == {text}, query
    page.fill("[name=text]", "Oman")
    expect(page.locator(".sentence")).to_have_count(0)


def studio_task(text):
    result = [{"value": {"start": 3, "end": 9, "labels": ["PER"]}}]
    return {"data": {"text": text}, "annotations": [{"id": 5, "result": result}]}


RECORDS = {
    "Label Studio": studio_task("It rained. It snowed."),
    "spans": {"text": "It rained. It snowed.", "label": [[3, 9, "PER"]]},
    "tokens": {"tokens": ["It", "rained", "."], "tags": ["O", "B-PER", "O"]},
}


@pytest.mark.parametrize("kind", RECORDS)
def test_errors_in_a_one_line_export_are_told_apart_by_id_or_number(page, show, linear, kind):
    records = [RECORDS[kind] | more for more in ({"id": 0}, {"id": "<b>a7"}, {})]
    Path("gold.json").write_text(json.dumps(records))
    show(linear, "gold.json")
    expect(page.locator(".place")).to_have_count(3)
    places = [seen_words(place)[-2:] for place in page.locator(".place").all()]
    unit = "sentence" if kind == "tokens" else "document"
    assert places == [["id", "0"], ["id", "<b>a7"], [unit, "3"]]
    page.select_option("[name=scope]", "file")
    page.fill("[name=text]", "a7")
    expect(page.locator(".place")).to_have_count(1)


def test_under_a_threshold_no_lower_one_has_a_row(page, show, evaluate, linear):
    show(linear, DEV, "--threshold", 0.8)
    rows = page.locator("#trade-off tbody tr")
    expect(rows.locator("th").last).to_have_text("0.8")
    for threshold, *figures in map(seen_words, rows.all()):
        scores = evaluate(linear, DEV, "--threshold", threshold)
        assert float(threshold) >= 0.8
        assert figures == [f"{100 * scores[name]:.2f}" for name in ("precision", "recall", "f1")]
    expect(page.locator("#trade-off")).not_to_contain_text(re.compile("none|every prediction"))


def test_a_reload_of_a_replaced_report_keeps_the_filters_that_it_has_by_name(
    page, show, evaluate, linear, mixed_model
):
    def replace_report(*sentences):
        evaluate(linear, write("gold.jsonl", *sentences), "--report", "report.html")
        page.reload()

    show(mixed_model, write_treebank(Path("gold.conllu"), 5))
    page.evaluate("document.getElementById('filters').hidden = false")  # even with no errors
    page.select_option("[name=layer]", label="lemma")
    page.fill("[name=text]", "of another layer")
    replace_report(*missed("ORG", 2), *missed("PER", 3))
    expect(page.locator("#count")).to_have_text("5 errors")
    page.select_option("[name=gold]", label="PER")
    replace_report(*missed("ART"), *missed("ORG", 2), *missed("PER", 4))
    expect(page.locator("#count")).to_have_text("4 of 7 errors")
    replace_report(*missed("ORG", 2))
    expect(page.locator("#count")).to_have_text("2 errors")
    expect(page.locator("[name=gold] :checked")).to_have_text("any")


def test_focus_goes_with_each_jump_to_the_errors_and_comes_back(page, show, linear):
    show(linear, write("gold.jsonl", *missed("PER", 60), *missed("ORG", 10)))
    count = page.locator("#confusion button").last
    count.press("Enter")
    expect(page.locator("#errors")).to_be_focused()
    page.go_back()
    expect(count).to_be_focused()
    for control in "#next", "nav a[href='#errors']":
        page.press(control, "Enter")
        page.keyboard.press("Tab")
        expect(page.locator("[name=kind]")).to_be_focused()


def test_paper_is_white_though_the_screen_is_dark(page, show, linear):
    show(linear, write("gold.jsonl", *missed("PER")))
    page.emulate_media(media="print", color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.locator("html")).to_have_css("color-scheme", "light")
