"""Commands against a mock of the Hugging Face Hub on this machine."""

import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.commands import base_install
from tests.paths import RELEASE_MODELS

COMMIT = "c" * 40


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.asked.append(self.path)
        if hub.fault == "silent":
            hub.closing.wait()
        elif hub.fault == "private":
            self.answer(401, **{"X-Error-Code": "RepoNotFound"})
        elif self.path.startswith("/api/"):
            files = [{"rfilename": name} for name in hub.files]
            info = {"id": "someone/tiny", "sha": COMMIT, "siblings": files}
            self.answer(200, json.dumps(info).encode())
        elif hub.fault == "gated":
            self.answer(403, **{"X-Error-Code": "GatedRepo"})
        else:
            body = hub.files[self.path.rpartition("/")[2]]
            self.answer(200, body, ETag=hashlib.sha1(body).hexdigest(), **{"X-Repo-Commit": COMMIT})

    do_HEAD = do_GET

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for header in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files = {file.name: file.read_bytes() for file in (RELEASE_MODELS / "crf").iterdir()}
    server.fault, server.asked, server.closing = None, [], threading.Event()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment["HF_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"
    environment |= {"HF_HOME": str(tmp_path / "home"), "NO_PROXY": "127.0.0.1"}

    def tag(**variables):
        options = {"env": environment | variables, "cwd": tmp_path, "timeout": 120}
        return base_install("tag", "someone/tiny", "--text", "Ada left Lisbon.", **options)

    server.tag = tag
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()


def test_a_download_is_announced_once_and_takes_only_the_models_files_of_one_commit(hub):
    own = set(hub.files) - {"model.json"}
    hub.files["extra.py"] = b"print()"
    first, second = hub.tag(), hub.tag()
    assert (first.returncode, first.stdout) == (0, second.stdout)
    assert "downloading someone/tiny" in first.stderr and "downloading" not in second.stderr
    fetched = {path.partition("/resolve/")[2] for path in hub.asked if "/resolve/" in path}
    assert fetched == {"main/model.json", *(f"{COMMIT}/{name}" for name in own)}


def test_a_cached_model_loads_when_the_hub_is_silent_or_off_and_its_card_is_missing(hub, tmp_path):
    hub.files["README.md"] = b"A card."
    online = hub.tag()
    (card,) = tmp_path.rglob("README.md")
    card.unlink()
    hub.fault = "silent"
    for result in hub.tag(), hub.tag(HF_HUB_OFFLINE="1"):
        assert (result.returncode, result.stdout) == (0, online.stdout)


@pytest.mark.parametrize(("fault", "advice"), [("private", "private one"), ("gated", "its terms")])
def test_a_model_that_is_withheld_says_how_to_get_it(hub, fault, advice):
    hub.fault = fault
    result = hub.tag()
    assert result.returncode == 1 and advice in result.stderr and "HF_TOKEN" in result.stderr


def test_a_repository_with_no_model_is_refused(hub):
    hub.files = {"README.md": b"A card."}
    assert "is not a chaintag model: it has no model.json" in hub.tag().stderr
