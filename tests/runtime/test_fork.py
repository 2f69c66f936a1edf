import subprocess
import sys

import pytest

from tests.paths import STORED

# A thread stops inside the first cached property that tagging computes, and the process forks.
FORK_WHILE_TAGGING = """
import os, signal, sys, threading
import chaintag

tagger, inside, forked = chaintag.load(sys.argv[1], threads=1), threading.Event(), threading.Event()

def pause(frame, event, _):
    if event == "call" and frame.f_code.co_name == "marginals":
        inside.set()
        forked.wait()

def tag():
    sys.setprofile(pause)
    tagger.tag("Bayer opened an office in Lisbon.", nbest=2)

threading.Thread(target=tag).start()
assert inside.wait(60)
if (child := os.fork()) == 0:
    signal.alarm(60)
    os._exit(tagger.tag("Bayer opened an office in Lisbon.", nbest=2).tags[5] != "B-LOC")
forked.set()
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
# Threads keep adding words to the cache, and the process forks again and again.
FORK_WHILE_CACHING = """
import itertools, os, signal, sys, threading
import chaintag

tagger = chaintag.load(sys.argv[1], threads=1)
expected = tagger.tag("Bayer opened an office in Lisbon.")

def tag(name):
    for i in itertools.count():
        tagger.tag_tokens([f"{name}{i}x{j}" for j in range(500)])

for name in "ab":
    threading.Thread(target=tag, args=name, daemon=True).start()
for _ in range(30):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(tagger.tag(expected.text) != expected)
    assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
@pytest.mark.parametrize("program", [FORK_WHILE_TAGGING, FORK_WHILE_CACHING], ids=["once", "often"])
def test_a_child_forked_while_another_thread_tags_can_tag(program):
    subprocess.run([sys.executable, "-c", program, STORED], check=True)
