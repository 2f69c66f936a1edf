"""One local session, bound to 127.0.0.1, serves all of these."""

import importlib
import os
import shutil
import sys

import pytest
from pyspark.errors import PythonException
from pyspark.sql import SparkSession

import chaintag
from chaintag import ChaintagError
from chaintag.data.tagset import TagSet
from chaintag.families.loading import open_tagger
from chaintag.integrations.spark import with_entities, with_tags
from chaintag.model import read_model_folder
from tests.making import with_first_layer
from tests.manual import blocks
from tests.paths import STORED

pytestmark = pytest.mark.skipif(not shutil.which("java"), reason="Java is not installed")

TEXT = "Bayer opened an office in Lisbon."
WORKERS = 2
COUNTING = """
import os
from chaintag.runtime.recurrent.backend import NativeBackend

class Backend(NativeBackend):
    def __init__(self, bundle, log):
        super().__init__(bundle)
        with open(log, "a") as file:
            print(os.getpid(), file=file)
"""


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",  # starts sooner
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "4",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        builder = SparkSession.builder.master(f"local[{WORKERS}]").config(map=settings)
        with builder.getOrCreate() as session:
            yield session


@pytest.fixture(scope="module")
def tagger():
    return chaintag.load(STORED, threads=1)


def frame_of(spark, rows, kind="string"):
    return spark.createDataFrame(list(enumerate(rows)), f"id long, text {kind}")


def found(frame, output="entities"):
    return [row.asDict(recursive=True)[output] for row in sorted(frame.collect())]


def expected(tagger, rows, **options):
    records = (None if row is None else tagger.tag([row], **options)[0] for row in rows)
    return [record and [entity.as_json() for entity in record.entities] for record in records]


def test_the_manuals_example_runs(spark, tmp_path, monkeypatch, capsys):
    shutil.copytree(STORED, tmp_path / "ner")
    monkeypatch.chdir(tmp_path)
    (block,) = [block for block in blocks("docs/deploy.md", "python") if "pyspark" in block]
    exec(block, {})
    assert "|1|LOC|Lisbon|5|6|0.9" in capsys.readouterr().out.replace(" ", "")


def test_every_row_equals_the_librarys_and_nulls_stay_null(spark, tagger, dev_set):
    odd = ["", None, " \n", "🙂 Zoë left\x00 for Lisbon.\r\nThey flew to Paris.", "in Paris " * 500]
    rows = [None] * 4 + odd + [" ".join(sentence.tokens) for sentence in dev_set]
    tagged = with_entities(frame_of(spark, rows), STORED)
    assert tagged.columns == ["id", "text", "entities"]
    answers = found(tagged)
    assert answers == expected(tagger, rows)
    assert answers[:7] == [None] * 4 + [[], None, []] and answers[7]


def test_tokens_and_options_reach_a_loaded_tagger(spark, tagger):
    rows = [["Bayer", "opened", "an", "office", "in", "Lisbon", "."], None, []]
    frame = frame_of(spark, rows, "array<string>").withColumnRenamed("text", "words")
    answers = found(with_entities(frame, tagger, "words", output="sure", threshold=0.8), "sure")
    assert answers == expected(tagger, rows, threshold=0.8) != expected(tagger, rows)


def test_the_model_is_shipped_and_each_worker_loads_it_once(spark, tmp_path, monkeypatch):
    (tmp_path / "counting.py").write_text(COUNTING)
    monkeypatch.syspath_prepend(tmp_path)
    spark.sparkContext.addPyFile(str(tmp_path / "counting.py"))
    backend = importlib.import_module("counting").Backend
    monkeypatch.setattr(
        "chaintag.families.loading.open_backend", lambda bundle: backend(bundle, tmp_path / "loads")
    )
    tasks = 5 * WORKERS
    frame = spark.range(6 * tasks, numPartitions=tasks).selectExpr("concat('in ', id) AS text")
    tagged = with_entities(frame, shutil.copytree(STORED, tmp_path / "ner"))
    shutil.rmtree(tmp_path / "ner")
    assert len(tagged.collect()) == 6 * tasks
    loads = [pid for pid in (tmp_path / "loads").read_text().split() if int(pid) != os.getpid()]
    assert 0 < len(loads) == len(set(loads)) < tasks


@pytest.mark.parametrize(
    "use",
    [
        lambda frame: frame.selectExpr("explode(entities)"),
        lambda frame: frame.where("size(entities) > 0"),
    ],
    ids=["explode", "filter"],
)
def test_using_the_entities_does_not_tag_a_row_twice(spark, capsys, use):
    use(with_entities(frame_of(spark, [TEXT]), STORED)).explain()
    assert capsys.readouterr().out.count("ArrowEvalPython") == 1


def test_a_string_that_is_not_utf8_is_named(spark):
    frame = spark.range(1, numPartitions=1).selectExpr("CAST(X'5A6FEB' AS STRING) AS text")
    with pytest.raises(PythonException, match=r"holds b'Zo\\xeb', which is not UTF-8"):
        with_entities(frame, STORED).collect()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"frame": [TEXT]}, "not a list"),
        ({"column": "body"}, r"'body' does not name one column.*'id', 'text'"),
        ({"column": "*"}, "does not name one column"),
        ({"column": "id"}, "must be string or array<string>, not bigint"),
        ({"output": "ID"}, "has a column 'ID' already"),
        ({"model": "nowhere"}, "does not exist"),
        ({"nbest": 2}, "unknown option 'nbest'"),
        ({"decode": "viterbi", "theta": 0.3}, "theta belongs"),
    ],
)
def test_a_bad_argument_is_refused_before_any_job_runs(spark, arguments, message):
    with pytest.raises(ChaintagError, match=message):
        with_entities(**{"frame": frame_of(spark, [TEXT]), "model": STORED} | arguments)


def test_a_model_of_plain_tags_is_refused(spark):
    tagset = TagSet(tuple(f"T{number}" for number in range(13)), "plain")
    plain = open_tagger(with_first_layer(read_model_folder(STORED), tagset=tagset), None)
    with pytest.raises(ChaintagError, match="mark no spans"):
        with_entities(frame_of(spark, [TEXT]), plain)


def test_with_tags_gives_each_token_its_tag(spark, tagger):
    record, names = tagger.tag(TEXT), ("token", "start_char", "end_char", "tag", "confidence")
    columns = record.tokens, *zip(*record.offsets, strict=True), record.tags, record.confidences
    tokens = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    assert found(with_tags(frame_of(spark, [TEXT, None, ""]), tagger), "tags") == [tokens, None, []]


def test_a_model_with_layers_gives_its_nested_entities_and_every_layers_tags(spark, mixed_model):
    tokens = ["Ada", "joined", "FC", "Bonn", "."]
    layers = chaintag.load(mixed_model).tag_tokens(tokens).layers
    frame = with_entities(frame_of(spark, [tokens], "array<string>"), mixed_model)
    (row,) = with_tags(frame, mixed_model).collect()
    assert [entity.type for entity in row.entities] == ["PER", "ORG", "LOC"]
    for name, layer in layers.items():
        pairs = [(token[name], token[f"{name}_confidence"]) for token in row.tags]
        assert pairs == list(zip(layer.tags, layer.confidences, strict=True))
    with pytest.raises(ChaintagError, match="mark no spans"):
        with_entities(frame, mixed_model, output="more", layer="upos")
