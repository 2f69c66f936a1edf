import numpy as np
import pytest

from chaintag.features.likelihood import StateProducts, observed
from chaintag.kernels.sparse import Sparse


def phrases(random, values):
    """A matrix whose rows are made of a few phrases of entries, some cut short; and its table."""
    stock = [
        [(random.integers(90), random.choice(values)) for _ in range(length)]
        for length in (1, 2, 3, 5, 8, 70)
    ]
    rows = [
        [entry for i in random.integers(6, size=n) for entry in stock[i][: random.integers(400)]]
        for n in random.integers(4, size=300)
    ]
    table, seen = np.zeros((2, len(rows), 90))
    for number, row in enumerate(rows):
        for column, value in row:
            table[number, column] += value
            seen[number, column] = 1
    columns, weights = zip(*(entry for row in rows for entry in row), strict=True)
    starts = np.cumsum([0, *map(len, rows)])
    return Sparse(starts, np.int32(columns), np.float32(weights), 90), table, seen


@pytest.mark.parametrize("values", [[1], [0, 1], [1, 1, -2.5, 0]], ids=str)
@pytest.mark.parametrize("tags", [1, 3, 8, 9, 17, 29, 33, 70])
def test_both_products_are_those_of_the_dense_matrix(isa, values, tags):
    matrix, table, _ = phrases(random := np.random.default_rng(tags), values)
    order = random.permutation(np.arange(-20, 300).clip(-1))
    products, table = StateProducts(matrix, order, tags), table[order] * (order >= 0)[:, None]
    cells = np.flatnonzero(random.random(90 * tags) < 0.5)
    for _ in range(2):
        products.weights[:] = random.integers(-9, 9, (90, tags))
        emissions = products.emissions(2)
        assert np.array_equal(emissions, table @ products.weights)
        emissions[:] = random.integers(-9, 9, emissions.shape)
        assert np.array_equal(products.gradient(cells, 2), (table.T @ emissions).take(cells))


def test_a_run_that_many_rows_share_is_stored_once(isa):
    columns = np.array([[0, 1, 2, 3, 4 + row] for row in range(10)])
    shared = Sparse.of_rows(columns, 14).with_shared_runs(np.arange(10))
    assert np.diff(shared.starts).tolist() == [2] * 10 + [4]


def test_an_attribute_is_observed_with_an_outcome_even_if_its_value_is_zero(isa):
    matrix, table, seen = phrases(random := np.random.default_rng(0), [0, -1])
    outcomes = random.random((300, 5)) < 0.02
    assert np.array_equal(observed(matrix, outcomes), seen.T @ outcomes > 0)
    assert np.array_equal(observed(matrix, outcomes, 3), -table.T @ outcomes >= 3)
