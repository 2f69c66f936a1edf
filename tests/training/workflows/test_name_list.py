import json
import random

import pytest

import chaintag
from chaintag.cli.main import main
from chaintag.data.sentence import Sentence
from chaintag.training.workflows import name_list
from chaintag.training.workflows.name_list import boundaries, targets
from chaintag.training.workflows.name_list.text import Parsed, Text
from tests.paths import STORED

STEMS = [a + b for a in ("ba", "do", "fe", "ki", "lu", "mo", "pa", "ti") for b in "lnrst"]
DRUGS = [stem + "omycin" for stem in STEMS]
THINGS = [stem + ending for stem in STEMS for ending in ("ster", "ling", "ment", "ard")]
LISTED, UNLISTED = DRUGS[::3], [drug for drug in DRUGS if drug not in DRUGS[::3]]
FRAMES = (
    "she took {drug} daily for the {thing} .",
    "the {thing} was treated with {drug} .",
    "a dose of {drug} helped , said the {thing} .",
    "nobody saw the {thing} there .",
)
SMALL = {"hidden_size": 24, "character_filters": 12, "word_size": 12, "batch_tokens": 150}
QUICK = {"settings": SMALL | {"learning_rate": 0.015}, "epochs": 6, "threads": 1}
OPTIONS = ["--epochs", "1", "--threads", "1", "--set", "hidden_size=8"]


def lines():
    choose = random.Random(0).choice
    return [choose(FRAMES).format(drug=choose(DRUGS), thing=choose(THINGS)) for _ in range(400)]


@pytest.fixture(autouse=True)
def notes_and_list(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("\n".join(lines()))
    (tmp_path / "drug.txt").write_text("\n".join(LISTED))


@pytest.fixture
def data(monkeypatch):
    """Runs `train --patterns` as far as its plan, and gives that."""

    def stop(plan):
        raise StopIteration(plan)

    def planned(corpora, **options):
        with pytest.raises((StopIteration, RuntimeError)) as stopped:
            chaintag.train(corpora, **{"patterns": "drug.txt", "settings": SMALL} | options)
        return (stopped.value.__cause__ or stopped.value).value

    monkeypatch.setattr(name_list, "carry_out", stop)
    return planned


def text_of(*sentences, names=()):
    """Sentences written as word/PART, in which these words match."""
    parsed = []
    for sentence in sentences:
        words, parts = zip(*(token.rsplit("/", 1) for token in sentence.split()), strict=True)
        matches = [(at, at + 1, "X") for at, word in enumerate(words) if word in names]
        parsed.append(Parsed(words, matches, parts))
    return Text(parsed)


def spelt(text, names):
    return [(" ".join(text.words[a:b]), " ".join(text.words[b:c])) for a, b, c, _ in names]


def test_a_list_teaches_the_names_that_it_lacks_and_no_score_is_claimed(capsys):
    tagger = chaintag.train(lines(), patterns="drug.txt", **QUICK)
    for drug in *UNLISTED, "zuvomycin":
        found = tagger.tag(f"the balster was treated with {drug} .").entities
        assert [(entity.text, entity.type) for entity in found] == [(drug, "DRUG")]
    said = capsys.readouterr().err
    assert "F1" not in said
    assert tagger.info["dev_score"] is None
    shown = said.split("beyond the list")[1]
    assert all(drug in shown for drug in UNLISTED)
    assert not any(drug in shown for drug in LISTED)
    assert "chaintag select" in shown


def test_a_name_with_the_type_o_is_kept_out(data, tmp_path):
    rows = [f"{drug},DRUG" for drug in LISTED] + [f"{UNLISTED[0]},O"]
    (tmp_path / "names.csv").write_text("\n".join(["name,type", *rows]))
    train = data("notes.txt", patterns="names.csv").train
    tags = {pair for s in train for pair in zip(s.tokens, s.tags, strict=True)}
    assert {tag for word, tag in tags if word == UNLISTED[0]} == {"O"}
    assert {tag for word, tag in tags if word == UNLISTED[1]} == {"B-DRUG"}


def test_a_word_that_is_listed_with_a_capital_is_no_name_in_lower_case(data, tmp_path):
    (tmp_path / "drug.txt").write_text("\n".join([*LISTED, "Balster"]))
    train = data(["notes.txt", "she took Balster daily"]).train
    tags = {pair for s in train for pair in zip(s.tokens, s.tags, strict=True)}
    assert {x for x in tags if x[0].lower() == "balster"} == {
        ("Balster", "B-DRUG"),
        ("balster", "O"),
    }


def test_a_match_that_ends_a_proper_name_marks_all_of_it(data, tmp_path):
    (tmp_path / "per.txt").write_text("Smith")
    with pytest.warns(chaintag.ChaintagWarning, match="only 1 of the names"):
        train = data(["notes.txt", "we met Ada Smith there"], patterns="per.txt").train
    assert train[-1].tags == ("O", "O", "B-PER", "I-PER", "O")


def test_english_text_starts_from_en_unless_a_start_is_chosen(data, monkeypatch):
    monkeypatch.setattr(name_list, "is_installed", lambda name: True)
    monkeypatch.setattr(name_list, "ENGLISH", STORED)
    plan = data("notes.txt", settings={"dropout": 0.1})
    assert plan.source_model.name == str(STORED)
    assert plan.layers[0].tagset.types == ("DRUG",)
    assert plan.settings.recurrent.dropout == 0.1
    assert data("notes.txt", settings={"hidden_size": 8}).source_model is None


def test_labels_beside_the_text_overrule_the_guesses_and_name_the_type(data, tmp_path):
    text = next(line for line in lines() if line.startswith(f"she took {UNLISTED[0]}"))
    other = f"she took {UNLISTED[1]} ."
    records = [{"text": text, "label": []}, {"text": other, "label": [[9, len(other) - 2, "Drug"]]}]
    (tmp_path / "fixed.jsonl").write_text("\n".join(map(json.dumps, records)))
    plan = data(["notes.txt", "fixed.jsonl"])
    assert plan.layers[0].tagset.types == ("Drug",)
    assert not plan.dev
    with_it = [s for s in plan.train if UNLISTED[0] in s.tokens]
    assert {s.tags[s.tokens.index(UNLISTED[0])] for s in with_it} == {"O"}
    assert {s.file for s in with_it if s.tokens == tuple(text.split())} == {"fixed.jsonl"}


def test_text_in_every_form_gives_the_same_targets(data, tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "a.html").write_text("".join(f"<p>{line}</p>" for line in lines()))
    (tmp_path / "a.jsonl").write_text("\n".join(json.dumps({"text": x}) for x in lines()))
    (tmp_path / "a.conll").write_text("\n\n".join("\n".join(x.split()) for x in lines()))
    tokens = [line.split() for line in lines()]
    forms = [lines(), [lines()], tokens, [Sentence(tuple(x)) for x in tokens], iter(lines())]
    wanted = [(s.tokens, s.tags) for s in data("notes.txt").train]
    for form in *forms, "a.jsonl", tmp_path / "a.conll", "folder":
        assert [(s.tokens, s.tags) for s in data(form).train] == wanted


def test_a_word_that_looks_like_a_tag_does_not_make_a_text_labelled(data, tmp_path):
    (tmp_path / "note.txt").write_text("She was given L-dopa at night.")
    plan = data(["notes.txt", "note.txt"])
    assert plan.layers[0].tagset.types == ("DRUG",)
    assert ("She", "was", "given") in {sentence.tokens[:3] for sentence in plan.train}


def test_a_missing_value_among_texts_is_no_text(data):
    assert len(data([None, *lines(), float("nan")]).train) == len(lines())


def test_a_short_text_among_others_is_not_taken_for_a_file(data, tmp_path):
    (tmp_path / "archive").mkdir()
    (tmp_path / "archive" / "old.txt").write_text("nobody asked for this .")
    (tmp_path / "more.txt").write_text("this was asked for .")
    short = ["archive", ".", "2.5", "example.org", "-"]
    texts = {"".join(s.tokens) for s in data([*lines(), *short, "more.txt"]).train}
    assert texts - {line.replace(" ", "") for line in lines()} == {*short, "thiswasaskedfor."}
    with pytest.raises(chaintag.ChaintagError, match=r"mistyped\.jsonl"):
        data([*lines(), "mistyped.jsonl"])


@pytest.mark.parametrize("options", [[], ["--replace-types"]])
def test_a_source_model_keeps_its_types_unless_they_are_replaced(options):
    command = ["train", "notes.txt", "--patterns", "drug.txt", "--from", str(STORED), "--out", "m"]
    assert main([*command, *OPTIONS[:4], *options]) == 0
    old = set() if options else set(chaintag.load(STORED).tags)
    assert set(chaintag.load("m").tags) == old | {"O", "B-DRUG", "I-DRUG"}


@pytest.mark.filterwarnings("ignore:the text has only")
@pytest.mark.parametrize(
    ("names", "files", "message"),
    [
        ("aspirin", ["notes.txt"], "no DRUG of this file is in the text"),
        ("Bank", ["club.txt"], "match only inside longer names"),
        (None, ["good.conll"], "--patterns is for unlabelled text"),
        (None, ["notes.txt", "bad.conll"], "bad.conll:31"),
        (None, ["note.txt"], "note.txt"),
        (None, ["notes.txt", "my folder"], "my folder"),
    ],
)
def test_what_cannot_be_learnt_from_is_refused(names, files, message, tmp_path, capsys):
    (tmp_path / "good.conll").write_text(good := "took O\nit B-DRUG\n\n" * 10)
    (tmp_path / "bad.conll").write_text(good + "took\nit B-DRUG\n")
    (tmp_path / "club.txt").write_text("we saw the Bank Holiday Club there today.")
    if names:
        (tmp_path / "drug.txt").write_text(names)
    assert main(["train", *files, "--patterns", "drug.txt", "--out", "m", *OPTIONS]) == 1
    assert message in capsys.readouterr().err


def test_a_short_head_grows_into_a_long_name_but_not_over_what_describes_it():
    text = text_of(
        "severe/ADJ familial/ADJ breast/NOUN cancer/NOUN is/AUX severe/ADJ",
        "in/ADP Crohn/PROPN 's/PART disease/NOUN",
        "in/ADP Tay/PROPN -/PUNCT Sachs/PROPN disease/NOUN",
        "study/NOUN cancer/NOUN" + " the/DET study/NOUN" * 9,
        names=("cancer", "disease"),
    )
    assert spelt(text, boundaries.whole_names(text, text.matches)) == [
        ("", "familial breast cancer"),
        ("", "Crohn 's disease"),
        ("", "Tay - Sachs disease"),
        ("study", "cancer"),
    ]


def test_names_that_seldom_have_a_modifier_keep_to_their_own_words():
    text = text_of(
        *["took/VERB aspirin/NOUN ./PUNCT"] * 9,
        "oral/ADJ aspirin/NOUN therapy/NOUN",
        "with/ADP 5/NUM -/PUNCT fluorouracil/NOUN and/CCONJ vitamin/NOUN E/NOUN",
        names=("aspirin", "fluorouracil", "vitamin"),
    )
    assert spelt(text, boundaries.whole_names(text, text.matches))[-3:] == [
        ("", "aspirin"),
        ("", "5 - fluorouracil"),
        ("", "vitamin E"),
    ]


def test_an_abbreviation_has_the_type_of_what_it_stands_for():
    text = text_of(
        "heart/NOUN failure/NOUN (/PUNCT HF/NOUN )/PUNCT",
        "blood/NOUN pressure/NOUN (/PUNCT BP/NOUN )/PUNCT",
        "heart/NOUN failure/NOUN (/PUNCT USA/PROPN )/PUNCT",
        names=("failure",),
    )
    names = boundaries.whole_names(text, text.matches)
    assert boundaries.abbreviations(text, names) == {"HF": "X", "BP": "O"}


def test_a_doubtful_modifier_may_or_may_not_be_in_the_name():
    assert targets._choices(boundaries.WholeName(0, 1, 3, "X")) == ["O|B-X|I-X", "B-X|I-X", "I-X"]
