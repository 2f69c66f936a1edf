from hypothesis import given, settings
from hypothesis import strategies as st

from chaintag.data.corpus.splitting import split
from chaintag.data.sentence import Sentence

SHARES = {"train": 80, "dev": 10, "test": 10}


def corpus(documents):
    """A sentence for each word. One in capitals is an entity of the type of its first letter."""
    return [
        Sentence((word,), (f"B-{word[0]}" if word.isupper() else "O",), None, number, scheme="BIO")
        for number, words in enumerate(documents)
        for word in words
    ]


def words_of(sentences, result):
    return [{sentences[at].tokens[0] for at in places} for places in result.parts.values()]


def documents_of(sentences, result, without=()):
    return [
        {sentences[at].document for at in places if sentences[at].tokens[0] not in without}
        for places in result.parts.values()
    ]


def are_apart(sets):
    return sum(map(len, sets)) == len(set().union(*sets))


@settings(max_examples=200)
@given(st.lists(st.lists(st.sampled_from("abcdXYZ"), max_size=5), min_size=3), st.integers(0, 9))
def test_every_sentence_is_in_one_part_with_all_its_copies(documents, seed):
    sentences = corpus([[*words, f"w{number}"] for number, words in enumerate(documents)])
    result = split(sentences, SHARES, seed)
    assert sorted(at for part in result.parts.values() for at in part) == [*range(len(sentences))]
    assert all(result.parts.values()) and are_apart(words_of(sentences, result))
    if not any("copies went" in notice for notice in result.notices):
        assert are_apart(documents_of(sentences, result))


def test_the_seed_decides_and_the_shares_are_kept():
    sentences = corpus([[f"w{n}.{at}" for at in range(1 + n % 5)] for n in range(300)])
    first, again, other = (split(sentences, SHARES, seed) for seed in (1, 1, 2))
    assert first == again != other and not first.notices
    for places, share in zip(first.parts.values(), SHARES.values(), strict=True):
        assert abs(len(places) - 9 * share) <= 5


def test_documents_that_share_a_sentence_stay_whole_and_together():
    sentences = corpus([[f"a{n}", f"shared{n // 2}"] for n in range(100)])
    result = split(sentences, SHARES, 0)
    assert are_apart(documents_of(sentences, result)) and are_apart(words_of(sentences, result))


def test_a_line_that_is_in_every_document_goes_to_train_and_is_named():
    sentences = corpus([["headline", *(f"w{n}.{at}" for at in range(9))] for n in range(100)])
    result = split(sentences, SHARES, 0)
    assert ["headline" in words for words in words_of(sentences, result)] == [True, False, False]
    assert are_apart(documents_of(sentences, result, without={"headline"}))
    assert list(map(len, result.parts.values())) == [802, 99, 99]
    assert '"headline"' in result.notices[0] and "100 copies" in result.notices[0]


@given(st.integers(0, 1000))
def test_a_type_in_three_documents_is_in_each_part(seed):
    rare = [["A1", "C1"], ["A2"], ["A3"], ["B1", "C2"], ["B2"], ["B3"], ["C3"], ["D1"]]
    sentences = corpus([*rare, *([f"w{n}"] for n in range(100))])
    result = split(sentences, SHARES, seed)
    types = [{word[0] for word in words} - {"w"} for words in words_of(sentences, result)]
    assert types == [{*"ABCD"}, {*"ABC"}, {*"ABC"}]
    assert result.notices == [f'some types are too rare to be in {p}: "D"' for p in ("dev", "test")]


def test_a_single_document_is_dealt_by_sentences_with_a_notice():
    result = split(corpus([[f"w{n}" for n in range(20)]]), SHARES, 0)
    assert list(map(len, result.parts.values())) == [16, 2, 2] and "too few" in result.notices[0]
