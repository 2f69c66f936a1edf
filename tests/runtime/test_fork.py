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
    tagger.tag("Bayer opened an office in Lisbon.")

threading.Thread(target=tag).start()
assert inside.wait(60)
if (child := os.fork()) == 0:
    signal.alarm(60)
    os._exit(tagger.tag("Bayer opened an office in Lisbon.").tags[5] != "B-LOC")
forked.set()
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
def test_a_child_forked_while_another_thread_tags_can_tag():
    subprocess.run([sys.executable, "-c", FORK_WHILE_TAGGING, STORED], check=True)
