import json

import pytest

from chaintag.data.read.reading import read
from chaintag.errors import ChaintagError, ChaintagWarning

pytestmark = pytest.mark.filterwarnings("error")

ADA = {"start": 0, "end": 3, "text": "Ada", "labels": ["PER"]}
OSLO = {"start": 8, "end": 12, "text": "Oslo", "labels": ["LOC"]}
BOTH = ["Ada/B-PER saw/O Oslo/B-LOC"]


def minimal(task, annotation, text="Ada saw Oslo", **fields):
    made = {"annotator": annotation and 1, "annotation_id": annotation, "created_at": "2024-05-01"}
    return {"id": task, "body": text, **fields, **made}


def full(*values, text="Ada saw Oslo"):
    return {"data": {"text": text}, "annotations": [{"result": [{"value": v} for v in values]}]}


@pytest.mark.parametrize("order", [1, -1])
def test_of_a_tasks_records_the_newest_is_read_wherever_it_stands(labels, order):
    records = [minimal(1, 9, label=[ADA, OSLO]), minimal(2, 5, "Rain"), minimal(1, 4, label=[ADA])]
    with pytest.warns(ChaintagWarning, match="2 annotations that differ"):
        assert labels(json.dumps(records[::order])) == [*BOTH, "Rain/O"]


def test_a_tasks_id_goes_to_its_sentences_and_its_errors(save):
    assert read(save(json.dumps([minimal(12, 1, label=[ADA])])))[0].id == "12"
    with pytest.raises(ChaintagError, match='span at 8-12 in record "12" is not within'):
        read(save(json.dumps([minimal(12, 1, "Ada", label=[OSLO])])))


def test_annotators_who_marked_the_same_in_another_order_agree(labels):
    records = [minimal(1, 2, label=[ADA, OSLO]), minimal(1, 1, label=[OSLO, ADA])]
    assert labels(json.dumps(records)) == BOTH


def test_tasks_of_two_projects_that_share_an_id_are_both_read(labels):
    records = [minimal(1, 1, label=[ADA, OSLO]), minimal(1, 1, "Ada", label=[ADA])]
    assert labels(json.dumps(records)) == [*BOTH, "Ada/B-PER"]


def test_a_task_that_nobody_labelled_is_not_gold(labels):
    records = [minimal(1, None, "Bo left"), minimal(2, 1, label=[ADA, OSLO])]
    with pytest.warns(ChaintagWarning, match="has no annotation"):
        assert labels(json.dumps(records)) == BOTH
    with pytest.raises(ChaintagError, match="no task has an annotation"):
        labels(json.dumps(records[:1]))


def test_every_set_of_labels_is_read_unless_one_is_chosen(labels):
    content = json.dumps([minimal(1, 1, people=[ADA], places=[OSLO], topic=["a", "b"])])
    assert labels(content) == BOTH
    assert labels(content, column="places") == ["Ada/O saw/O Oslo/B-LOC"]


@pytest.mark.parametrize("nothing", [{}, {"labels": []}])
def test_a_region_with_no_label_is_dropped_with_a_warning(labels, nothing):
    regions = [{"start": 4, "end": 7, "text": "saw", **nothing}, ADA, OSLO]
    for record in full(*regions), minimal(1, 1, label=regions):
        with pytest.warns(ChaintagWarning, match='the region "saw" has no label'):
            assert labels(json.dumps([record])) == BOTH


def test_choices_and_comments_on_a_region_are_passed_over(labels):
    place = {"start": 0, "end": 3}
    extras = [place | {"text": "Ada", "choices": ["sure"]}, place | {"text": ["a comment"]}]
    assert labels(json.dumps([full(ADA, OSLO, *extras)])) == BOTH


PAGE = "<style>p{}</style><h1>Bo</h1><p>Bo &amp; <b>Ada</b> B<br>met Bo</p>"


def in_html(start, end, text, key="hypertextlabels"):
    nodes = {"start": "/p[1]/text()[1]", "end": "/p[1]/text()[1]", "startOffset": 0, "endOffset": 2}
    return nodes | {"globalOffsets": {"start": start, "end": end}, "text": text, key: ["P"]}


@pytest.mark.parametrize("key", ["hypertextlabels", "labels"])
@pytest.mark.parametrize("drift", [0, 1])
def test_html_is_read_as_the_text_that_it_shows(labels, key, drift):
    regions = [in_html(5 + drift, 7 + drift, "Bo", key), in_html(10, 15, "Ada B", key)]
    wanted = ["Rain/O", "Bo/O", "Bo/B-P &/O Ada/B-P B/I-P met/O Bo/O"]
    assert labels(json.dumps([full(text="<i>Rain</i>"), full(*regions, text=PAGE)])) == wanted
    records = [minimal(1, 1, "<i>Rain</i>"), minimal(2, 2, PAGE, ner=regions)]
    assert labels(json.dumps(records)) == wanted


def test_a_region_that_cannot_be_found_in_its_page_is_refused(labels):
    with pytest.raises(ChaintagError, match='should be "Cy"'):
        labels(json.dumps([full(in_html(5, 7, "Cy"), text=PAGE)]))
    with pytest.raises(ChaintagError, match='no "globalOffsets"'):
        labels(json.dumps([full(in_html(5, 7, "Bo") | {"globalOffsets": None}, text=PAGE)]))


def test_a_stretch_that_only_a_taxonomy_marks_is_dropped_with_a_warning(labels):
    saw = {"start": 4, "end": 7, "text": "saw", "taxonomy": [["Verb", "Past"]]}
    for record in full(ADA, saw, OSLO), minimal(1, 1, label=[ADA, OSLO], kind=[saw]):
        with pytest.warns(ChaintagWarning, match='the region "saw" has no label'):
            assert labels(json.dumps([record])) == BOTH


@pytest.mark.parametrize("link", ["/data/upload/1/a.txt", "s3://texts/a.txt"])
def test_a_link_is_not_taken_for_the_text_that_was_labelled(labels, link):
    with pytest.raises(ChaintagError, match="only a link"):
        labels(json.dumps([full({"start": 0, "end": 2, "labels": ["PER"]}, text=link)]))
