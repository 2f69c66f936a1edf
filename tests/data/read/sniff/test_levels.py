import random
import warnings
from itertools import pairwise

import pytest

from chaintag.cli.main import main
from chaintag.data.read.formats.token_rows import outermost
from chaintag.data.read.inputs import read_inputs
from chaintag.data.read.reading import read, read_corpus
from chaintag.data.read.source import Source
from chaintag.data.tagset import TagSet, find_spans
from chaintag.data.write.columns import fill
from chaintag.errors import ChaintagError, ChaintagWarning

pytestmark = pytest.mark.filterwarnings("error")

OUTERMOST = ["Port/B-ORG of/I-ORG Riga/I-ORG pays/O Eva/B-PER", "Ali/B-PER waits/O"]
OUTER_FIRST = """\
Port B-ORG O
of I-ORG O
Riga I-ORG B-LOC
pays O O
Eva B-PER O

Ali B-PER O
waits O O
"""
INNER_FIRST = """\
Port O B-ORG O
of O I-ORG O
Riga B-LOC I-ORG O
pays O O O
Eva B-PER O O

Ali B-PER O O
waits O O O
"""
RAGGED = OUTER_FIRST.replace(" O\n", "\n")
NESTED = {
    "outer first": OUTER_FIRST,
    "inner first": INNER_FIRST,
    "ragged rows": RAGGED,
    "ragged sentences": INNER_FIRST.replace("Ali B-PER O O\nwaits O O O", "Ali B-PER\nwaits O"),
    "placeholders": OUTER_FIRST.replace(" O\n", " _\n"),
    "header": "word outer inner\n" + OUTER_FIRST,
}


@pytest.mark.parametrize("separator", [" ", "\t", ","])
@pytest.mark.parametrize("way", NESTED)
def test_layers_are_read_by_their_outermost_entities_with_a_warning(labels, way, separator):
    with pytest.warns(ChaintagWarning) as caught:
        assert labels(NESTED[way].replace(" ", separator)) == OUTERMOST
    assert any("are layers of nested entities" in str(warning.message) for warning in caught)


@pytest.mark.parametrize("content", [OUTER_FIRST, RAGGED])
def test_the_flag_that_the_warning_names_reads_an_inner_layer(labels, content):
    assert labels(content, column=3)[0] == "Port/O of/O Riga/B-LOC pays/O Eva/O"


@pytest.mark.parametrize(
    ("content", "column"),
    [(OUTER_FIRST, "column 2"), (INNER_FIRST, "the outermost of columns 2 to 4")],
)
def test_the_corpus_says_which_column_was_read(save, content, column):
    with Source(save(content)) as source:
        assert read_corpus(source).columns["tags"] == column


def test_numbered_rows_under_source_lines_are_layers_too(labels):
    content = "#\thttps://example.org\t[2010-01-01]\n1\tFC\tB-ORG\tO\n2\tUlm\tI-ORG\tB-LOC\n"
    with pytest.warns(ChaintagWarning, match="columns 3 to 4 are layers"):
        assert labels(content) == ["FC/B-ORG Ulm/I-ORG"]


@pytest.mark.parametrize(
    "content",
    [
        "Eva NNP B-NP B-PER\nwaits VBZ B-VP O\n",
        "Eva B-PER B-PER\nwaits O O\n",
        "Eva B-ORG B-PER\nwaits O O\n",
        "Eva O B-PER\nwaits B-LOC O\n",
        "word gold predicted\nEva B-ORG B-PER\nwaits I-ORG O\n",
        "Eva B-nominal B-PER\nwaits B-verbal O\n\n" + "it B-nominal O\n" * 60,
    ],
)
def test_chunks_and_predictions_are_not_layers(labels, content):
    assert labels(content)[0] == "Eva/B-PER waits/O"


def test_hipe_is_read_by_its_coarse_column_and_its_flags(save):
    content = (
        "TOKEN\tNE-COARSE-LIT\tNE-COARSE-METO\tNE-FINE-LIT\tNE-NESTED\tNEL-LIT\tMISC\n"
        "# hipe2022:document_id = a\n"
        "M.\tB-pers\tO\tB-pers.ind\tO\tQ1\tEndOfSentence\n"
        "Roy\tI-pers\tO\tI-pers.ind\tO\tQ1\tEndOfLine|EndOfSentence\n"
        "Oui\tO\tO\tO\tO\t_\t_\n\n"
        "# hipe2022:document_id = b\n"
        "Sion\tB-loc\tB-org\tB-loc.adm\tO\tQ2\t_\n"
    )
    with pytest.warns(ChaintagWarning, match="NE-COARSE-LIT"):
        sentences = read(save(content))
    assert [(s.document, *s.tags) for s in sentences] == [
        (0, "B-pers", "I-pers"),
        (0, "O"),
        (1, "B-loc"),
    ]


def test_a_row_may_have_more_layers_than_any_in_the_sample(labels):
    deeper = "Eva B-PER O O B-ORG\nInc O O O I-ORG\n"
    with pytest.warns(ChaintagWarning):
        assert labels((INNER_FIRST + "\n") * 400 + deeper)[-1] == "Eva/B-ORG Inc/I-ORG"


def test_a_token_with_a_space_is_no_further_layer(labels):
    with pytest.raises(ChaintagError, match=":4: expected 3 columns"):
        labels(OUTER_FIRST.replace("pays", "pays for it"))


@pytest.mark.parametrize("way", ["outer first", "inner first", "ragged rows"])
def test_tagged_layers_are_scored_by_the_outermost_against_the_predictions(save, capsys, way):
    gold = save(NESTED[way], "gold.conll")
    predicted = [["B-ORG", "I-ORG", "I-ORG", "O", "B-PER"], ["B-LOC", "O"]]
    tagged = save("".join(map(fill, (given.frame for given in read_inputs(gold)), zip(predicted))))
    for files in [tagged], [gold, tagged]:
        with warnings.catch_warnings(action="ignore"):
            assert main(["score", *map(str, files)]) == 0
        assert "66.67" in capsys.readouterr().out


@pytest.mark.parametrize("scheme", ["BIO", "IOB1", "BIOES"])
def test_the_outermost_entities_are_those_that_no_longer_kept_one_overlaps(scheme):
    chance = random.Random(0)
    for _ in range(300):
        layers = []
        for _ in range(3):
            edges = sorted(chance.sample(range(9), 5))
            pairs = pairwise(edges)
            layers.append([(a, b, chance.choice("XY")) for a, b in pairs if chance.random() < 0.5])
        kept = []
        for span in sorted((s for layer in layers[::-1] for s in layer), key=lambda s: s[0] - s[1]):
            if all(span[1] <= start or end <= span[0] for start, end, _ in kept):
                kept.append(span)
        rows = list(zip(*(TagSet((), scheme).encode(layer, 8) for layer in layers), strict=True))
        assert find_spans(outermost(rows)) == sorted(kept)
