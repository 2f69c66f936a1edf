import io
import json

import pytest

from chaintag.data import read
from chaintag.data.tasks import Task, write_doccano, write_label_studio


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
