import textwrap
import unicodedata

import pytest
import regex

from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError
from tests.data.text.cutting import corpus, cut, fitted

PROSE = (
    "The merger, which lawyers had argued over since the spring, was approved on Friday by Ingrid "
    "Solberg of the Northern Shipping Company and by Paulo Mendes, who flew in from Buenos Aires. "
    "Neither would say what the Royal Bank of Canada had been paid for its advice in New York."
)


@pytest.mark.parametrize(
    "expected",
    [
        "Then Sen. Ida Moe met Maj. Per Lund at Moe & Co. Ltd. in May .",
        "PROF. IDA MOE LEFT ST. PAUL . | SHE FLEW HOME .",
        "prof. ida b. moe left st. paul . | she flew home ! | why ? | nobody knows .",
        "In Moe Pty. Ltd. v. The Crown it lost .",
        "She joined Moe Inc. | The firm grew .",
        "He left the U.S. | But the U.S. Army stayed .",
        "It was plan B . | She knew .",
        "It weighs ca . 5 kg , see Fig . 2 . | 3 more came .",
        "It costs 5 thou . dollars .",
        "They left for Stockholm . | nobody followed .",
        "1 . Open the door . | 2 . Leave .",
        "ის აქ არის . | ჩვენ იქ ვართ .",
        "Πού είσαι ; | Είμαι εδώ .",
        "One thing ; Another .",
    ],
)
def test_a_stop_ends_a_sentence_by_what_stands_around_it(expected):
    text = regex.sub(r" ([.,;!?])(?! \.)", r"\1", expected.replace(" |", ""))
    assert cut(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("In Oslo.[1][22] Ida left.", "In Oslo . [ 1 ] [ 22 ] | Ida left ."),
        ("In Oslo.[citation needed] Ida", "In Oslo . [ citation needed ] | Ida"),
        ("In 1990.² Ida left.† So", "In 1990 . ² | Ida left . † | So"),
        ("In Oslo.³Ida left, e.g.Bergen", "In Oslo . ³ | Ida left , e.g. Bergen"),
        ("In Oslo.12 Ida left.", "In Oslo . 12 | Ida left ."),
        ("In Oslo.Ida's gone!We know?I do.", "In Oslo . | Ida 's gone ! | We know ? | I do ."),
        ("Ask Gov.Moe in 1990.She knows.", "Ask Gov. Moe in 1990 . | She knows ."),
        ("Il dit : « Viens. » Elle rit.", "Il dit : « Viens . » | Elle rit ."),
        ("„Geh.“ Sie ging.", "„ Geh . “ | Sie ging ."),
        ("好。“你呢？”他问。", "好 。 | “ 你 呢 ？ ” | 他 问 。"),
        ('"go!" she said. "no." he left.', '" go ! " she said . | " no . " | he left .'),
        ("Great! :) See you.", "Great ! : ) | See you ."),
        ("Well . . . Maybe", "Well . . . | Maybe"),
        ("３．５です。", "３ ． ５ で す 。"),
    ],
)
def test_a_sentence_keeps_its_footnotes_and_quotes_and_needs_no_space(text, expected):
    assert cut(text) == expected


def test_every_terminator_of_unicode_ends_a_sentence():
    known = "".join(c for c in map(chr, range(0x1F000)) if unicodedata.category(c) == "Po")
    terminators = regex.findall(r"\p{Sentence_Terminal}", known)
    assert len(terminators) > 140
    assert [c for c in terminators if cut(f"אב גד{c} הו") != f"אב גד {c} | הו"] == []


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "lines",
    [
        ["Present:", "Ida Moe", "Per Lund", "Eva Berg"],
        ["present:", "ida moe", "per lund"],
        ["IDA MOE", "PER LUND"],
        ["Northern Shipping Company Ltd.", "Southern Railway Holdings Inc."],
        ["Royal Bank of Canada in Toronto", "Federal Reserve Bank of Boston"],
        ["Storm hits Bergen", "Oslo was spared on Monday, when the wind turned to the north."],
        ["Storm closes the port of Bergen", "The ferries stayed at home."],
        ["# A storm has closed the port", "ferries stayed at home."],
        ["We need", "- milk from the shop on the corner", "- eggs from the farm on the hill."],
        ["Ida Moe\tborn in the city of Oslo", "Per Lund\tborn in the city of Bergen."],
        ["Dear Ida,", "Per has asked me to write to you about the house."],
    ],
)
def test_headings_and_the_lines_of_a_list_are_sentences(lines, line_end):
    assert cut(line_end.join(lines)) == " | ".join(map(cut, lines))


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
def test_wrapping_at_any_width_changes_no_sentence(case):
    text = case(PROSE)
    assert cut(text).count("|") == 1
    assert [w for w in range(34, 130) if cut(textwrap.fill(text, w)) != cut(text)] == []


def test_wrapped_chinese_is_measured_in_columns():
    assert "|" not in cut("他们昨天下午在新的办公室里见到了北\n京大学的校长。")


def test_sentences_that_were_wrongly_ended_do_not_unlearn_an_abbreviation():
    tokenizer = fitted("They met Gov .", "Moe there .", "Moe & Co is big .", "Ask Moe & Co .")
    assert cut("Gov. Moe of Moe & Co. Ltd. left", tokenizer) == "Gov. Moe of Moe & Co. Ltd. left"


def test_an_abbreviation_that_the_corpus_has_as_a_word_can_end_a_sentence():
    tokenizer = fitted("Hij zag Jan .", "Dat is hij niet .", "Ook Jan zag de sen .", "de sen is op")
    assert cut("Ik zag Jan. Hij zag de sen. Piet ook.", tokenizer) == (
        "Ik zag Jan . | Hij zag de sen . | Piet ook ."
    )


def test_a_corpus_that_cuts_off_the_stop_of_a_title_is_followed_with_no_break():
    assert cut("Ask Mr. Moe.", fitted("Then Mr . Lund left .")) == "Ask Mr . Moe ."


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["At Kgl/B-ORG ./I-ORG Teater/I-ORG today"], "See Kgl . Opera now"),
        (["At Det/B-ORG Kgl/I-ORG ./I-ORG", "Teater/B-ORG today"], "See Kgl. Opera now"),
        (["At Det/B-ORG Kgl/I-ORG ./I-ORG", "they sang"], "See Kgl. Opera now"),
        # A stop that was marked by mistake, and one that lies between two entities.
        (["At Det/B-ORG Kgl/I-ORG ./I-ORG", "They sang"], "See Kgl . | Opera now"),
        (["At Kgl/B-ORG .", "Teater/B-ORG today"], "See Kgl . | Opera now"),
    ],
)
def test_fitting_learns_from_breaks_inside_entities(lines, expected):
    assert cut("See Kgl. Opera now", Tokenizer.fit(corpus(*lines))) == expected


def test_fitting_learns_names_with_an_exclamation_mark_and_abbreviations_in_any_case():
    tokenizer = fitted("At Hopp/B-ORG !/I-ORG Media/I-ORG , vgl. das")
    assert cut("Hopp! Media left. VGL. DAS", tokenizer) == "Hopp ! Media left . | VGL. DAS"


def test_a_user_adds_abbreviations_in_any_case_with_or_without_the_stop():
    text = "See Anx. A, ANX. B, Dipl.-Ing. Moe et al. The end. Go."
    tokenizer = Tokenizer().adjusted(abbreviations=["Anx", "Dipl.-Ing.", "et al."])
    assert cut(text, tokenizer) == "See Anx. A , ANX. B , Dipl.-Ing. Moe et al. The end . | Go ."


def test_splitting_can_be_turned_off():
    tokenizer = Tokenizer().adjusted(split_sentences=False)
    assert [cut(text, tokenizer) for text in ("Go. Now.\n\nYes", " ")] == ["Go . Now . Yes", ""]


@pytest.mark.parametrize("abbreviations", ["Abt.", [""], ["."], [3], 3])
def test_what_is_no_list_of_abbreviations_is_refused(abbreviations):
    with pytest.raises(ChaintagError, match="abbreviation"):
        Tokenizer().adjusted(abbreviations=abbreviations)
