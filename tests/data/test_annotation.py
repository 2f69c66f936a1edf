import json
import random

import pytest

from chaintag.data.annotation import MAX_LEVELS, settle
from chaintag.data.read.reading import PairReader, read, read_corpus
from chaintag.data.read.source import Source
from chaintag.errors import ChaintagError, ChaintagWarning
from tests.data.layered import LEVELS, SPANS, TREEBANK

TEXT, TOKENS = "Bank of Oslo hired Ada", ["Bank", "of", "Oslo", "hired", "Ada"]
MARKS = [[8, 12, "LOC"], [0, 12, "ORG"], [19, 22, "PER"], [8, 12, "LOC"]]
WEBANNO = """\
#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|value

#Text=Bank of Oslo hired Ada
1-1\t0-4\tBank\tORG[1]
1-2\t5-7\tof\tORG[1]
1-3\t8-12\tOslo\tORG[1]|LOC[2]
1-4\t13-18\thired\t_
1-5\t19-22\tAda\tPER
"""


def spans_in(path, **options):
    return [sentence.spans for sentence in read(path, nested=True, **options)]


def crosses(a, b):
    return a[0] < b[0] < a[1] < b[1] or b[0] < a[0] < b[1] < a[1]


def test_settling_keeps_what_a_comparison_of_all_pairs_keeps():
    generator = random.Random(0)
    for _ in range(300):
        spans = [(*sorted(generator.sample(range(9), 2)), generator.choice("AB")) for _ in range(7)]
        expected = []
        for span in sorted(spans, key=lambda span: (span[0] - span[1], span[0])):
            if span not in expected and not any(crosses(span, kept) for kept in expected):
                expected.append(span)
        kept, dropped = settle(spans, levels=MAX_LEVELS)
        assert kept == expected
        assert all(crosses(loser, winner) and winner in kept for loser, winner in dropped)


@pytest.mark.parametrize("column", [None, 2, 3, "2,3"])
def test_columns_are_the_levels_of_one_layer(save, column):
    sentences = read(save(LEVELS), nested=True, column=column)
    assert [sentence.spans for sentence in sentences] == SPANS
    assert sentences[0].tags == ("B-ORG", "I-ORG", "I-ORG", "O", "B-PER")
    assert sentences[0].layers is None


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ragged.tsv", "Bank\tB-ORG\nof\tI-ORG\nOslo\tI-ORG\tB-LOC\nhired\tO\nAda\tB-PER\n"),
        ("inner-first.txt", "Bank O B-ORG\nof O I-ORG\nOslo B-LOC I-ORG\nhired O O\nAda B-PER O\n"),
        ("spelling.txt", "Bank ORG-B -\nof ORG-I O\nOslo ORG-I LOC-B\nhired O O\nAda PER-B O\n"),
        ("a.jsonl", json.dumps({"text": TEXT, "spans": MARKS})),
        (
            "gliner.jsonl",
            json.dumps(
                {"tokenized_text": TOKENS, "ner": [[0, 2, "ORG"], [2, 2, "LOC"], [4, 4, "PER"]]}
            ),
        ),
        (
            "a.pubtator",
            f"1|t|{TEXT}\n" + "".join(f"1\t{a}\t{b}\t{TEXT[a:b]}\t{k}\n" for a, b, k in MARKS),
        ),
        ("a.ann", "".join(f"T1\t{k} {a} {b}\t{TEXT[a:b]}\n" for a, b, k in MARKS)),
        ("webanno.tsv", WEBANNO),
    ],
)
def test_every_format_with_spans_gives_the_nested_ones(save, name, content):
    save(TEXT, "a.txt")
    assert spans_in(save(content, name)) == SPANS[:1]


def test_spacys_group_of_spans_is_read_before_its_flat_entities(tmp_path):
    spacy = pytest.importorskip("spacy")
    doc = spacy.tokens.Doc(spacy.vocab.Vocab(), TOKENS)
    doc.spans["sc"] = [spacy.tokens.Span(doc, *span) for span in SPANS[0]]
    doc.ents = [doc.spans["sc"][0]]
    spacy.tokens.DocBin(docs=[doc]).to_disk(tmp_path / "a.spacy")
    assert spans_in(tmp_path / "a.spacy") == SPANS[:1]


def test_a_programs_pairs_may_be_nested():
    assert PairReader("data", nested=True).sentences(TEXT, MARKS, 0)[0].spans == SPANS[0]


def test_misc_has_a_key_for_each_level_beside_other_layers(save):
    _, second = read(save(TREEBANK, "a.conllu"), column="upos,misc:NER", nested=True)
    assert second.layer("misc:NER").spans == SPANS[0][:2]
    assert second.entities == () and second.layer("upos").spans is None


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("a.conll", "New B-LOC O\nYork I-LOC B-ORG\nTimes O I-ORG\n", 2),
        ("a.jsonl", '{"text": "New York Times", "spans": [[4, 11, "ORG"], [0, 8, "LOC"]]}', 1),
    ],
)
def test_crossing_spans_are_reported_with_the_rule(save, name, content, line):
    message = f'{name}:{line}: ORG "York Ti.*" crosses LOC "New York" and was dropped: the longest'
    with pytest.warns(ChaintagWarning, match=message):
        assert spans_in(save(content, name)) == [((0, 2, "LOC"),)]


def test_an_inner_entity_comes_out_when_the_outer_type_is_dropped(save):
    first, second = read(save(LEVELS), nested=True, map_types={"ORG": None})
    assert first.tags == ("O", "O", "B-LOC", "O", "B-PER") and second.spans == ((0, 1, "LOC"),)


def test_two_types_on_one_span_that_are_mapped_alike_become_one(save):
    assert spans_in(save(LEVELS), map_types={"ORG": "LOC"})[1] == ((0, 1, "LOC"),)


def test_a_stray_tag_in_an_inner_level_is_named(save):
    with pytest.raises(ChaintagError, match=r':3: "LOC" is not O or a span tag'):
        spans_in(save(LEVELS.replace("I-ORG\tB-LOC", "I-ORG\tLOC")))


def test_chunks_beside_entities_are_no_level_but_phrases_alone_nest(save):
    assert spans_in(save("Ada B-NP B-PER\nran B-VP O\n")) == [((0, 1, "PER"),)]
    phrases = "cup B-NP B-NP\nof I-NP O\ntea I-NP B-NP\n"
    assert spans_in(save(phrases)) == [((0, 3, "NP"), (0, 1, "NP"), (2, 3, "NP"))]


def test_gold_and_predicted_levels_in_one_table_are_told_apart(save):
    rows = (f"{row}\t{row.partition(chr(9))[2].replace('PER', 'X')}" for row in LEVELS.splitlines())
    with Source(save("\n".join(rows)), keep=True) as source:
        gold, predicted = (
            read_corpus(source, nested=True, side=side).sentences for side in ("gold", "predicted")
        )
    assert [sentence.spans for sentence in gold] == SPANS
    assert predicted[0].spans == (*SPANS[0][:2], (4, 5, "X"))


def test_a_poor_second_labelling_is_no_level_and_is_named(save):
    rows = "Ada\tB-PER\tO\tO\nmet\tO\tO\tB-PER\nBo\tB-PER\tB-LOC\tO\n\n" * 10
    with pytest.warns(ChaintagWarning, match="read from column 4, and not from column 2 or 3"):
        assert spans_in(save(rows))[0] == ((1, 2, "PER"),)
    assert spans_in(save(rows), column=2)[0] == ((0, 1, "PER"), (2, 3, "PER"), (2, 3, "LOC"))


def test_nesting_past_the_limit_is_refused(save):
    record = {"text": "Ada", "spans": [[0, 3, f"T{n}"] for n in range(MAX_LEVELS + 1)]}
    row = "Ada\t" + "\t".join(f"B-T{n}" for n in range(MAX_LEVELS + 1))
    for path in save(json.dumps(record), "a.jsonl"), save(row, "a.conll"):
        with pytest.raises(ChaintagError, match=f":1: .* {MAX_LEVELS} levels deep at most"):
            spans_in(path)
