import json

import pytest

from tests.commands import output


@pytest.mark.parametrize(
    ("flags", "sentences"),
    [
        ([], 4),
        (["--abbreviations", "Anx."], 3),
        (["--abbreviations", "Anx., Kgl,"], 2),
        (["--abbreviations", "Anx.", "--abbreviations", "Kgl."], 2),
        (["--no-split-sentences"], 1),
    ],
)
def test_tag_takes_abbreviations_and_can_leave_a_text_whole(model, capsys, flags, sentences):
    text = "See Anx. B at Kgl. Teater. Then go."
    record = json.loads(output(capsys, "tag", model, "--threads", 1, "--text", text, *flags))
    assert len(record["sentences"]) == sentences
