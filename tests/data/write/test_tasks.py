import io
import json

import pytest

from chaintag.data.annotation import Entity
from chaintag.data.read.reading import read
from chaintag.data.write.tasks import Task, tasks_of, write_doccano, write_label_studio
from tests.making import flat_record


def written(write, text, name):
    start, out = text.index(name), io.StringIO()
    write([Task((), (), text, [(start, start + len(name), "X")], "a.txt:1")], out)
    return out.getvalue()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("😀😀 in Oslo now", "Oslo"),
        ("😀我在北京很好", "北京"),
        ("so\r\n𝐁𝐨 left", "𝐁𝐨"),
        ("a\r\nBo", "Bo"),
    ],
)
def test_doccanos_offsets_count_utf16_units_and_read_back(save, text, name):
    content = written(write_doccano, text, name)
    record = json.loads(content)
    ((start, end, _),) = record["label"]
    assert record["text"].encode("utf-16-le")[2 * start : 2 * end].decode("utf-16-le") == name
    assert [entity.text for s in read(save(content)) for entity in s.entities] == [name]


def test_label_studios_offsets_count_characters():
    (task,) = json.loads(written(write_label_studio, "😀 in Oslo", "Oslo"))
    assert task["predictions"][0]["result"][0]["value"]["start"] == 5


def test_a_task_has_every_nested_entity_even_where_two_start_together():
    entities = Entity("ORG", "", 0, 2), Entity("LOC", "", 0, 1)
    record = flat_record(("Oslo", "Bank"), ("B-ORG", "I-ORG"), (1, 1), entities)
    (task,) = tasks_of(record, "a.txt:1", spans=True)
    assert task.labels == [(0, 9, "ORG"), (0, 4, "LOC")]
