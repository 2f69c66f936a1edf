from chaintag.scoring.matching import match
from chaintag.scoring.mistakes import list_mistakes


def mistakes(gold, predicted):
    matching = match([gold.split()], [predicted.split()], "conlleval")
    return [(*found[:4], list(found.predicted)) for found in list_mistakes(matching)]


def test_each_kind_is_listed_in_the_order_of_the_text():
    gold = "O   B-A B-A B-A I-A B-A"
    predicted = "B-A B-A O   B-A B-B B-B"
    assert mistakes(gold, predicted) == [
        (0, 1, "spurious", None, [0]),
        (2, 3, "missed", 1, []),
        (3, 5, "wrong_boundary", 2, [2, 3]),
        (5, 6, "wrong_type", 3, [4]),
    ]


def test_a_prediction_over_two_entities_is_a_mistake_for_each():
    assert mistakes("B-A O B-A", "B-A I-A I-A") == [
        (0, 3, "wrong_boundary", 0, [0]),
        (0, 3, "wrong_boundary", 1, [0]),
    ]


def test_a_wrong_plain_tag_is_of_the_wrong_type():
    assert mistakes("DET NOUN", "DET VERB") == [(1, 2, "wrong_type", 1, [1])]
