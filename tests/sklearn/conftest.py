import pytest

from tests.feature_dicts import dicts_and_tags


@pytest.fixture(scope="session")
def data(train_set, dev_set):
    """X and y for training, and then for dev."""
    return dicts_and_tags(train_set, dev_set)
