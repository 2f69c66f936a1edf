"""Where a request goes, what it carries, and what each of a server's faults leads to."""

from contextlib import closing
from urllib.parse import urlsplit

import httpx2
import pytest

from chaintag.errors import ChaintagError
from chaintag.prompting.chat import KEY, Chat, key_for
from chaintag.prompting.question import Fault, Question
from tests.chat_server import chat_server, completion, entities, error

TEXT, FOUND = "Take aspirin.", [(5, 12, "DRUG")]


@pytest.fixture
def server(monkeypatch):
    for name in (KEY, "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    with chat_server() as server:
        yield server


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr("time.sleep", (seconds := []).append)
    return seconds


def chat_with(url):
    return closing(Chat(url, Question("small", {"DRUG": "a medicine"})))


def ask(url):
    with chat_with(url) as chat:
        return chat.ask(TEXT)


@pytest.mark.parametrize("end", ["", "/", "/chat/completions"])
def test_a_request_asks_for_structured_output_and_needs_no_key(server, end):
    assert ask(f"{server.url}{end}?api-version=1").spans == FOUND
    (request,) = server.requests
    assert request.path == "/v1/chat/completions?api-version=1"
    assert (request.body["model"], request.body["temperature"]) == ("small", 0)
    schema = request.body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["entities"]["items"]["properties"]["type"]["enum"] == ["DRUG"]
    assert "authorization" not in request.headers


def test_the_environment_sends_nothing_elsewhere_and_adds_only_the_key(server, monkeypatch):
    with chat_server() as other:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "OPENAI_BASE_URL"):
            monkeypatch.setenv(name, other.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.setenv(name, "")
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", "secret")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: secret\nAuthorization: secret")
        monkeypatch.setenv(KEY, "mine\n")
        assert ask(server.url).spans == FOUND
    assert not other.requests
    assert server.requests[0].headers.get_all("authorization") == ["Bearer mine"]
    assert "secret" not in str(server.requests[0].headers)


@pytest.mark.parametrize(
    ("url", "home", "is_sent"),
    [
        ("https://api.openai.com/v1", "", True),
        ("http://localhost:8080/v1", "", True),
        ("https://example.org/v1", "https://example.org/v1", True),
        ("https://example.org/v1", "", False),
        ("http://api.openai.com/v1", "", False),
        ("https://api.openai.co/v1", "", False),
        ("https://api.openai.com/v1", "https://example.org/v1", False),
    ],
)
def test_openais_key_is_for_its_own_server_and_this_machine(url, home, is_sent, monkeypatch):
    monkeypatch.delenv(KEY, raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    monkeypatch.setenv("OPENAI_BASE_URL", home)
    assert key_for(urlsplit(url)) == "key" * is_sent


def test_a_redirect_is_not_followed(server):
    with chat_server() as other:
        server.reply = lambda _: (307, "", {"location": f"{other.url}/chat/completions"})
        with pytest.raises(ChaintagError, match=f"redirects to .{other.url}"):
            ask(server.url)
    assert not other.requests


def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_says(server, pauses):
    server.reply = lambda _: len(server.requests) < 7 and error(429, headers={"retry-after": "20"})
    assert ask(server.url).spans == FOUND
    assert pauses == pytest.approx([20] * 6, abs=1)


@pytest.mark.parametrize(
    ("reply", "requests", "advice"),
    [
        (error(401, "bad key sk-12345"), 1, rf'401 "bad key \*\*\*". Set {KEY}'),
        (error(403), 1, "may use this model"),
        (error(404), 1, "Check --llm and --url"),
        (error(429, code="insufficient_quota"), 1, "Add credit"),
        (error(429, headers={"retry-after": "3600"}), 1, "later"),
        (error(429), 13, "later"),
    ],
)
def test_an_error_that_every_sentence_would_meet_stops_the_run(
    server, monkeypatch, reply, requests, advice
):
    monkeypatch.setenv(KEY, "sk-12345")
    server.reply = lambda _: reply
    with pytest.raises(ChaintagError, match=advice):
        ask(server.url)
    assert len(server.requests) == requests


@pytest.mark.parametrize(
    ("reply", "requests", "fault"),
    [
        (error(400, code="context_length_exceeded"), 1, Fault.FAILED),
        (error(403, "flagged"), 1, Fault.FAILED),
        (error(500), 4, Fault.FAILED),
        (error(200), 1, Fault.FAILED),
        ((200, "<html>", {}), 1, Fault.FAILED),
        ((200, {"choices": []}, {}), 1, Fault.FAILED),
        (completion(entities(), "error"), 1, Fault.FAILED),
        (completion(entities(), "length"), 1, Fault.CUT_OFF),
        (completion(entities(), "content_filter"), 1, Fault.REFUSED),
        (completion(None, refusal="I cannot."), 1, Fault.REFUSED),
        (completion(None, refusal=None), 1, Fault.MALFORMED),
    ],
)
def test_a_fault_of_one_sentence_leaves_it_unlabelled(server, reply, requests, fault):
    server.reply = lambda request: request.text == TEXT and reply
    with chat_with(server.url) as chat:
        assert chat.ask("Take nothing.").fault is None
        assert chat.ask(TEXT).fault == fault
    assert len(server.requests) == 1 + requests


def test_a_reply_that_breaks_off_is_tried_a_few_times(server, pauses):
    server.reply = lambda _: (200, "{", {"content-length": "99"})
    with pytest.raises(ChaintagError, match="the connection failed"):
        ask(server.url)
    assert len(server.requests) == 4


def test_a_request_that_took_too_long_is_not_paid_for_again(server, monkeypatch):
    def send(_, request, **__):
        sent.append(request)
        raise httpx2.ReadTimeout("timed out")

    sent = []
    monkeypatch.setattr(httpx2.Client, "send", send)
    assert (ask(server.url).fault, len(sent)) == (Fault.FAILED, 1)


def test_parameters_that_a_server_rejects_give_way_once_and_for_all(server):
    def reply(request):
        for name in {"temperature", "max_tokens"} & {*request.body}:
            return error(400, "Unsupported parameter", param=name)
        is_schema = request.body["response_format"]["type"] == "json_schema"
        return is_schema and error(500, "This response_format type is unavailable")

    server.reply = reply
    with chat_with(server.url) as chat:
        assert chat.ask(TEXT).spans == FOUND
        before = len(server.requests)
        assert chat.ask(TEXT).spans == FOUND
    assert len(server.requests) == before + 1
    assert "max_completion_tokens" in server.requests[-1].body


@pytest.mark.parametrize("url", ["", "localhost:8080", "http://[", "http://me:secret@localhost"])
def test_what_is_no_plain_address_is_refused_without_being_shown(url):
    with pytest.raises(ChaintagError, match="--url must") as raised:
        chat_with(url)
    assert "secret" not in str(raised.value)
