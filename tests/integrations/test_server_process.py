"""The command, as a process."""

import json
import re
import signal
import subprocess
import sys

import pytest

from chaintag.cli.main import main
from chaintag.integrations.server.process import listen
from tests.integrations.serving import (
    PATIENCE,
    TEXT,
    answer,
    begin_and_wait,
    connect,
    results,
)
from tests.paths import STORED


def test_it_listens_on_loopback_and_finishes_open_requests_on_sigterm():
    command = [sys.executable, "-m", "chaintag", "serve", STORED, "--port", "0"]
    body = json.dumps({"texts": [TEXT]}).encode()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = server.stderr.readline()
            port = int(re.fullmatch(r"serving on http://127\.0\.0\.1:(\d+)\n", line)[1])
            with connect(port) as idle, connect(port) as busy:
                idle.request("GET", "/health")
                assert answer(idle) == (200, {"status": "ok"})
                idle.request("GET", "/_model")
                assert answer(idle)[1]["name"] == STORED.name
                begin_and_wait(busy, len(body))
                server.send_signal(signal.SIGTERM)
                assert idle.sock.recv(1) == b""  # so the server has begun to stop
                busy.send(body)
                assert answer(busy) == (200, results([TEXT]))
            assert (server.wait(PATIENCE), server.stderr.read()) == (0, "")
        finally:
            server.kill()


def test_a_port_that_is_taken_is_named(capsys):
    with listen("127.0.0.1", 0) as taken:
        port = taken.getsockname()[1]
        assert main(["serve", str(STORED), "--port", str(port)]) == 1
    assert f"cannot listen on port {port} of 127.0.0.1" in capsys.readouterr().err


@pytest.mark.parametrize("port", ["65536", "http"])
def test_what_is_no_port_is_bad_usage(port, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["serve", str(STORED), "--port", port])
    assert "a port from 0 to 65535" in capsys.readouterr().err
