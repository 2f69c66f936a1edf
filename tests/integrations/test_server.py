"""The routes, over real sockets on the loopback address."""

import asyncio
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import pytest

from chaintag import ChaintagError
from chaintag.cli.main import main
from chaintag.integrations.server.app import make_app
from chaintag.integrations.server.batcher import Batcher, LoopBatcher
from chaintag.integrations.server.intake import Limits
from chaintag.integrations.server.messages import TagRequest
from tests.integrations.serving import (
    PATIENCE,
    TAGGER,
    TEXT,
    answer,
    ask,
    begin,
    connect,
    results,
    serving,
)
from tests.paths import STORED


class Gated:
    """The stored model, which stops at the text "wait" until it is let go, and fails at "bad"."""

    columns, is_quick = (), False

    def __init__(self):
        self.calls, self.waiting, self.go = [], Event(), Event()

    def results(self, texts, forced, options):
        self.calls.append(texts := list(texts))
        if "wait" in texts:
            self.waiting.set()
            assert self.go.wait(PATIENCE)
        if "bad" in texts:
            raise ChaintagError("this text is bad")
        if "vast" in texts:
            raise MemoryError
        return TAGGER.results(texts, forced, options)


@pytest.fixture(scope="module")
def port():
    with serving() as port:
        yield port


def test_results_are_the_lines_of_the_tag_command(port, tmp_path, capsys):
    (tmp_path / "in.txt").write_text(f"{TEXT} It closed.\n")
    (tmp_path / "in.conll").write_text("Bayer O\nleft O\nLisbon O\n")
    for name in ("in.txt", "in.conll"):
        assert main(["tag", str(STORED), str(tmp_path / name), "--to", "jsonl"]) == 0
    lines = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert all(line["entities"] and line.pop("file") and line.pop("line") for line in lines)
    texts = [f"{TEXT} It closed.", ["Bayer", "left", "Lisbon"]]
    assert ask(port, {"texts": texts}) == (200, {"results": lines})


@pytest.mark.parametrize("nbest", [0, 3])
def test_odd_inputs_are_answered_as_the_library_answers_them(port, nbest):
    texts = ["", " \r\n", [], [""], ["a b", "\n"], "\0\x1b\ufeff\uffff", "😀 שלום", "x" * 5000]
    for inputs in ([], [""], [[]], texts):
        assert ask(port, {"texts": inputs, "nbest": nbest}) == (200, results(inputs, nbest=nbest))


def test_a_byte_order_mark_is_skipped(port):
    assert ask(port, json.dumps({"texts": [TEXT]}).encode("utf-8-sig")) == (200, results([TEXT]))


BAD = {
    "nothing": (b"", 400, "not JSON"),
    "cut": (b'{"texts": ["a"', 400, "line 1 column 14"),
    "latin-1": (b'{"texts": ["caf\xe9"]}', 400, "UTF-8"),
    "half a character": (rb'{"texts": ["\ud83d"]}', 400, "surrogate"),
    "deep": (b'{"texts": ' + b"[" * 100_000, 400, "recursion"),
    "a list": (b'["a"]', 422, "must be an object"),
    "no texts": ({}, 422, "texts must be a list of texts"),
    "misspelt": ({"text": "a"}, 422, "unknown field 'text'"),
    "one string": ({"texts": "a"}, 422, "texts must be a list of texts"),
    "null": ({"texts": ["a", None]}, 422, "texts[1] must be a string"),
    "a number": ({"texts": [["a"], "b", ["c", 1]]}, 422, "texts[2] must be a string"),
    "negative nbest": (
        {"texts": [], "nbest": -1},
        422,
        "nbest must be a whole number from 0 to 1,000",
    ),
    "NaN nbest": (b'{"texts": [], "nbest": NaN}', 422, "nbest"),
    "costly nbest": ({"texts": [TEXT] * 200, "nbest": 1000}, 413, "with nbest 1000"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_request_is_told_its_cause(port, name):
    body, status, cause = BAD[name]
    found, problem = ask(port, body)
    assert found == status and cause in problem["detail"]


def test_a_wrong_path_or_method_is_refused(port):
    paths = ["/tag", "/nowhere", "/_static/%00", "/_static/../app.py", "/_static/" + "a" * 5000]
    assert [ask(port, path=path)[0] for path in paths] == [405, 404, 404, 404, 404]


def test_an_oversized_body_is_refused_before_it_is_sent(port):
    with connect(port) as connection:
        begin(connection, {"Content-Length": Limits.body_bytes + 1})
        status, problem = answer(connection)
    assert status == 413 and "1,048,576 bytes at most" in problem["detail"]


def test_a_body_of_no_stated_length_is_refused_before_its_end(port):
    with connect(port) as connection:
        begin(connection, {"Transfer-Encoding": "chunked"})
        connection.send(b"%x\r\n" % (2 * Limits.body_bytes) + b" " * (Limits.body_bytes + 1))
        assert answer(connection)[0] == 413


def test_a_client_that_sends_all_before_it_reads_still_learns_the_cause(port):
    assert ask(port, b" " * (16 * Limits.body_bytes), Connection="close")[0] == 413


def test_a_body_at_the_limit_is_taken(port):
    assert ask(port, b'{"texts": []}'.ljust(Limits.body_bytes)) == (200, {"results": []})


def test_a_body_that_stalls_is_given_up():
    with serving(body_seconds=0.05) as port, connect(port) as connection:
        begin(connection, {"Content-Length": 10})
        assert answer(connection)[0] == 408


@pytest.mark.parametrize("limit", [{"open_requests": 1}, {"open_bytes": 60}])
def test_a_full_server_sheds_load_stays_healthy_and_recovers(limit):
    tagger, body = Gated(), json.dumps({"texts": [TEXT]})
    with serving(tagger, **limit) as port, connect(port) as first, connect(port) as second:
        first.request("POST", "/tag", json.dumps({"texts": ["wait"]}))
        assert tagger.waiting.wait(PATIENCE)
        second.request("POST", "/tag", body)
        refusal = second.getresponse()
        health = ask(port, path="/health")
        tagger.go.set()
        assert (refusal.status, refusal.headers["Retry-After"]) == (503, "1")
        assert "waiting" in json.load(refusal)["detail"]
        assert health == (200, {"status": "ok"})
        assert answer(first) == (200, results(["wait"]))
        second.request("POST", "/tag", body)
        assert answer(second) == (200, results([TEXT]))


def test_a_client_that_leaves_gives_up_its_place():
    tagger = Gated()
    with serving(tagger, open_requests=1) as port:
        with connect(port) as connection:
            connection.request("POST", "/tag", json.dumps({"texts": ["wait"]}))
            assert tagger.waiting.wait(PATIENCE)
        freed = any(ask(port, {"texts": [TEXT]})[0] == 200 for _ in range(100))
        tagger.go.set()
    assert freed


def test_concurrent_clients_each_get_their_own_answers(port):
    def client(number):
        texts = [f"{number} {TEXT}"] * (number % 4) + [["Lisbon", str(number)]]
        nbest = number % 3
        return ask(port, {"texts": texts, "nbest": nbest}) == (200, results(texts, nbest=nbest))

    with ThreadPoolExecutor(64) as clients:
        assert all(clients.map(client, range(128)))


@contextmanager
def held_batcher(tagger):
    """What is submitted in the block waits until its end."""
    with ThreadPoolExecutor(1) as worker:
        batcher = Batcher(tagger, worker)
        batcher.submit(TagRequest(texts=["wait"]), 1)
        assert tagger.waiting.wait(PATIENCE)
        yield lambda text: batcher.submit(TagRequest(texts=[text]), 1)
        tagger.go.set()


def test_waiting_requests_share_a_call_unless_they_are_withdrawn():
    with held_batcher(tagger := Gated()) as submit:
        submit("a"), submit("b").cancel(), submit("c")
    assert tagger.calls == [["wait"], ["a", "c"]]


def test_requests_with_other_types_share_no_call():
    tagger, text = Gated(), f"{TEXT} a@example.org"
    choices = [["EMAIL"], None, ["LOC"], ["EMAIL"]]
    with ThreadPoolExecutor(1) as worker:
        batcher = Batcher(tagger, worker)
        batcher.submit(TagRequest(texts=["wait"]), 1)
        assert tagger.waiting.wait(PATIENCE)
        answers = [batcher.submit(TagRequest(texts=[text], types=types), 1) for types in choices]
        tagger.go.set()
    assert list(map(len, tagger.calls)) == [1, 2, 1, 1]
    assert [json.loads(a.result()) for a in answers] == [results([text], types=t) for t in choices]


def test_redaction_gives_back_the_key_that_it_was_sent_with_new_entries(port):
    body = {"texts": ["b@example.org a@example.org"], "types": ["EMAIL"]}
    assert ask(port, body, "/redact") == (200, {"results": ["[EMAIL] [EMAIL]"]})
    key = {"[EMAIL_1]": "a@example.org"}
    assert ask(port, body | {"key": key}, "/redact")[1] == {
        "results": ["[EMAIL_2] [EMAIL_1]"],
        "key": key | {"[EMAIL_2]": "b@example.org"},
    }
    for bad, cause in ({"key": {"a": 1}}, "key must be"), ({"types": ["X"]}, "Choose among"):
        status, refusal = ask(port, body | bad, "/redact")
        assert status == 422 and cause in refusal["detail"]


def test_the_servers_patterns_apply_to_both_routes(tmp_path):
    (tmp_path / "ship.txt").write_text("bluebird\n")
    with serving(patterns=str(tmp_path / "ship.txt")) as port:
        (record,) = ask(port, {"texts": ["bluebird"]})[1]["results"]
        assert record["tags"] == ["B-SHIP"]
        assert ask(port, {"texts": ["bluebird"]}, "/redact")[1] == {"results": ["[SHIP]"]}
    with pytest.raises(ChaintagError, match="absent"):
        make_app(TAGGER, patterns=str(tmp_path / "absent.txt"))


@pytest.mark.parametrize("path", ["/tag", "/redact"])
def test_only_the_listed_origins_may_read_answers(port, path):
    def allowed(port, method, origin):
        with connect(port) as connection:
            headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
            connection.request(method, path, '{"texts": []}' * (method == "POST"), headers)
            return connection.getresponse().getheader("Access-Control-Allow-Origin")

    ours = "https://app.example.org"
    with serving(origins=[f"{ours}/"]) as open_port:
        for method in "OPTIONS", "POST":
            assert allowed(open_port, method, ours) == ours
            assert allowed(open_port, method, "https://example.org") is None
    assert allowed(port, "POST", ours) is None
    with pytest.raises(ChaintagError, match="no origin"):
        make_app(TAGGER, origins=["app.example.org"])


def test_heavy_requests_queue_while_light_ones_pass_and_no_memory_is_a_503():
    heavy = {"texts": ["wait", " " * 200_000]}
    with serving(tagger := Gated()) as port, ThreadPoolExecutor(2) as clients:
        answers = [clients.submit(ask, port, heavy) for _ in range(2)]
        assert tagger.waiting.wait(PATIENCE)
        assert ask(port, {"texts": ["vast"]})[0] == 503
        assert ask(port, {"texts": [TEXT]})[0] == 200
        assert sum("wait" in call for call in tagger.calls) == 1
        tagger.go.set()
        assert [each.result()[0] for each in answers] == [200, 200]


def test_a_bad_text_fails_no_other_request_of_its_batch():
    with held_batcher(tagger := Gated()) as submit:
        before, bad, after = map(submit, [TEXT, "bad", "Lisbon"])
    assert tagger.calls[1] == [TEXT, "bad", "Lisbon"]
    assert isinstance(bad.exception(), ChaintagError)
    assert json.loads(before.result()) == results([TEXT])
    assert json.loads(after.result()) == results(["Lisbon"])


def test_short_requests_of_one_turn_share_a_call_on_the_event_loop():
    async def submit_all(batcher):
        requests = [TagRequest(texts=[text]) for text in (TEXT, "gone", "bad")]
        assert all(batcher.takes(request, 100) for request in requests)
        assert not batcher.takes(requests[0], 5000)
        assert not batcher.takes(TagRequest(texts=["a"], nbest=2), 100)
        good, gone, bad = (batcher.submit(request, 6000) for request in requests)
        assert not batcher.takes(requests[0], 100)
        gone.cancel()
        return await asyncio.gather(good, bad, return_exceptions=True)

    tagger = Gated()
    tagger.is_quick = True
    good, bad = asyncio.run(submit_all(LoopBatcher(tagger)))
    assert tagger.calls[0] == [TEXT, "bad"]
    assert json.loads(good) == results([TEXT])
    assert isinstance(bad, ChaintagError)


def test_a_client_that_offers_http_2_is_answered_in_http_1(port):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    with connect(port) as connection:
        for headers in {}, offer, offer, {}, offer | {"Connection": "close, Upgrade"}:
            connection.request("POST", "/tag", json.dumps({"texts": [TEXT]}), headers)
            assert answer(connection) == (200, results([TEXT]))


@pytest.mark.parametrize("size", [7, 1000])
def test_offers_of_http_2_may_be_pipelined_and_arrive_in_pieces(port, size):
    start = b"POST /tag HTTP/1.1\r\nHost: here\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n"
    body = b'{"texts": ["Oslo"]}'
    sent = start + b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
    sent += start + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    sent += b"GET /health HTTP/1.1\r\nHost: here\r\nConnection: close\r\n\r\n"
    with socket.create_connection(("127.0.0.1", port), PATIENCE) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for at in range(0, len(sent), size):
            connection.sendall(sent[at : at + size])
        received = b"".join(iter(lambda: connection.recv(4096), b""))
    assert (received.count(b"HTTP/1.1 200"), received.count(b'"tokens": ["Oslo"]')) == (3, 2)


def test_headers_without_end_are_refused(port):
    with socket.create_connection(("127.0.0.1", port), PATIENCE) as connection:
        start = b"POST /tag HTTP/1.1\r\nX-Long: "
        connection.sendall(start.ljust(65_537, b"x"))
        assert connection.recv(12) == b"HTTP/1.1 400"


@pytest.mark.parametrize("is_quick", [False, True])
def test_a_text_that_the_model_refuses_gives_422(is_quick):
    tagger = Gated()
    tagger.is_quick = is_quick
    with serving(tagger) as port:
        assert ask(port, {"texts": ["bad"]}) == (422, {"detail": "this text is bad"})


def test_a_model_that_needs_further_columns_is_refused_at_the_start():
    tagger = Gated()
    tagger.columns = (2,)
    with pytest.raises(ChaintagError, match=r"needs further columns \(2\)"):
        make_app(tagger)
