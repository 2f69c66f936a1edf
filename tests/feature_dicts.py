"""Feature dicts for the example corpus, and models of python-crfsuite's."""

import pycrfsuite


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


def dicts_and_tags(*corpora):
    """X and y for each corpus."""
    return [
        part
        for sentences in corpora
        for part in ([features(s.tokens) for s in sentences], [list(s.tags) for s in sentences])
    ]


def filled(trainer, X, y):
    for xseq, yseq in zip(X, y, strict=True):
        trainer.append(xseq, yseq)
    return trainer


def train_with_crfsuite(path, X, y, **parameters):
    filled(pycrfsuite.Trainer(params=parameters, verbose=False), X, y).train(str(path))
    return path


def opened(library, path):
    (tagger := library.Tagger()).open(str(path))
    return tagger


def assert_tag_alike(ours, theirs, X):
    """Two taggers give the same labels, marginals and probabilities, but for rounding."""
    assert ours.labels() == theirs.labels()
    for xseq in X:
        path = ours.tag(xseq)
        assert path == theirs.tag(xseq)
        assert not path or abs(ours.probability(path) - theirs.probability(path)) < 1e-10
        cells = [(label, t) for label in ours.labels() for t in range(len(path))]
        assert all(abs(ours.marginal(*cell) - theirs.marginal(*cell)) < 1e-10 for cell in cells)
