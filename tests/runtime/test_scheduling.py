"""How a stream of inputs is cut into shares."""

from chaintag.runtime.scheduling import in_shares


def test_shares_keep_runs_whole_and_a_large_one_alone():
    runs = [[1], [2, 2], [1], [6, 6], [3], [20], [20], [1]]
    assert list(in_shares(runs, int, full=4, large=10)) == [
        ([1, 2, 2], False),
        ([1], False),
        ([6, 6], True),
        ([3], False),
        ([20], True),
        ([20], True),
        ([1], False),
    ]


def test_no_input_makes_no_share():
    assert list(in_shares([], int, full=4, large=10)) == []
