import pytest

from tests.feature_dicts import dicts_and_tags, train_with_crfsuite


@pytest.fixture(scope="session")
def data(train_set, dev_set):
    """X and y for training, and then for dev."""
    return dicts_and_tags(train_set, dev_set[:30])


@pytest.fixture(scope="session")
def their_file(data, tmp_path_factory):
    """A model that python-crfsuite has trained."""
    path = tmp_path_factory.mktemp("crfsuite") / "ner.crfsuite"
    return train_with_crfsuite(path, *data[:2], c1=0.05, c2=0.1, max_iterations=20)
