from itertools import pairwise, product

import pytest

from chaintag.data.tagset import TagArray, TagSet
from chaintag.errors import ChaintagError

SPANS = [(0, 3, "A"), (3, 4, "A"), (4, 5, "B"), (6, 7, "B")]
WRITTEN = {
    "BIO": "B-A I-A I-A B-A B-B O B-B",
    "IOB1": "I-A I-A I-A B-A I-B O I-B",
    "IOE": "I-A I-A E-A E-A E-B O E-B",
    "IOE1": "I-A I-A E-A I-A I-B O I-B",
    "BIOES": "B-A I-A E-A S-A S-B O S-B",
    "BILOU": "B-A I-A L-A U-A U-B O U-B",
    "BMES": "B-A M-A E-A S-A S-B O S-B",
    "IO": "I-A I-A I-A I-A I-B O I-B",
}


def complete(scheme):
    prefixes = sorted({tag[0] for tag in WRITTEN[scheme].split()} - {"O"})
    return TagSet(("O", *(f"{prefix}-{kind}" for kind in "AB" for prefix in prefixes)), scheme)


@pytest.mark.parametrize("scheme", WRITTEN)
def test_each_scheme_writes_spans_in_its_own_way_and_is_detected(scheme):
    tags = WRITTEN[scheme].split()
    assert complete(scheme).encode(SPANS, 7) == tags
    assert TagSet.detect([tags]).scheme == scheme
    merged = [(0, 4, "A"), *SPANS[2:]]
    assert complete(scheme).spans(tags) == (merged if scheme == "IO" else SPANS)


@pytest.mark.parametrize("scheme", WRITTEN)
def test_the_matrices_allow_exactly_the_sequences_that_the_scheme_writes(scheme):
    tagset = complete(scheme)
    paths = [path for size in (1, 2, 3) for path in product(range(len(tagset.tags)), repeat=size)]
    for path in paths:
        allowed = tagset.legal_starts[path[0]] and tagset.legal_ends[path[-1]]
        allowed = allowed and all(tagset.legal_transitions[pair] for pair in pairwise(path))
        assert allowed == tagset.is_legal([tagset.tags[tag] for tag in path]), path


@pytest.mark.parametrize("scheme", WRITTEN)
def test_spans_found_at_once_are_those_found_a_sentence_at_a_time(scheme):
    tagset = complete(scheme)
    sentences = [[], *map(list, product(tagset.tags, repeat=3)), []]
    array = TagArray.of(sentences)
    found = TagSet(array.names, scheme).locate(array)
    assert [(start, end, "AB"[kind]) for start, end, kind in zip(*found[:3], strict=True)] == [
        (offset + start, offset + end, kind)
        for offset, tags in zip(array.bounds, sentences, strict=False)
        for start, end, kind in tagset.spans(tags)
    ]
    faulty = set(array.sentences_of(found.starts[~found.well_formed]))
    assert faulty == {at for at, tags in enumerate(sentences) if not tagset.is_legal(tags)}


def test_a_tag_continues_another_when_the_two_make_one_span():
    tagset = complete("BIOES")
    for (i, first), (j, second) in product(enumerate(tagset.tags), repeat=2):
        assert tagset.continues[i, j] == (tagset.spans([first, second]) == [(0, 2, first[2:])])


def test_a_few_faults_do_not_change_the_detected_scheme():
    assert TagSet.detect([["B-A", "O", "B-A", "O", "I-A"]]).scheme == "BIO"
    assert TagSet.detect([["I-A", "O", "I-A", "O", "B-A"]]).scheme == "IOB1"


@pytest.mark.parametrize("names", ["NOUN VERB", "S M L", "O PERSON", "v-fin n e-mail"])
def test_tags_that_mark_no_spans_are_plain_and_always_legal(names):
    tagset = TagSet.detect([names.split()])
    assert (tagset.scheme, tagset.types, tagset.spans(names.split())) == ("plain", (), [])
    assert tagset.legal_transitions.all() and not tagset.continues.any()
    assert tagset.for_training() is tagset


def test_detected_tags_have_one_order_and_named_tags_keep_theirs():
    names = ("I-PER", "B-LOC", "O", "B-PER")
    assert TagSet.detect([names]).tags == ("O", "B-LOC", "B-PER", "I-PER")
    assert TagSet.from_names(names) == TagSet(names, "BIO")


def test_training_has_every_bioes_tag_for_types_with_hyphens_or_no_name():
    assert TagSet.detect([["I-PART-OF"]]).for_training().tags == (
        ("O", "B-PART-OF", "I-PART-OF", "E-PART-OF", "S-PART-OF")
    )
    assert TagSet.detect([list("BMES")]).for_training().tags == tuple("OBIES")


@pytest.mark.parametrize("spans", [[(0, 2, "A"), (1, 3, "A")], [(1, 1, "A")], [(2, 4, "A")]])
def test_spans_that_are_not_flat_cannot_be_encoded(spans):
    with pytest.raises(ChaintagError, match="span"):
        complete("BIO").encode(spans, 3)
