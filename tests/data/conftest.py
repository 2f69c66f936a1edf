import pytest

from chaintag.data.read.reading import read


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes, exactly as given, and returns the path."""

    def save(content, name="corpus.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def labels(save):
    """Reads a file's content as one string for each sentence: "Ada/B-PER wrote/O"."""

    def labels(content, name="corpus.txt", **options):
        return [
            " ".join(map("/".join, zip(sentence.tokens, sentence.tags, strict=True)))
            for sentence in read(save(content, name), **options)
        ]

    return labels
