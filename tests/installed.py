"""Uses an installed package from outside the checkout: `python tests/installed.py [EXTRA]`.

Each function of `CHECKS` does what its extra is for, and needs no other extra. Without an argument,
it is the base install that is checked.
"""

import ast
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import chdir
from importlib.resources import files
from pathlib import Path
from runpy import run_path
from urllib.request import ProxyHandler, Request, build_opener

ROOT = Path(__file__).resolve().parent.parent
TRAIN, DEV = ROOT / "examples/train.conll", ROOT / "examples/dev.conll"
STORED = ROOT / "tests/release/format-1"
MODELS, ENCODER = STORED / "models", STORED / "inputs/encoder"
PROGRAM = Path(sysconfig.get_path("scripts")) / "chaintag"
TEXT = "Bayer opened an office in Lisbon."
BRIEFLY = ("--epochs", "1", "--threads", "1")


def chaintag(*arguments):
    command = [PROGRAM, *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def tag(model, text=TEXT):
    return json.loads(chaintag("tag", model, f"--text={text}"))


def entities(model):
    found = [entity["text"] for entity in tag(model)["entities"]]
    assert found
    return found


def assert_answers_as_stored(name):
    expected = json.loads((STORED / "answers.json").read_text())[name][0]
    found = tag(MODELS / name, expected["text"])
    assert found["tags"] == expected["tags"]
    pairs = zip(found["confidences"], expected["confidences"], strict=True)
    assert max(abs(a - b) for a, b in pairs) < 1e-3


def base():
    package = files("chaintag")
    assert not Path(str(package)).is_relative_to(ROOT)
    assert (package / "py.typed").is_file()
    stub = ast.parse((package / "kernels/_baseline.pyi").read_text())
    assert "Chain32" in [node.name for node in stub.body if isinstance(node, ast.ClassDef)]
    assert (package / "integrations/server/static/page.html").is_file()
    chaintag("train", TRAIN, "--recipe", "features", "--out", "model")
    assert tag("model")["tags"][5] == "B-LOC"
    chaintag("evaluate", "model", DEV, "--report", "report.html")
    assert "chaintag" in chaintag("completion", "bash")
    assert_answers_as_stored("crf")
    chaintag("train", DEV, "--out", "fast", *BRIEFLY)
    chaintag("distill", MODELS / "crf", DEV, "--out", "student", *BRIEFLY)
    assert len(tag("fast")["tags"]) == len(tag("student")["tags"]) == 7


def train():
    chaintag("train", DEV, "--out", "model", "--set", "head=pair-crf", *BRIEFLY)
    assert len(tag("model")["tags"]) == 7
    assert_answers_as_stored("history")


def subwords():
    assert_answers_as_stored("subword-vectors")


def onnx():
    assert_answers_as_stored("onnx")
    assert len(tag(MODELS / "onnx-int8")["tags"]) == 7


def transformers():
    recipe = ("--recipe", "transformer", "--set", f"model={ENCODER}", "--set", "window=32")
    chaintag("train", DEV, "--out", "model", *recipe, *BRIEFLY)
    chaintag("export", "model", "exported", "--int8")
    chaintag("train", DEV, "--out", "small", "--vectors", ENCODER, *BRIEFLY)
    assert len(tag("exported")["tags"]) == len(tag("small")["tags"]) == 7
    assert_answers_as_stored("transformer-crf")


def parquet():
    chaintag("convert", DEV, "dev.parquet")
    assert json.loads(chaintag("score", DEV, "dev.parquet", "--json"))["f1"] == 1


def serve():
    command = [PROGRAM, "serve", MODELS / "crf", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            notice = server.stderr.readline()
            assert notice.startswith("serving on "), notice
            body, headers = json.dumps({"texts": [TEXT]}), {"Content-Type": "application/json"}
            request = Request(f"{notice.split()[-1]}/tag", body.encode(), headers)
            with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
                assert json.load(response)["results"][0]["tags"] == tag(MODELS / "crf")["tags"]
        finally:
            server.terminate()


def spacy():
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("chaintag", config={"model": str(MODELS / "crf")})
    nlp.to_disk("pipeline")
    assert [span.text for span in spacy.load("pipeline")(TEXT).ents] == entities(MODELS / "crf")


def spark():
    from pyspark.sql import SparkSession

    from chaintag.integrations.spark import with_entities

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    with builder.getOrCreate() as session:
        frame = with_entities(session.createDataFrame([(TEXT,)], ["text"]), MODELS / "crf")
        assert [entity.text for entity in frame.first().entities] == entities(MODELS / "crf")


def sklearn():
    from chaintag.sklearn import CRF, metrics

    features, tags = [[{"word": "in"}, {"word": "Lisbon"}]] * 5, [["O", "B-LOC"]] * 5
    assert metrics.flat_accuracy_score(tags, CRF().fit(features, tags).predict(features)) == 1


def hub():
    """Opens a model in the hub's cache, with no network."""
    repository, commit = Path("cache/models--someone--crf"), "0" * 40
    shutil.copytree(MODELS / "crf", repository / "snapshots" / commit)
    os.environ.update(HF_HUB_CACHE="cache", HF_HUB_OFFLINE="1")
    assert entities(f"someone/crf@{commit}") == entities(MODELS / "crf")


def documents():
    import docx

    letter = docx.Document()
    letter.add_paragraph("Write to ir@example.org.")
    letter.save("letter.docx")
    redacted = chaintag("tag", MODELS / "crf", "letter.docx", "--to=redacted", "--types=EMAIL")
    assert redacted.strip() == "Write to [EMAIL]."


def llm():
    with run_path(ROOT / "tests/chat_server.py")["chat_server"]() as server:
        Path("notes.txt").write_text("Take aspirin.")
        asked = ("--type", "DRUG=a medicine", "--llm", "small", "--url", server.url)
        chaintag("label", "notes.txt", *asked, "-o", "labels.jsonl")
    assert json.loads(Path("labels.jsonl").read_text())["spans"][0]["text"] == "aspirin"


CHECKS = {
    check.__name__: check
    for check in (
        base,
        train,
        subwords,
        onnx,
        transformers,
        hub,
        documents,
        llm,
        parquet,
        serve,
        spacy,
        spark,
        sklearn,
    )
}

if __name__ == "__main__":
    name = sys.argv[1] if sys.argv[1:] else "base"
    # Python puts this folder on the path, where its `sklearn` would pass for the package.
    sys.path.remove(str(ROOT / "tests"))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        CHECKS[name]()
    print(f"the {name} install works")
