import gzip
import io

import pytest

from chaintag.data.read import source
from chaintag.data.read.reading import read
from chaintag.errors import ChaintagError

TEXT = "Málaga B-LOC\nwon O\n"


def test_gzip_is_known_by_its_content(labels):
    assert labels(gzip.compress(TEXT.encode())) == ["Málaga/B-LOC won/O"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input_is_read_and_left_open(monkeypatch, pack):
    stdin = io.TextIOWrapper(io.BufferedReader(io.BytesIO(pack(TEXT.encode()))))
    monkeypatch.setattr("sys.stdin", stdin)
    assert read("-")[0].tokens == ("Málaga", "won")
    assert not stdin.closed


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(labels, encoding):
    with pytest.raises(ChaintagError, match="--encoding"):
        labels(TEXT.encode(encoding))
    assert labels(TEXT.encode(encoding), encoding=encoding) == ["Málaga/B-LOC won/O"]


def test_a_bad_byte_far_into_a_file_is_placed_on_its_line(labels):
    with pytest.raises(ChaintagError, match=r"corpus.txt:5001: the byte 0xe1"):
        labels(b"a O\n" * 5000 + TEXT.encode("cp1252"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        (b"PK\x03\x04\x00\x00\xff", "binary"),
        (gzip.compress(TEXT.encode())[:-9], "cut short"),
    ],
)
def test_a_file_that_holds_no_corpus_is_refused_with_the_cause(labels, content, cause):
    with pytest.raises(ChaintagError, match=f"corpus.txt: .*{cause}"):
        labels(content)


def test_a_missing_file_or_encoding_is_named(tmp_path, labels):
    with pytest.raises(ChaintagError, match="absent"):
        read(tmp_path / "absent")
    for encoding in "klingon", "hex":
        with pytest.raises(ChaintagError, match=encoding):
            labels(TEXT, encoding=encoding)


def test_long_sentences_and_tokens_are_read_whole(save):
    with pytest.warns(match="one sentence"):
        (sentence,) = read(save("x" * source.MAX_TOKEN + " B-X\n" + "a O\n" * 99_999))
    assert (len(sentence.tokens), len(sentence.tokens[0])) == (100_000, source.MAX_TOKEN)


def test_a_token_or_line_past_its_limit_is_refused(labels, monkeypatch):
    content = "a O\n" + "x" * (source.MAX_TOKEN + 1) + " O\n"
    with pytest.raises(ChaintagError, match=r":2: a token may have 100,000"):
        labels(content)
    monkeypatch.setattr(source, "MAX_LINE", 1000)
    with pytest.raises(ChaintagError, match=r":2: a line may have 1,000"):
        labels(content)
