import json
import pickle

import numpy as np
import pytest

import chaintag
from chaintag.cli.main import main
from tests.commands import base_install

pytestmark = pytest.mark.filterwarnings("ignore:.*subwords for a word")


@pytest.fixture(scope="module", params=[[], ["--int8"]], ids=["float", "int8"])
def export(request, transformer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    assert main(["export", str(transformer), str(folder), *request.param]) == 0
    return folder, 0.02 if request.param else 1e-5


def test_an_export_tags_as_its_source(export, transformer, dev_set):
    inputs = [*dev_set, [token for sentence in dev_set for token in sentence.tokens]]
    ours, theirs = (
        np.concatenate(
            [record.confidences for record in chaintag.load(folder, threads=1).tag(inputs)]
        )
        for folder in (export[0], transformer)
    )
    assert np.abs(ours - theirs).mean() < export[1]


def test_a_sentences_record_never_depends_on_its_batch(export, dev_set):
    tagger = pickle.loads(pickle.dumps(chaintag.load(export[0], threads=1)))
    for sentence, record in zip(dev_set, tagger.tag(dev_set), strict=True):
        assert tagger.tag(sentence).confidences == pytest.approx(record.confidences, abs=1e-5)


def test_an_export_needs_no_pytorch_and_holds_no_path_of_this_machine(export):
    result = base_install("tag", export[0], "--text", "Siemens left Lisbon.")
    assert len(json.loads(result.stdout)["tags"]) == 4
    assert b"site-packages" not in (export[0] / "encoder.onnx").read_bytes()


def test_what_cannot_be_exported_is_refused(export, model, transformer, tmp_path, capsys):
    for source, out, cause in [
        (model, tmp_path / "new", "already tags without PyTorch"),
        (export[0], tmp_path / "new", "already tags without PyTorch"),
        (transformer, transformer, "this is in the model"),
    ]:
        assert main(["export", str(source), str(out)]) == 1
        assert cause in capsys.readouterr().err
    assert not (tmp_path / "new").exists()


def test_a_large_table_is_kept_in_8_bits_too():
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    from chaintag.nn.transformer.quantise import quantise

    table = np.random.default_rng(0).normal(size=(20_000, 64)).astype(np.float32)
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "rows"], ["out"])],
        "table",
        [helper.make_tensor_value_info("rows", TensorProto.INT64, [None])],
        [helper.make_tensor_value_info("out", TensorProto.FLOAT, [None, 64])],
        [numpy_helper.from_array(table, "table")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10)
    quantise(model)
    found = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"rows": [7, 19_999]})
    assert model.ByteSize() < 0.3 * table.nbytes
    assert found[0] == pytest.approx(table[[7, 19_999]], abs=0.02)
