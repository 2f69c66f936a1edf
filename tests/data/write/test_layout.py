"""What `tag` writes for answers with several layers or nested entities."""

import io
import json
import re
from types import SimpleNamespace

import pytest
from udtools import udeval

from chaintag.data.annotation import Annotation, Entity
from chaintag.data.read.inputs import Input, read_inputs
from chaintag.data.read.reading import read, read_corpus
from chaintag.data.read.source import Source
from chaintag.data.sentence import Multiword
from chaintag.data.tagged import Tagged
from chaintag.data.tagset import TagSet
from chaintag.data.write.entities import entity_rows
from chaintag.data.write.layout import OutputLayer, OutputLayout
from chaintag.errors import ChaintagError, ChaintagWarning
from tests.answers import write_answers
from tests.data.layered import TREEBANK

SCHEMES = {"upos": "plain", "lemma": "plain", "ner": "BIO"}
TITLES = ("predicted_upos", "predicted_lemma", "predicted_ner", "predicted_ner_level2")
SPANS = ((0, 3, "ORG"), (2, 3, "LOC"))


def layout(schemes=SCHEMES, chosen=()):
    layers = [OutputLayer(n, TagSet((), s), 1 if s == "plain" else 2) for n, s in schemes.items()]
    return OutputLayout(layers, chosen)


def places_for(schemes, chosen=()):
    return [place.title for place in layout(schemes, chosen).new_places]


def answer(tokens, text=None, offsets=None, sentences=None, multiwords=()):
    """Every word is X with its lower case as its lemma, and the first three are `SPANS`."""
    ones = (1.0,) * len(tokens)
    entities = []
    for start, end, kind in SPANS:
        edges = (offsets[start][0], offsets[end - 1][1]) if offsets else ()
        covered = text[slice(*edges)] if edges else " ".join(tokens[start:end])
        entities.append(Entity(kind, covered, start, end, 0.5, *edges))
    ner = ("B-ORG", "I-ORG", "I-ORG", *"O" * (len(tokens) - 3))
    layers = {
        "upos": Annotation(("X",) * len(tokens), ones),
        "lemma": Annotation(tuple(map(str.lower, tokens)), ones),
        "ner": Annotation(ner, ones, tuple(entities)),
    }
    return Tagged(tuple(tokens), layers, text, offsets, sentences, None, multiwords)


RAW = answer(
    ("Bank", "of", "Oslo", ".", "De", "el", "!"),
    "Bank\nof <b>Oslo.</b> Del!",
    ((0, 4), (5, 7), (11, 15), (15, 16), (21, 24), (21, 24), (24, 25)),
    ((0, 4), (4, 7)),
    (Multiword(4, 6, "Del"),),
)


def written(pairs, to):
    write_answers(pairs, out := io.StringIO(), to=to, layout=layout())
    return out.getvalue()


def tagged_file(path, to=None):
    inputs = read_inputs(path, added_titles=TITLES)
    return written(((given, answer(given.content)) for given in inputs), to)


def test_raw_text_becomes_conllu_with_ids_ranges_and_spacing():
    assert written([(Input(RAW.text), RAW)], "conllu").replace("\t", " ") == (
        "# sent_id = 1\n# text = Bank of Oslo.\n"
        "1 Bank bank X _ _ 0 _ _ ner=B-ORG\n"
        "2 of of X _ _ 1 _ _ ner=I-ORG\n"
        "3 Oslo oslo X _ _ 2 _ _ SpaceAfter=No|ner=I-ORG|ner2=B-LOC\n"
        "4 . . X _ _ 3 _ _ ner=O\n\n"
        "# sent_id = 2\n# text = Del!\n"
        "1-2 Del _ _ _ _ _ _ _ SpaceAfter=No\n"
        "1 De de X _ _ 0 _ _ ner=O\n"
        "2 el el X _ _ 1 _ _ ner=O\n"
        "3 ! ! X _ _ 2 _ _ ner=O\n\n"
    )


def test_conllu_has_composed_accents_single_spaces_and_no_empty_cell():
    text = written([(Input(()), answer(["Cafe\u0301", " a \t b\n", "\xa0"]))], "conllu")
    assert [line.split("\t")[1] for line in text.splitlines()[2:5]] == ["Café", "a b", "_"]


@pytest.mark.parametrize(
    ("to", "column"), [("conll", "2,3,4"), ("conllu", "upos,lemma,misc:ner"), ("jsonl", [*SCHEMES])]
)
def test_every_layer_and_level_reads_back(save, to, column):
    path = save(written([(Input(RAW.text), RAW)], to))
    first, second = read(path, column=column, nested=True)
    assert first.spans == SPANS
    assert [*second.layers.values()] == [("X",) * 3, ("de", "el", "!"), ("O",) * 3]
    assert second.multiwords == (() if to == "conll" else (Multiword(0, 2, "Del"),))


def test_a_conllu_file_gets_the_learnt_columns_and_keeps_the_rest(save):
    given = TREEBANK.replace("NER=B-MISC", "NER2=B-OLD|Gloss=jet")
    old, new = given.splitlines(), tagged_file(save(given, "a.conllu")).splitlines()
    assert new[6] == "4\tB-52\tb-52\tX\tn\t_\t1\tobl\t_\tSpaceAfter=No|Gloss=jet|NER=O"
    for before, after in zip(old, new, strict=True):
        is_word = re.match(r"\d+\t", before)
        assert after.split("\t")[4:9] == before.split("\t")[4:9] if is_word else after == before


def test_a_table_gains_a_titled_column_for_each_layer_and_level(save):
    text = tagged_file(save("word,upos\nBank,NOUN\nof,ADP\n=Oslo,PROPN\n", "a.csv"))
    header, *_, last = text.splitlines()
    assert header == "word,upos," + ",".join(TITLES)
    assert last == "'=Oslo,PROPN,X,'=oslo,I-ORG,B-LOC"
    with Source(save(text, "b.csv"), keep=True) as source:
        assert read_corpus(source, column="upos,ner", nested=True).sentences[0].spans == SPANS
        assert read_corpus(source, column="upos", as_gold=True).sentences[0].tags[0] == "NOUN"


def test_an_inputs_own_layers_stay_as_the_gold(save):
    record = {"tokens": ["Bank", "of", "Oslo"], "layers": {"upos": {"tags": ["N", "P", "N"]}}}
    text = tagged_file(save(json.dumps(record), "a.jsonl"))
    with Source(save(text, "b.jsonl"), keep=True) as source:
        sides = (read_corpus(source, column="upos", side=side) for side in ("gold", "predicted"))
        assert [corpus.sentences[0].tags for corpus in sides] == [("N", "P", "N"), ("X",) * 3]


def test_iob2_gets_the_outermost_entities_and_the_loss_is_named():
    with pytest.warns(ChaintagWarning, match="iob2 has no room"):
        assert "3\tOslo\tI-ORG\t-\t-\n" in written([(Input(RAW.text), RAW)], "iob2")


def test_colour_puts_one_entity_inside_another():
    record = answer(["Bank", "of", "Oslo", "won"])
    shown = re.sub(r"\x1b\[\d+m", "", written([(Input(()), record)], "color"))
    assert shown == "[Bank of [Oslo LOC] ORG] won\n"


def test_the_table_of_entities_has_those_of_a_later_layer_at_every_level():
    rows = list(entity_rows([(Input(RAW.text), RAW)]))
    assert [row.split(",")[2] for row in rows] == ["ORG", "LOC"]


def test_layers_go_in_the_columns_of_their_names_or_else_in_misc():
    schemes = {"POS": "plain", "morph": "plain", "3": "BIO", "4": "plain", "my tag": "plain"}
    assert places_for(schemes) == ["upos", "feats", "misc:NER", "misc:Column4", "misc:my_tag"]
    assert places_for(SCHEMES, ["xpos", "3", "misc"]) == ["xpos", "lemma", "misc:NER"]
    for chosen in ["xpos"], ["xpos", "xpos", "misc"], ["xpos", "form", "misc"]:
        with pytest.raises(ChaintagError, match="--column"):
            places_for(SCHEMES, chosen)


def misc_after_tagging(save, cells, layers, chosen=()):
    """The MISC cells of a file's words, after each layer has given every word its first tag."""
    rows = (f"{n}\tw\t_\tX\t_\t_\t0\tdep\t_\t{cell}\n" for n, cell in enumerate(cells, 1))
    (given,) = read_inputs(save("".join(rows), "a.conllu"))
    labels = {name: Annotation((tag,) * len(cells)) for name, tag in layers.items()}
    answer = SimpleNamespace(record=lambda: SimpleNamespace(annotations=labels))
    output = OutputLayout(
        [OutputLayer(n, TagSet.from_names([t])) for n, t in layers.items()], chosen
    )
    write_answers([(given, answer)], out := io.StringIO(), to=None, layout=output)
    return [line.split("\t")[9] for line in out.getvalue().splitlines()]


@pytest.mark.parametrize(
    ("cell", "layers", "expected"),
    [
        ("NER=B-PER", {"upos": "X", "entities": "B-ORG"}, "NER=B-ORG"),
        ("NER=O", {"upos": "X", "entities": "B-ORG"}, "NER=B-ORG"),
        ("NER=B-PER", {"upos": "X", "ner": "B-ORG"}, "NER=B-ORG"),
        ("name=B-PER", {"upos": "X", "misc:NER": "B-ORG"}, "name=B-ORG"),
        ("NER=B-PER|NER2=B-LOC", {"": "B-ORG"}, "NER=B-ORG"),
        ("NER=B-PER", {"chunk": "B-NP", "entities": "B-ORG"}, "NER=B-ORG|chunk=B-NP"),
        ("NER=B-PER", {"addresses": "B-ADR", "entities": "B-PER"}, "NER=B-PER|addresses=B-ADR"),
        ("Chunk=B-NP|NE=B-PER", {"a": "I-PER", "b": "I-NP"}, "Chunk=I-NP|NE=I-PER"),
        ("Gloss=old|Gloss2=kept", {"upos": "X", "gloss": "new"}, "Gloss=new|Gloss2=kept"),
    ],
)
def test_a_layer_replaces_the_labels_of_its_kind_under_any_key(save, cell, layers, expected):
    assert misc_after_tagging(save, [cell], layers) == [expected]


def test_a_key_that_the_user_chose_leaves_the_old_entities_alone(save):
    cells = misc_after_tagging(save, ["NER=B-PER"], {"": "B-ORG"}, ["misc:New"])
    assert cells == ["NER=B-PER|New=B-ORG"]


def test_the_universal_dependencies_scorer_reads_what_is_written_from_raw_text():
    text = written([(Input(RAW.text), RAW)], "conllu")
    sides = (udeval.load_conllu(io.StringIO(t), "", {}) for t in (text, text.replace("oslo", "x")))
    scores = udeval.evaluate(*sides)
    assert (scores["Words"].f1, scores["Lemmas"].correct) == (1, 6)
