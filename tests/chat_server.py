"""A server of OpenAI's chat protocol on this machine, whose replies a test decides."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

DRUGS = ("aspirin", "lithium", "folic acid")
AT_ONCE = {"retry-after-ms": "1"}


def completion(content, finish_reason="stop", **message):
    choice = {"finish_reason": finish_reason, "message": {"content": content, **message}}
    return 200, {"choices": [choice]}, {}


def entities(*strings, kind="DRUG"):
    return json.dumps({"entities": [{"text": string, "type": kind} for string in strings]})


def error(status, message="no", headers=AT_ONCE, **fields):
    return status, {"error": {"message": message, **fields}}, headers


def finding_drugs(request):
    return completion(entities(*(drug for drug in DRUGS if drug in request.text)))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        text = json.loads(body["messages"][-1]["content"])["text"]
        request = SimpleNamespace(path=self.path, headers=self.headers, body=body, text=text)
        self.server.requests.append(request)
        status, reply, headers = self.server.reply(request) or finding_drugs(request)
        data = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.send_response(status)
        for name, value in {"content-length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def chat_server():
    """Its `reply(request)` gives a status, a body and headers, or None for the right answer."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.requests, server.reply = [], finding_drugs
        Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
