import json

from chaintag.cli.main import main

CORPUS = "Ada B-PER\nsaw O\n\nAda B-Per\nsaw O\n\nin O\nRome I-LOC\nAda B-PER\n"


def inspected(tmp_path, capsys, content, *arguments):
    (tmp_path / "corpus").write_text(content)
    assert main(["inspect", str(tmp_path / "corpus"), *arguments]) == 0
    return capsys.readouterr().out


def test_it_says_what_was_read_and_what_looks_wrong_by_line(tmp_path, capsys):
    result = json.loads(inspected(tmp_path, capsys, CORPUS, "--json"))
    assert [result[key] for key in ("format", "scheme", "sentences", "tokens")] == [
        "conll",
        "BIO",
        3,
        7,
    ]
    assert (result["columns"]["tags"], result["lengths"]["longest"]) == ("column 2", 3)
    assert (result["tags"]["O"], result["entities"]) == (3, {"LOC": 1, "PER": 2, "Per": 1})
    expected = [(4, "only in case"), (4, "labelled differently on line 1"), (8, "ill-formed")]
    for problem, (line, cause) in zip(result["problems"], expected, strict=True):
        assert problem["line"] == line and cause in problem["message"]


def test_types_are_mapped_before_they_are_counted(tmp_path, capsys):
    shown = inspected(tmp_path, capsys, CORPUS, "--json", "--map-types", "Per=PER,LOC=")
    assert json.loads(shown)["entities"] == {"PER": 3}


def test_control_characters_in_a_file_are_spelt_out(tmp_path, capsys):
    shown = inspected(tmp_path, capsys, "a B-X\nb\x1b[2J I-\x1b[2J\n")
    assert "I-\\u001b[2J" in shown and "\x1b" not in shown


def test_a_folder_is_described_as_a_model(tmp_path, capsys, monkeypatch):
    description = {"recipe": "fast", "tags": ["O", "B-X"], "bytes": 1234567, "dev_score": 0.91234}
    monkeypatch.setattr("chaintag.api.describe", {str(tmp_path): description}.get)
    assert main(["inspect", str(tmp_path)]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert shown == "recipe fast tags O B-X bytes 1,234,567 dev_score 0.9123"
