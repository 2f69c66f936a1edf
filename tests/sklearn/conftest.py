import pytest


def features(tokens):
    return [
        {
            "bias": 1.0,
            "word": word.lower(),
            "title": word.istitle(),
            "length": len(word) / 10,
            "before": {"word": tokens[i - 1].lower()} if i else ["edge"],
            "ends": {word[-2:], word[-3:]},
        }
        for i, word in enumerate(tokens)
    ]


@pytest.fixture(scope="session")
def data(train_set, dev_set):
    """X and y for training, and then for dev."""
    return [
        part
        for sentences in (train_set, dev_set)
        for part in ([features(s.tokens) for s in sentences], [list(s.tags) for s in sentences])
    ]
