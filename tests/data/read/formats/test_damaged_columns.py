"""Damaged files with columns are read soundly, or refused with the product's own error."""

import random
import re
import warnings

import pytest

from chaintag.data.read.inputs import read_inputs
from chaintag.data.read.reading import read
from chaintag.errors import ChaintagError, ChaintagWarning

WORD = "{0}\tw\t_\t_\t_\t_\t0\troot\t_\t{1}\n"
INTACT = {
    "outer first": "Port B-ORG\nRiga I-ORG B-LOC\npays O\n\n" * 3,
    "inner first": "Port\tO\tB-ORG\nRiga\tB-LOC\tI-ORG\npays\tO\tO\n\n" * 3,
    "hipe": "TOKEN\tNE-COARSE-LIT\tNE-NESTED\tMISC\n" + "Eva\tB-pers\tO\tEndOfSentence\n" * 5,
    "spaced types": "Eva -X- _ B-First name\nwaits -X- _ O\n\n" * 3,
    "prefix last": "Eva PER-B\nRoy PER-I\nwaits O\n\n" * 3,
    "joined": "doc,text,labels\n" + "1,Eva waits here,B-PER O O\n" * 3,
    "lists": "tokens\ttags\n" + "['Eva', '\\u00e9', \"'s\"]\t[1 0 0]\n" * 3,
    "slashes": "Eva/NNP ate/VBD 1/2/CD ./.\n" * 3,
    "bars": "Eva|NNP|I-PER ate|VBD|O\n" * 3,
    "misc": (WORD.format(1, "SpaceAfter=No|NE=B-PER") + WORD.format(2, "_") + "\n") * 3,
    "webanno": "#FORMAT=WebAnno TSV 3.3\n#T_SP=custom.Span|id|label\n\n\n"
    + "#Text=Eva 😀s\n1-1\t0-3\tEva\t*[1]|*\tA[1]|B\t\n1-2\t4-7\t😀s\t_\t_\t\n"
    "1-2.1\t4-6\t😀\t*[1]\tA[1]\t\n\n" * 3,
}
PIECES = [
    *"\n\t \"',#|/_[]\\*=-.O0?\r\u3000²",
    "",
    "",
    "\n\n",
    "B-X",
    "9" * 5000,
    "\\x",
    "[[",
    "#T_",
]


def damaged(content, chance):
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(content) + 1)
        cut = chance.choice([0, 0, 1, 1, 2, 8, 40])
        content = content[:at] + chance.choice(PIECES) + content[at + cut :]
    return content


@pytest.mark.parametrize("kind", INTACT)
def test_damaged_input_is_read_soundly_or_refused_by_name(save, kind):
    chance = random.Random(kind)
    with warnings.catch_warnings(action="ignore", category=ChaintagWarning):
        assert len(read(save(INTACT[kind]))) >= 3
        for _ in range(150):
            content = damaged(INTACT[kind], chance)
            path, lines = save(content), len(re.findall("\r\n?|\n", content)) + 1
            try:
                for sentence in read(path):
                    assert all(sentence.tokens)
                    assert 1 <= sentence.line <= sentence.line_of(len(sentence.tags) - 1) <= lines
            except ChaintagError as error:
                assert re.match(rf"{re.escape(str(path))}(:\d+)?: ", str(error))
                if "--skip-bad" in str(error):
                    assert read(path, skip_bad=True)
            try:
                assert all(1 <= given.line <= lines for given in read_inputs(path))
            except ChaintagError as error:
                assert str(error).startswith(str(path))
