import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pycrfsuite
import pytest

from chaintag import ChaintagError, crfsuite
from chaintag.data.tagset import TagSet
from tests.feature_dicts import assert_tag_alike, opened, train_with_crfsuite


@pytest.fixture
def ours(their_file):
    return opened(crfsuite, their_file)


@pytest.fixture
def theirs(their_file):
    return opened(pycrfsuite, their_file)


def every_path(theirs, xseq, is_allowed=lambda path: True):
    """Each allowed path's probability among those, by python-crfsuite."""
    theirs.set(xseq)
    paths = filter(is_allowed, itertools.product(theirs.labels(), repeat=len(xseq)))
    found = {path: theirs.probability(list(path)) for path in paths}
    total = sum(found.values())
    return {path: probability / total for path, probability in found.items()}


def assert_has_distribution(tagger, paths):
    assert tuple(tagger.tag()) == max(paths, key=paths.get)
    found = tagger.nbest(n=1000)
    assert {path.tags: path.probability for path in found} == pytest.approx(paths)
    assert all(a.probability >= b.probability for a, b in itertools.pairwise(found))
    for path in itertools.product(tagger.labels(), repeat=3):
        assert tagger.probability(path) == pytest.approx(paths.get(path, 0))
    for label, t in itertools.product(tagger.labels(), range(3)):
        expected = sum(p for path, p in paths.items() if path[t] == label)
        assert tagger.marginal(label, t) == pytest.approx(expected)


def test_it_has_every_public_name_of_python_crfsuite():
    for name in "Tagger", "Trainer", "BaseTrainer", "ItemSequence":
        wanted = {x for x in dir(getattr(pycrfsuite, name)) if not x.startswith("_")}
        instance = getattr(crfsuite, name)(*[[]] * (name == "ItemSequence"))
        assert wanted - set(dir(instance)) <= {"on_prepare_error"}


def test_it_needs_only_the_base_install():
    heavy = {"pycrfsuite", "scipy", "sklearn", "torch"}
    code = f"import sys, chaintag.crfsuite; sys.exit(bool({heavy} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_it_tags_as_python_crfsuite_does(isa, ours, theirs, data):
    long = list(itertools.chain(*data[2][:8]))
    assert_tag_alike(ours, theirs, [*data[2], long, [], [{}], [["unknown"], {"bias": -2.5}]])


def test_awkward_names_are_read_as_crfsuite_reads_them(isa, tmp_path):
    names = ["a\nb", " c --> d: 1.0 ", "", "é😀", b"\xff\xfe", "cut\0off", "}"]
    X, y = [[[name]] for name in names], [[f"label {i}\n"] for i in range(len(names))]
    path = train_with_crfsuite(tmp_path / "m", X, y)
    ours = opened(crfsuite, path)
    assert_tag_alike(ours, opened(pycrfsuite, path), [*X, [["cut"]], [{"cut\0": "x"}]])
    assert list(map(ours.tag, X)) == y
    assert ours.info().state_features["a\nb", "label 0\n"] > 0


def test_an_item_sequence_is_python_crfsuites(isa, ours):
    xseq = [{"word": "in", "n": {"x": 2, "l": ["p"]}, "title": False, b"k": b"v"}, ["bias"] * 2]
    items, expected = crfsuite.ItemSequence(iter(xseq)), pycrfsuite.ItemSequence(xseq)
    assert (items.items(), len(items), repr(items)) == (expected.items(), 2, repr(expected))
    for same in items, crfsuite.ItemSequence(items), tuple(xseq):
        assert ours.nbest(same, n=2) == ours.nbest(xseq, n=2)
    assert ours.tag(expected) == ours.tag(expected.items())


def test_info_and_dump_are_python_crfsuites(ours, theirs, tmp_path, capsys):
    for name, expected in vars(theirs.info()).items():
        assert getattr(ours.info(), name) == pytest.approx(expected, abs=1e-6)
    ours.dump(tmp_path / "ours")
    theirs.dump(str(tmp_path / "theirs"))
    ours.dump()
    text = (tmp_path / "theirs").read_text(encoding="utf-8")
    assert (tmp_path / "ours").read_text(encoding="utf-8") == text == capsys.readouterr().out


def test_a_model_opens_from_memory_and_closes(their_file, theirs, data):
    with crfsuite.Tagger().open_inmemory(their_file.read_bytes()) as tagger:
        assert tagger.tag() == []
        with pytest.raises(ValueError, match="not a model file"):
            tagger.open_inmemory(b"text")
        with pytest.raises(FileNotFoundError):  # which usaddress catches
            tagger.open(their_file.with_name("absent"))
        assert_tag_alike(tagger, theirs, data[2][:1])
    for call in tagger.tag, tagger.labels, tagger.info, lambda: tagger.marginal("O", 0):
        with pytest.raises(RuntimeError, match="call open first"):
            call()


def test_threads_that_share_a_tagger_get_their_own_labels(ours, data):
    X = [list(itertools.chain(*data[2][i:] * 20)) for i in range(8)]  # long, to release the GIL
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ours.tag, X)) == list(map(ours.tag, X))


def test_nbest_paths_match_enumeration(isa, ours, theirs, data):
    ours.set(xseq := data[2][0][:3])
    assert_has_distribution(ours, every_path(theirs, xseq))
    assert ours.nbest([], n=3) == ours.spans([]) == []


def test_constraints_give_the_distribution_of_the_allowed_paths(isa, ours, theirs, data):
    xseq, tagset = data[2][0][:3], TagSet.from_names(ours.labels())
    choices = ["O", "I-PER", "B-LOC"]

    def is_allowed(path):
        pairs = set(itertools.pairwise([None, *path, None]))
        return tagset.is_legal(path) and path[1] in choices and not pairs & set(forbid)

    ours.set(xseq, allowed={-2: choices})
    ours.marginal("O", 0)
    ours.constrain("BIO", forbid=(forbid := [("O", "O"), (None, "B-ORG"), ("B-LOC", None)]))
    assert_has_distribution(ours, every_path(theirs, xseq, is_allowed))
    assert ours.tag(xseq, allowed={1: "I-PER"})[:2] == ["B-PER", "I-PER"]
    ours.constrain()
    assert_tag_alike(ours, theirs, [xseq])


def test_constraints_that_leave_no_path_are_an_error(ours):
    ours.constrain("BIO")
    ours.set([["bias"]] * 2, allowed={0: "I-PER"})
    for call in ours.tag, ours.spans, lambda: ours.nbest(n=2), lambda: ours.marginal("O", 1):
        with pytest.raises(ChaintagError, match="forbid every sequence"):
            call()
    assert ours.probability(["I-PER", "O"]) == 0


def runs(path):
    groups = [(label, len(list(run))) for label, run in itertools.groupby(path)]
    ends = np.cumsum([length for _, length in groups]).tolist()
    return [(end - n, end, x) for (x, n), end in zip(groups, ends, strict=True) if x != "O"]


@pytest.mark.parametrize("labels", [("B-X", "I-X", "O", "B-Y"), ("Street", "Street", "O", "Town")])
def test_span_confidences_match_enumeration(tmp_path, labels):
    xseq = [[name] for name in "abcd"]
    path = train_with_crfsuite(tmp_path / "m", [xseq], [labels])
    spans_in = TagSet.from_names(labels).spans if "B-X" in labels else runs
    paths = every_path(opened(pycrfsuite, path), xseq)
    found = opened(crfsuite, path).spans(xseq)
    assert [span[:3] for span in found] == spans_in(labels)
    for span in found:
        expected = sum(p for tags, p in paths.items() if span[:3] in spans_in(tags))
        assert span.confidence == pytest.approx(expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.tag("text"), "features of each token"),
        (lambda t: t.tag(["Ada", "wrote"]), "token 0: expected a dict"),
        (lambda t: t.tag([{}, {"f": None}]), "token 1, feature 'f'"),
        (lambda t: t.marginal("NOUN", 0), "no label 'NOUN'. It has .*B-PER"),
        (lambda t: t.marginal("O", 2), "no position 2 in 2 tokens"),
        (lambda t: t.marginal("O", -1), "no position -1"),
        (lambda t: t.probability(["O"]), "2 tokens but 1 labels"),
        (lambda t: t.probability(["O", 1]), "must be a string"),
        (lambda t: t.nbest(n=0), "n must be from 1"),
        (lambda t: t.tag(allowed={2: "O"}), "position 2, in 2 tokens"),
        (lambda t: t.tag(allowed={0: None}), "must be a string"),
        (lambda t: t.tag(allowed=["O", "O"]), "dict by position"),
        (lambda t: t.constrain("IOE"), "not those of IOE. Try BIO"),
        (lambda t: t.constrain("BIOES"), "not those of BIOES. Try BIO"),
        (lambda t: t.constrain("bio!"), "unknown scheme"),
        (lambda t: t.constrain(forbid=("O", "O")), "pairs of labels"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(ours, call, message):
    before = ours.nbest([["bias"], ["title"]], n=50)
    with pytest.raises(ChaintagError, match=message):
        call(ours)
    assert ours.nbest(n=50) == before


def test_a_position_may_be_a_narrow_numpy_integer(ours):
    ours.set([["bias"]] * 99 + [["title"]])
    assert ours.marginal("O", np.uint8(99)) == ours.marginal("O", 99)


@pytest.mark.parametrize("allowed", [None, {0: "O"}])
def test_none_is_no_sequence_to_set(ours, allowed):
    ours.set([["word:Lisbon"]])
    with pytest.raises(ChaintagError, match="set needs a sequence"):
        ours.set(None, allowed=allowed)


def test_counts_and_positions_may_be_numpy_integers(ours):
    xseq, two = [["word:Lisbon"]] * 200, np.int8(2)
    assert ours.nbest(xseq, n=two, allowed={two: "O"}) == ours.nbest(xseq, n=2, allowed={2: "O"})
