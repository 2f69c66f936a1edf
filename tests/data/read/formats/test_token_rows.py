import pytest

from chaintag.data.read.reading import read
from chaintag.errors import ChaintagError, ChaintagWarning

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = ["Ada/B-PER Byron/I-PER wrote/O", 'NA/O "/O Köln/B-LOC']
ROWS = [[tuple(pair.split("/")) for pair in sentence.split()] for sentence in CLEAN]


def table(row, between="\n", head="", quote='"'):
    return head + between.join(
        "".join(
            row.format(
                w=word.replace('"', quote), t=tag, i=at, s=number, first=number if at == 1 else ""
            )
            for at, (word, tag) in enumerate(sentence, 1)
        )
        for number, sentence in enumerate(ROWS, 1)
    )


def sheet(row, head=""):
    return table(row, "", head, '""""')


SAVED = {
    "spaces": table("{w} {t}\n"),
    "windows": "\ufeff" + table("{w}\t{t}\r\n", "\r\n").rstrip(),
    "carriage returns": table("{w}\t{t}\r", "\r"),
    "aligned": table("  {w:8}{t} \n", " \t\n\n", "\n"),
    "trailing tabs": table("{w}\t{t}\t\t\n", "\t\t\t\n"),
    "some rows by spaces": table("{w}\t{t}\n").replace("wrote\t", "wrote "),
    "chunks before": table("{w} NN I-NP {t}\n"),
    "tag first": table("{t} {w}\n"),
    "notes after": table("{w}\t{t}\tchecked\n"),
    "index": table("{i}\t{w}\t{t}\t_\n", "\n# a remark\n", "# id = 0\n"),
    "index, no blank rows": table("{i}.0\t{w}\t{t}\n", ""),
    "comments as wide as rows": table("{w} X X {t}\n", "\n# id = 1\n", "# from the archive\n"),
    "docstart": table("{w} X {t}\n", "-docstart-\n", "-DOCSTART- -X- -X- O\n\n"),
    "header": table("{t}\t{w}\n", head="Second batch\n\nNER_Tag\tWords\n"),
    "header twice": table("{w}\t{t}\n", "\nword\ttag\n", "word\ttag\n"),
    "lower case": table("{w} {t}\n").replace(" O", " o").replace("B-", "b_"),
    "tabs with quotes": table("{w}\t{t}\n", quote='""""'),
    "all quoted": table('"{w}"\t"{t}"\n', quote='""'),
    "id on every row": sheet("{s},{w},{t}\r\n", "sentence_id,token,label\r\n"),
    "id on first row": sheet("{first},{w},X,{t}\n", "Sentence #,Word,POS,Tag\n"),
    "id without header": sheet("s{s};{w};{t}\n"),
    "id by tabs": sheet("{s}\t{w}\t{t}\n", "sent\tword\tner\n"),
    "id last": sheet("{t}|{w}|{s}\n", "tag|word|sentence\n"),
    "id and empty rows": sheet("{s};{w};{t};\n;;;\n", "sep=;\nSentence;Token;Tag;Note\n"),
    "commas and blank rows": table("{w}, {t}\n", ",\n", quote='""""'),
}


@pytest.mark.parametrize("name", ["corpus.txt", "corpus.csv", "corpus.conll"])
@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved_or_named(labels, way, name):
    assert labels(SAVED[way], name) == CLEAN


@pytest.mark.parametrize("separator", [" ", "\t"])
@pytest.mark.parametrize("tags", [("O", "B-X", "O"), ("SYM", "PROPN", "SYM")])
def test_a_hash_is_a_token_wherever_it_can_be(labels, separator, tags):
    pairs = list(zip(("#", "#Rome", "#"), tags, strict=True))
    content = "".join(f"{token}{separator}{tag}\n" for token, tag in pairs)
    assert labels(content) == [" ".join(map("/".join, pairs))]


def test_unusual_spaces_stay_in_tokens(labels):
    assert labels("La Paz\tB-LOC\n\u3000\tO\n \tO\n") == ["La Paz/B-LOC \u3000/O  /O"]
    assert labels("1\xa0000 O\nx\u2028y O\n") == ["1\xa0000/O x\u2028y/O"]


def test_numbers_are_tokens_when_nothing_else_could_be(labels):
    assert labels("1 O\n2 O\n3 B-X\n") == ["1/O 2/O 3/B-X"]
    assert labels("7 NUM\n7 NUM\n") == ["7/NUM 7/NUM"]


def test_parts_of_speech_are_found_first_or_last(labels):
    assert labels("Cats\tNOUN\nnap\tVERB\n") == labels("NOUN\tCats\nVERB\tnap\n")


def test_columns_are_chosen_by_name_or_number(labels):
    content = "word lemma POS ner\nCats cat NOUN O\n"
    assert labels(content) == ["Cats/O"]
    assert labels(content, column="pos") == labels(content, column=3) == ["Cats/NOUN"]
    assert labels(content, token_column="2") == ["cat/O"]
    for column in "chunk", 0, 5:
        with pytest.raises(ChaintagError, match="no such column"):
            labels(content, column=column)


def test_sentences_know_their_document_and_lines(save):
    sentences = read(save("a O\n\n-DOCSTART- O\n\nb O\n# k = v\nc O\n\nd O\n"))
    assert [(s.document, s.line) for s in sentences] == [(0, 1), (1, 5), (1, 9)]
    assert sentences[1].line_of(1) == 7


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("My labels, part two\n\n" + table("{w}\t{t}\n"), ":1: skipped as a title"),
        ("Wort\tEtikett\n" + table("{w}\t{t}\n"), ":1: skipped as a title"),
        (table("{i}\t{w}\tO\t{t}\n"), "several columns hold span tags"),
    ],
)
def test_a_guess_is_warned_of(labels, content, warning):
    with pytest.warns(ChaintagWarning, match=warning):
        assert labels(content) == CLEAN


def test_a_table_with_lost_or_shuffled_sentence_ids_is_warned_of(labels):
    with pytest.warns(ChaintagWarning, match="one sentence"):
        labels("word,tag\nHi,O\n.,O\nBye,O\n")
    with pytest.warns(ChaintagWarning, match=':4: the sentence id "1" was used before'):
        labels("sentence,word,tag\n1,a,O\n2,b,O\n1,c,O\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a O\nb\nc O\n", ":2: expected 2 columns, as on line 1, but found 1"),
        ("a O\nLa Paz B-LOC\nc O\n", ":2: expected 2 columns.*\n.*tabs"),
        ("a O\n\n#friday\nc O\n", ":3: expected 2 columns"),
        ("a X O\n\n#friday NN\nc X O\n", ":3: expected 3 columns"),
        ("a\tO\n\tO\n", ":2: the token in column 1 is missing"),
        ("sentence,word,tag\n1,a,O\n1,b,\n", ':3: the tag in column 3 "tag" is missing'),
        ('sentence,word,tag\n1,",O\n1,b,O\n1,",O\n', ":2: a quotation mark"),
        ("one\ntwo\n", "no tag column"),
        ("1\tone\n2\ttwo\n", "no tag column"),
        ("It rained.\nWe stayed in all day.\nThen it stopped.\n", "plain text"),
        ("id,text\n1,It rained all day\n", "whole text"),
    ],
)
def test_a_faulty_file_is_refused_at_its_line(labels, content, message):
    with pytest.raises(ChaintagError, match=message):
        labels(content)


@pytest.mark.parametrize("separator", [" ", "\t", ","])
@pytest.mark.parametrize("tags", ["PER-B PER-I O", "PER_B PER_I -", "PER-b PER-i o"])
def test_a_prefix_may_come_last(labels, separator, tags):
    first, inner, outside = tags.split()
    content = f"Eva {first}\n\n# {first}\nRoy {inner}\nwaits {outside}\n".replace(" ", separator)
    assert labels(content) == ["Eva/B-PER", "#/B-PER Roy/I-PER waits/O"]


def test_parts_of_speech_that_end_in_a_letter_stay_as_they_are(labels):
    assert labels("a N-S\nb V-I\nc DET\nd ADJ\ne ADV\n") == ["a/N-S b/V-I c/DET d/ADJ e/ADV"]


@pytest.mark.parametrize("row", ["{} {}\n", "{} -X- _ {}\n", "{}\t{}\n", "{},{}\n"])
def test_a_type_may_hold_spaces(labels, row):
    pairs = [("3", "B-Date of birth"), ("May", "I-Date of birth"), ("B-52", "O"), ("x", "O")]
    content = "".join(row.format(*pair) for pair in [*pairs, ("D", "B-Vitamin B")])
    assert labels(content) == ["3/B-Date of birth May/I-Date of birth B-52/O x/O D/B-Vitamin B"]


@pytest.mark.parametrize("extra", ["checked", "Q42", "0.93", "waits O"])
def test_a_stray_cell_after_a_tag_is_not_part_of_its_type(labels, extra):
    with pytest.raises(ChaintagError, match=":3: expected 2 columns"):
        labels(f"Eva B-PER\nand O\nAli B-PER {extra}\n")


def test_tags_without_tokens_are_refused_as_such(labels):
    for content in "O B-X\nO O B-X\n", "O\nB-X\n\nO\n":
        with pytest.raises(ChaintagError, match="tags but no tokens"):
            labels(content)


def test_a_language_code_on_every_token_is_warned_of(labels):
    with pytest.warns(ChaintagWarning, match='such as "de:"'):
        labels("de:Eva\tB-PER\nde:lacht\tO\n")
    assert labels("note:\tO\nEva\tB-PER\n")


@pytest.mark.parametrize(
    "content",
    [
        "a O\n\nb O\nc\nd\n\ne B-X\n",
        "a O\n\nb\nc O\n\ne B-X\n",
        "a O\n\nb O\nc 0\n\ne b_X\n",
        "a\tO\n\nb\tO\n\tO\n\ne\tB-X\n",
        "sentence,word,tag\n1,a,O\n2,b,\n2,c,O\n3,e,B-X\n",
        "sentence,word,tag\n1,a,O\n2,b,c,O\n2,c,O\n3,e,B-X\n",
        "# text = a\n1\ta\tO\t-\t-\n\n1\tb\tO\t-\t-\n2\tc\n\n1\te\tB-X\t-\t-\n",
    ],
)
def test_skip_bad_leaves_out_the_whole_sentence_of_a_faulty_row(labels, content):
    with pytest.raises(ChaintagError, match=r"\(1 of 3 records\), pass --skip-bad"):
        labels(content)
    with pytest.warns(ChaintagWarning, match="skipped"):
        assert labels(content, skip_bad=True) == ["a/O", "e/B-X"]


def test_jnlpbas_article_numbers_start_documents(save):
    content = "###MEDLINE:95369245\n\nIL-2\tB-DNA\n\n###MEDLINE:1\n\nT\tB-cell\ncells\tI-cell\n"
    found = [(s.document, s.tokens) for s in read(save(content, "a.iob2"))]
    assert found == [(0, ("IL-2",)), (1, ("T", "cells"))]


def test_numbers_of_sentence_and_token_are_not_the_tokens(labels):
    content = "#id=1\n#text=Ada ran\n1-1\tAda\tB-PER\n1-2\tran\tO\n\n#id=2\n2-1\tOslo\tB-LOC\n"
    assert labels(content, "a.tsv") == ["Ada/B-PER ran/O", "Oslo/B-LOC"]


def test_comments_that_outnumber_the_tokens_are_not_texts(labels):
    comments = "".join(f"# setting_{n} = a b\n" for n in range(5))
    content = f"TOKEN\tNE-COARSE-LIT\tMISC\n{comments}Ada\tB-pers\t_\nran\tO\t_\n"
    assert labels(content, "a.tsv") == ["Ada/B-pers ran/O"]


def with_documents(documents, sentences):
    rows = (
        f"{document},{sentence},w,O\n"
        for document, sentence in zip(documents, sentences, strict=True)
    )
    return "document,sentence,token,tag\n" + "".join(rows)


@pytest.mark.parametrize("sentences", ["111222333444", "111222111222"])
@pytest.mark.parametrize("row", range(12))
def test_a_wrong_document_cell_never_splits_a_sentence_in_silence(labels, sentences, row):
    documents = list("aaaaaabbbbbb")
    documents[row] = "x"
    lines = "|".join(str(row + 2 + step) for step in (0, 1))
    with pytest.raises((ChaintagError, ChaintagWarning), match=f":({lines}): the document changes"):
        labels(with_documents(documents, sentences), "a.csv")


def test_documents_of_one_sentence_may_all_number_it_alike(labels):
    assert labels(with_documents("aabbcccc", "11111122"), "a.csv") == ["w/O w/O"] * 4


@pytest.mark.parametrize(
    ("row", "cell"),
    [(0, "#N/A"), (0, ""), (0, "9"), (2, "7"), (3, "n/a"), (3, "9"), (8, "9"), (8, "n/a")],
)
def test_a_wrong_sentence_cell_is_reported_at_its_line(labels, row, cell):
    sentences = list("111222333")
    sentences[row] = cell
    with pytest.warns(ChaintagWarning, match=f":{row + 2}: only this row has the sentence id"):
        labels(with_documents("a" * 9, sentences), "a.csv")


@pytest.mark.parametrize(
    ("documents", "sentences", "count"),
    [("aaaabb", "122312", 5), ("aaaab", "11221", 3), ("aaaaaa", "733559", 4)],
)
def test_a_sentence_may_have_one_token(labels, documents, sentences, count):
    assert len(labels(with_documents(documents, sentences), "a.csv")) == count
