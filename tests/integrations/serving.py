"""Runs a server on the loopback address, and talks to it."""

import json
import socket
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from threading import Thread

import uvicorn

import chaintag
from chaintag.integrations.server.app import make_app
from chaintag.integrations.server.intake import Limits
from chaintag.integrations.server.process import configure, listen
from tests.paths import STORED

TAGGER = chaintag.load(STORED, threads=1)
TEXT = "Bayer opened an office in Lisbon."
PATIENCE = 60  # seconds, after which a test that would hang fails


@contextmanager
def serving(tagger=TAGGER, name=STORED.name, port=0, patterns=None, origins=(), **limits):
    """The port of a server on a thread."""
    app = make_app(tagger, Limits(**limits), name=name, patterns=patterns, origins=origins)
    server = uvicorn.Server(configure(app))
    with listen("127.0.0.1", port) as listener:
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join(PATIENCE)


def connect(port):
    return closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE))


def answer(connection):
    response = connection.getresponse()
    return response.status, json.load(response)


def ask(port, body=None, path="/tag", **headers):
    with connect(port) as connection:
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, data, headers)
        return answer(connection)


def begin(connection, headers):
    connection.putrequest("POST", "/tag")
    for header in headers.items():
        connection.putheader(*header)
    connection.endheaders()


def begin_and_wait(connection, size):
    """Returns once the server has admitted the request, and waits for its body."""
    begin(connection, {"Content-Length": size, "Expect": "100-continue"})
    assert connection.sock.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 100"


def results(texts, tagger=TAGGER, **options):
    return {"results": [record.as_json() for record in tagger.tag(texts, **options)]}
