"""The native core cuts chunks as `pieces` does, which defines the rules."""

import random
from dataclasses import asdict, replace
from itertools import accumulate, pairwise

import pytest

from chaintag.data.text.chunks import ChunkCutter
from chaintag.data.text.seams import SeamCutter
from chaintag.data.text.tokenizer import Tokenizer

pytestmark = pytest.mark.native

WORDS = "a I J U S x 3 12 1999 ab Sc The Com Berlin can not cannot Mr etc www WWW http l n t s"
OTHERS = "été Ωμέγα Привет ² 東 ǅ n't 's 'S l' :// :) U.S."
MARKS = "....'''--,,\"()«»“”!?:;/@#$&_*=~<>`^%+[\\"
PARTS = (*WORDS.split(), *OTHERS.split(), *MARKS)
JOINS = "^.9 a$^ ^$9 a/a 9%^ ^'9 a^a ^-a a'^ ^#a 9.^ a.a a-a 9,9"


def cutters():
    default = Tokenizer()._cutter
    yield default
    yield ChunkCutter(**asdict(default))
    for kind in ChunkCutter, SeamCutter:
        learnt = kind(
            joins=frozenset(JOINS.split()),
            clitics=frozenset({"l'", "n't", "'s", "-t"}),
            compounds=frozenset({"can not", "ét é", "a b"}),
            words=frozenset({":)", "Mr.", "Berlin!", "(a)", "été.", "a-ab.x"}),
            ordinals=True,
            characters=False,
        )
        yield learnt
        yield replace(learnt, joins=default.joins)


@pytest.mark.parametrize("cutter", list(cutters()))
def test_every_chunk_is_cut_as_the_rules_in_python_cut_it(cutter):
    draw = random.Random(0)
    for _ in range(4000):
        chunk = "".join(draw.choices(PARTS, k=draw.randint(1, 7)))
        expected = list(pairwise(accumulate(map(len, cutter.pieces(chunk)), initial=1)))
        assert cutter.offsets(f" {chunk}  ") == expected, chunk


def test_ordinary_text_needs_no_python(monkeypatch):
    monkeypatch.delattr(SeamCutter, "pieces")
    monkeypatch.delattr(ChunkCutter, "pieces")
    text = "(Zürich), «Привет», Mr. O'Neil didn't pay U.S.$3.50 on 1996-08-22."
    assert len(Tokenizer()._cutter.offsets(text)) > len(text.split())
