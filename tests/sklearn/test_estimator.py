import inspect
import itertools
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pycrfsuite
import pytest
import sklearn_crfsuite
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn_crfsuite import metrics as their_metrics

import chaintag
from chaintag import ChaintagError, limits
from chaintag.data.tagset import TagSet
from chaintag.features.dicts import fitting
from chaintag.sklearn import CRF, explain_weights, metrics, scorers, utils


def marginal_gaps(ours, theirs, X):
    both = [itertools.chain(*crf.predict_marginals(X)) for crf in (ours, theirs)]
    return np.array([abs(a[tag] - b[tag]) for a, b in zip(*both, strict=True) for tag in a])


def weight_gap(ours, theirs):
    return max(abs(ours.get(key, 0) - theirs.get(key, 0)) for key in {*ours, *theirs})


def final_loss(crf):
    return crf.training_log_.last_iteration["loss"]


@pytest.fixture(scope="module")
def crf(data):
    return CRF(c1=0.05, c2=0.1, max_iterations=40).fit(*data[:2])


def test_the_constructor_begins_as_sklearn_crfsuites_does():
    ours, theirs = (
        [(p.name, p.default) for p in inspect.signature(kind).parameters.values()]
        for kind in (CRF, sklearn_crfsuite.CRF)
    )
    assert ours[: len(theirs)] == theirs


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"c1": 0.2, "c2": 0.1},
        dict.fromkeys(["all_possible_states", "all_possible_transitions"], True)
        | {"linesearch": "Backtracking"},
        {"min_freq": 2.05, "c2": 0.3, "linesearch": "StrongBacktracking"},
    ],
    ids=str,
)
def test_lbfgs_reaches_crfsuites_optimum(isa, data, parameters):
    ours, theirs = (
        kind(**parameters, delta=1e-7).fit(*data[:2]) for kind in (CRF, sklearn_crfsuite.CRF)
    )
    assert ours.classes_ == theirs.classes_
    assert final_loss(ours) == pytest.approx(final_loss(theirs), rel=1e-4)
    assert marginal_gaps(ours, theirs, data[2]).max() < 0.01
    assert weight_gap(ours.state_features_, theirs.state_features_) < 0.03
    assert weight_gap(ours.transition_features_, theirs.transition_features_) < 0.03


def test_sgd_nears_the_same_optimum(isa, data):
    exact, found = (CRF(name).fit(*data[:2]) for name in ("lbfgs", "l2sgd"))
    assert final_loss(exact) < final_loss(found) < 1.02 * final_loss(exact)
    assert marginal_gaps(exact, found, data[2]).mean() < 0.01


@pytest.mark.parametrize(
    "parameters",
    [
        {"algorithm": "ap"},
        {"algorithm": "pa"},
        {"algorithm": "pa", "pa_type": 0, "averaging": False},
        {"algorithm": "pa", "pa_type": 1, "c": 0.01},
        {"algorithm": "pa", "pa_type": 2, "c": 0.1, "error_sensitive": False},
        {"algorithm": "arow", "variance": 2, "gamma": 0.5},
    ],
    ids=str,
)
def test_the_mistake_driven_rules_make_crfsuites_updates(isa, data, parameters):
    # With one sequence there is no order to shuffle, so the weights must agree.
    X, y = ([list(itertools.chain(*part[:3]))] for part in data[:2])
    ours, theirs = (
        kind(**parameters, max_iterations=2).fit(X, y).state_features_
        for kind in (CRF, sklearn_crfsuite.CRF)
    )
    assert theirs and weight_gap(ours, theirs) < 1e-4
    assert CRF(**parameters, max_iterations=10).fit(*data[:2]).score(*data[2:]) > 0.85


def test_features_of_every_form_get_crfsuites_names(isa):
    item = {"a": "b", "n": {"x": 2.0, "y": {"z": "w"}}, "l": ["p", "q"], "s": {"u"}, "t": True}
    item |= {b"k": b"v", "é:\t\n= ": 3}
    X, y = [[item, ["k:2", "other"]]], [["A", "B"]]
    expected = set().union(*pycrfsuite.ItemSequence(X[0]).items())
    assert set(CRF().fit(X, y).attributes_) == expected
    assert set(CRF().fit([pycrfsuite.ItemSequence(X[0])], y).attributes_) == expected
    odd = pickle.loads(pickle.dumps(CRF().fit([[["a\0b"], ["a\0c", "\ud800"]]], y)))
    assert odd.predict([[["a\0b"]], [["\ud800"]]]).tolist() == [["A"], ["B"]]


def test_negative_values_and_vectors_count():
    points = np.random.default_rng(0).normal(size=(200, 3)) - 1
    y = [["A" if point[1] > point[2] else "B"] for point in points]
    for X in (
        [[{"v": point}] for point in points],
        [[{"x": p[1], "y": np.float32(p[2])}] for p in points],
        points[:, None],
    ):
        assert CRF(c2=0.01).fit(X, y).score(X, y) > 0.95


def test_pair_features_learn_what_plain_ones_cannot(isa):
    random, X, y = np.random.default_rng(0), [], []
    for first, *flips in random.integers(2, size=(60, 6)).tolist():
        X.append([{"first": str(first)}, *({"move": "flip" if flip else "stay"} for flip in flips)])
        y.append([str(tag) for tag in np.cumsum([first, *flips]) % 2])
    paired = CRF(c2=0.01, pair_features=["move"]).fit(X, y)
    assert paired.score(X, y) == 1 and CRF(c2=0.01).fit(X, y).score(X, y) < 0.8
    assert paired.pair_features_["move:flip", "0", "1"] > 0


def test_any_number_of_threads_gives_the_same_weights(data):
    X, y = data[0] * 6, data[1] * 6
    one, three = (CRF(c1=0.1, max_iterations=8, n_jobs=jobs).fit(X, y) for jobs in (1, 3))
    assert one.state_features_ == three.state_features_


@pytest.mark.parametrize("algorithm", ["lbfgs", "l2sgd", "ap"])
def test_constrain_makes_every_sequence_legal(algorithm):
    X, y = [[["a"], ["b"]], [["c"]]], [["B-X", "I-X"], ["O"]]
    free, bound = (
        CRF(algorithm, max_iterations=5, constrain=c).fit(X * 5, y * 5) for c in (False, True)
    )
    tagset, awkward = TagSet.from_names(free.classes_), [{"c": 9}, {"b": 9}]
    assert not tagset.is_legal(free.predict_single(awkward))
    assert tagset.is_legal(bound.predict_single(awkward))
    assert tagset.is_legal(free.set_params(constrain=True).predict_single(awkward))


def test_nbest_and_span_confidence_match_enumeration(crf, data):
    X = [data[2][0][:3], [], data[2][1][-3:]]
    tagset = TagSet.from_names(crf.classes_)
    for paths, spans, tags in zip(
        crf.predict_nbest(X, 400), crf.predict_spans(X), crf.predict(X), strict=True
    ):
        assert len(paths) == (7**3 if tags else 0)
        assert [span[:3] for span in spans] == tagset.spans(tags)
        for span in spans:
            expected = sum(r.probability for r in paths if span[:3] in tagset.spans(r.tags))
            assert span.confidence == pytest.approx(expected, abs=1e-5)
    assert any(crf.predict_spans(X))
    assert list(crf.predict_nbest(X, 1)[0][0].tags) == crf.predict_single(X[0])


def test_a_warm_start_begins_with_the_weights_and_takes_new_tags(data):
    crf = CRF(max_iterations=60, warm_start=True).fit(*data[:2])
    cold = crf.training_log_
    assert crf.fit(*data[:2]).training_log_.iterations[0]["loss"] <= cold.last_iteration["loss"]
    crf.fit([*data[0], *[[["new"]]] * 5], [*data[1], *[["B-NEW"]] * 5])
    assert crf.predict_single([["new"]]) == ["B-NEW"]


def test_an_interrupt_stops_the_fit_and_keeps_its_last_iteration(data, monkeypatch):
    expected, iterations = CRF(max_iterations=3).fit(*data[:2]), fitting.Fitting.iterations

    def interrupted(*arguments):
        yield from itertools.islice(iterations(*arguments), 3)
        raise KeyboardInterrupt

    monkeypatch.setattr(fitting.Fitting, "iterations", interrupted)
    crf = CRF()
    with pytest.raises(KeyboardInterrupt):
        crf.fit(*data[:2])
    assert crf.state_features_ == expected.state_features_


def test_it_works_with_scikit_learn(crf, data):
    assert clone(crf).get_params() == crf.get_params() and clone(crf).classes_ is None
    copy = pickle.loads(pickle.dumps(crf))
    assert copy.predict(data[2]).tolist() == crf.predict(data[2]).tolist()
    search = GridSearchCV(
        CRF(max_iterations=15), {"c2": np.array([0.1, 1000])}, scoring=scorers.flat_accuracy, cv=2
    )
    assert search.fit(*data[:2]).best_params_ == {"c2": 0.1}
    with pytest.raises(NotFittedError):
        CRF().predict(data[2])


def test_a_dev_set_is_scored_each_iteration(data):
    crf = CRF(max_iterations=3).fit(*data)
    accuracy = crf.score(*data[2:])
    assert crf.training_log_.last_iteration["item_accuracy_float"] == accuracy
    with pytest.raises(ChaintagError, match="in the dev set"):
        crf.fit(*data[:3], data[3][1:])
    assert crf.score(*data[2:]) == accuracy


def test_a_saved_model_loads_and_replaces_nothing_unasked(crf, data, tmp_path, model):
    crf.save(tmp_path / "crf")
    for loaded in CRF.load(tmp_path / "crf"), CRF(model_filename=tmp_path / "crf"):
        assert loaded.predict_marginals(data[2]).tolist() == crf.predict_marginals(data[2]).tolist()
    assert CRF.load(tmp_path / "crf").c1 == 0.05
    calls = {
        "overwrite=True": lambda: crf.save(tmp_path / "crf"),
        "is not a saved": lambda: crf.save(model, overwrite=True),
        "CRF.load": lambda: chaintag.load(tmp_path / "crf"),
        "chaintag.load": lambda: CRF.load(model),
    }
    for message, call in calls.items():
        with pytest.raises(ChaintagError, match=message):
            call()


def test_a_model_file_of_crfsuites_is_read(data, tmp_path):
    theirs = sklearn_crfsuite.CRF(max_iterations=20, model_filename=str(tmp_path / "m"))
    theirs.fit(*data[:2])
    shutil.copy(tmp_path / "m", tmp_path / "old")
    CRF(max_iterations=2, model_filename=tmp_path / "old", pair_features={"bias"}).fit(*data[:2])
    assert CRF.load(tmp_path / "old").pair_features == ["bias"]
    ours = CRF(model_filename=tmp_path / "m")
    assert marginal_gaps(ours, theirs, data[2]).max() < 1e-5


def test_a_model_is_saved_as_a_file_that_crfsuite_opens(crf, data, tmp_path):
    crf.save_crfsuite(path := tmp_path / "m")
    theirs = sklearn_crfsuite.CRF(model_filename=str(path))
    assert list(theirs.predict(data[2])) == list(crf.predict(data[2]))
    assert marginal_gaps(crf, theirs, data[2]).max() < 1e-5
    assert CRF.load(path).state_features_ == crf.state_features_
    with pytest.raises(ChaintagError, match="overwrite=True"):
        crf.save_crfsuite(path)


@pytest.mark.parametrize(
    ("parameters", "name", "message"),
    [
        ({"constrain": True}, "b", "constrain=True"),
        ({"pair_features": "b"}, "b", "pair_features"),
        ({}, "b\0c", "NUL"),
    ],
)
def test_what_a_file_of_crfsuites_cannot_hold_is_refused(tmp_path, parameters, name, message):
    crf = CRF(**parameters).fit([[["a"], [name]]], [["B-X", "O"]])
    with pytest.raises(ChaintagError, match=message):
        crf.save_crfsuite(tmp_path / "m")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("parameters", [{}, {"constrain": True}, {"pair_features": "title"}])
def test_one_sequence_gets_the_answer_that_it_gets_in_a_batch(isa, data, parameters):
    crf, X = CRF(max_iterations=5, **parameters).fit(*data[:2]), [*data[2][:20], [], [{}]]
    assert list(map(crf.predict_single, X)) == list(crf.predict(X))
    for xseq, expected in zip(X, crf.predict_marginals(X), strict=True):
        assert crf.predict_marginals_single(xseq) == [pytest.approx(x, abs=1e-6) for x in expected]


def test_tokens_with_no_legal_path_are_refused():
    crf = CRF(constrain=True).fit([[["a"], ["b"]]], [["B-X", "E-X"]])
    for call in lambda: crf.predict([[["a"]]]), lambda: crf.predict_single([["a"]]):
        with pytest.raises(ChaintagError, match="forbid every sequence"):
            call()


def test_weights_are_explained_and_tags_flattened(crf):
    best = max(w for (_, tag), w in crf.state_features_.items() if tag == "O")
    assert explain_weights(crf).features["O"][0][1] == best
    assert utils.flatten(np.array([["A", "B"], [], ["C"]], object)) == ["A", "B", "C"]


@pytest.mark.parametrize(
    ("parameters", "X", "y", "message"),
    [
        ({}, [], [], "no tokens"),
        ({}, [[]], [[]], "no tokens"),
        ({}, None, [["A"]], "list of sequences"),
        ({}, [[["a"], ["b"]]], [["A"]], "sequence 0: 2 tokens but 1 tags"),
        ({}, [[["a"]]], [["A"], ["B"]], "1 sequences, but y has 2"),
        ({}, [[["a"]]], [[1]], "list of strings"),
        ({}, [[["a"], ["b"]]], ["AB"], "list of strings"),
        ({}, [[{"t": 1.7e9 + i} for i in range(9)]], [[*"AABAAABAA"]], "Scale numeric"),
        ({}, [{"a": 1}], [["A"]], "features of each token"),
        ({}, [[["a"], "word"]], [["A", "B"]], "sequence 0, token 1: expected a dict"),
        ({}, [[{"f": None}]], [["A"]], "feature 'f'.*found None"),
        ({}, [[{"f": float("nan")}]], [["A"]], "finite"),
        ({}, [[{"f": [0.5]}]], [["A"]], "NumPy array"),
        ({}, [[{3: 1}]], [["A"]], "name must be a string"),
        ({"algorithm": "adam"}, [[["a"]]], [["A"]], "lbfgs, l2sgd"),
        ({"algorithm": "ap", "c2": 1}, [[["a"]]], [["A"]], "c2 is a parameter of lbfgs and l2sgd"),
        ({"c1": -1}, [[["a"]]], [["A"]], "c1 must be"),
        ({"pair_features": ["b"]}, [[["a"]]], [["A"]], "no token has"),
        ({"constrain": True}, [[["a"]]], [["A"]], "needs span tags"),
    ],
)
def test_bad_input_is_refused_with_its_place(isa, parameters, X, y, message):
    with pytest.raises(ChaintagError, match=message):
        CRF(**parameters).fit(X, y)


@pytest.mark.parametrize(
    ("tags", "features", "parameters"),
    [(1000, 20, {}), (1000, 10, {"algorithm": "ap"}), (150, 1, {"pair_features": ["f"]})],
)
def test_a_fit_that_cannot_fit_in_memory_is_refused(monkeypatch, tags, features, parameters):
    monkeypatch.setattr(limits, "memory_limit", lambda: 3 * 10**8)
    X = [[{"f": [f"{n} {i}" for i in range(features)]}] for n in range(1000)]
    with pytest.raises(ChaintagError, match=rf"by {tags:,} tags .* needs about [\d.]+ GB"):
        CRF(max_iterations=1, **parameters).fit(X, [[str(n % tags)] for n in range(1000)])


def test_nbest_paths_that_cannot_fit_in_memory_are_refused(crf, monkeypatch):
    monkeypatch.setattr(limits, "memory_limit", lambda: 3 * 10**8)
    with pytest.raises(ChaintagError, match=r"1,000 paths for 8,000 tokens .* about 0\.4 GB"):
        crf.predict_nbest([[["bias"]] * 8000], 1000)


def test_the_metrics_are_sklearn_crfsuites(crf, data):
    pair = data[3], crf.predict(data[2])
    labels = {"labels": crf.classes_[:3], "average": "weighted"}
    calls = {"flat_accuracy_score": {}, "sequence_accuracy_score": {}}
    calls["flat_classification_report"] = {"digits": 3, "zero_division": 0}
    calls |= {f"flat_{name}_score": labels for name in ("precision", "recall", "f1")}
    for name, options in (calls | {"flat_fbeta_score": labels | {"beta": 2}}).items():
        ours, theirs = getattr(metrics, name), getattr(their_metrics, name)
        assert ours(*pair, **options) == theirs(*pair, **options)
    assert metrics.sequence_accuracy_score([["A", "B"]] * 2, [["A", "B"], ["A", "A"]]) == 0.5


def test_it_imports_no_pytorch():
    code = "import sys, chaintag.sklearn; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_warm_start_keeps_the_scheme_and_takes_nothing_from_another_fits_file(tmp_path):
    X, y = [[["a"], ["b"], ["c"]], [["a"], ["d"]]], [["I-P", "I-P", "O"], ["I-P", "B-P"]]
    crf = CRF(c2=0.01, constrain=True, warm_start=True, model_filename=tmp_path / "m").fit(X, y)
    assert crf.fit(X[:1], y[:1]).predict_single(X[0]) == y[0]
    assert clone(crf).fit([[["z"]]], [["O"]]).classes_ == ["O"]


def test_arrays_of_any_rank_and_any_bytes_are_features(isa):
    item = {"zero": np.array(1.5), "two": np.ones((2, 1)), "raw": b"\xff"}
    found = CRF().fit([[item, {}]], [["A", "B"]]).attributes_
    assert found == ["zero", "two:0", "two:1", "raw:\udcff"]


def test_tagger_and_size_are_those_of_the_crfsuite_file(crf, data, tmp_path):
    crf.save_crfsuite(tmp_path / "m")
    assert crf.size_ == (tmp_path / "m").stat().st_size
    crf.tagger_.set(xseq := data[2][0])
    assert crf.tagger_.tag() == crf.predict_single(xseq)
    wanted = crf.predict_marginals_single(xseq)[0]["O"]
    assert crf.tagger_.marginal("O", 0) == pytest.approx(wanted, abs=1e-5)
    assert pickle.loads(pickle.dumps(crf)).tagger_.labels() == crf.classes_
    assert CRF().tagger_ is None


def test_the_tagger_follows_a_new_fit_and_the_constraints():
    X = [[["a"], ["b"]]]
    crf = CRF().fit(X, [["B-X", "I-X"]])
    assert crf.tagger_.tag([["b"]]) == ["I-X"]
    assert crf.set_params(constrain=True).tagger_.tag([["b"]]) == ["B-X"]
    assert crf.fit(X, [["B-Y", "O"]]).tagger_.labels() == ["B-Y", "O"]
    paired = CRF(pair_features=["b"]).fit(X, [["A", "B"]])
    assert paired.size_ > 0
    with pytest.raises(AttributeError, match="pair_features"):
        paired.tagger_.labels()
