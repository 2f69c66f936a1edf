"""Puts a question to a server that speaks OpenAI's chat protocol, and to nobody else."""

import json
import os
from http import HTTPStatus
from threading import Event
from typing import Any, NamedTuple
from urllib.parse import SplitResult, parse_qsl, urlsplit

import httpx2
import openai

from chaintag.data.terminal import quoted
from chaintag.errors import ChaintagError
from chaintag.prompting.question import ChatAnswer, Fault, Question

KEY = "CHAINTAG_LLM_KEY"
_OPENAI = "https://api.openai.com"
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
# The client's pauses double up to 8 s, so that 12 outlast a rate limit that is counted by minutes.
# It keeps to a Retry-After of up to two minutes, and gives up at once on a longer one.
_RETRIES, _RATE_LIMIT_RETRIES = 3, 12
# Room for a model that reasons before it answers, and an end for one that repeats itself.
_MOST_TOKENS = 4096
# The statuses with which servers turn down a parameter that they do not know.
_REJECTIONS = (400, 422, 500)
_ATTEMPT = "x-stainless-retry-count"
_PLAIN_HEADERS = (
    *("host", "accept", "accept-encoding", "connection", "content-type", "content-length"),
    *("user-agent", _ATTEMPT),
)
_ADVICE = {
    HTTPStatus.UNAUTHORIZED: f"Set {KEY} to this server's key.",
    HTTPStatus.PAYMENT_REQUIRED: "Add credit, and run the same command to go on.",
    HTTPStatus.FORBIDDEN: f"Check that the key in {KEY} may use this model.",
    HTTPStatus.NOT_FOUND: "Check --llm and --url, which usually ends in /v1.",
    HTTPStatus.METHOD_NOT_ALLOWED: "Check --url, which usually ends in /v1.",
    HTTPStatus.TOO_MANY_REQUESTS: "Run the same command later to go on, or lower --parallel.",
}


class OptionalParameter(NamedTuple):
    """A part of the request that some servers reject."""

    words: tuple[str, ...]  # by which an error names it
    choices: list[dict[str, Any]]  # the best first; the last is to leave it out


class Chat:
    """One question, for many sentences and threads. Once `stopped` is set, nothing more is sent."""

    def __init__(self, url: str, question: Question) -> None:
        place = _checked(url)
        path = place.path.rstrip("/").removesuffix("/chat/completions")
        self.url, self.question = f"{place.scheme}://{place.netloc}{path}", question
        self.stopped = Event()
        self._key, self._has_answered = key_for(place), False
        try:
            self._client = openai.OpenAI(
                base_url=self.url,
                default_query=dict(parse_qsl(place.query)),
                api_key="unused",  # The connection sends the key, or none.
                max_retries=_RATE_LIMIT_RETRIES,
                http_client=_Connection(place, self._key, self.stopped),
            )
        except (ImportError, ValueError, httpx2.InvalidURL) as error:  # such as a SOCKS proxy's
            raise ChaintagError(f"{self.url}: cannot connect: {error}") from error
        schema = {"name": "entities", "strict": True, "schema": question.schema()}
        formats = [{"type": "json_schema", "json_schema": schema}, {"type": "json_object"}]
        limits = ("max_tokens", "max_completion_tokens")
        self._parameters = (
            OptionalParameter(("temperature",), [{"temperature": 0}, {}]),
            OptionalParameter(limits, [*({name: _MOST_TOKENS} for name in limits), {}]),
            OptionalParameter(
                ("response_format", "json_schema"), [*({"response_format": f} for f in formats), {}]
            ),
        )
        self._chosen = [0] * len(self._parameters)

    def close(self) -> None:
        self.stopped.set()
        self._client.close()

    def ask(self, text: str) -> ChatAnswer:
        """The answer for a sentence. A fault that the next sentence would meet too is raised."""
        try:
            reply = self._request(text)
        except openai.APITimeoutError as error:
            if isinstance(error.__cause__, httpx2.ConnectTimeout):
                raise ChaintagError(f"{self.url}: the server cannot be reached in time") from error
            return ChatAnswer(fault=Fault.FAILED, detail="no answer in time")
        except openai.APIConnectionError as error:
            cause = self._shown(error.__cause__ or error)
            raise ChaintagError(f"{self.url}: the connection failed: {cause}") from error
        except openai.APIStatusError as error:
            detail = f"{error.status_code} {self._shown(error.body)}"
            if advice := self._advice(error.response):
                raise ChaintagError(f"{self.url}: the server says {detail}. {advice}") from error
            return ChatAnswer(fault=Fault.FAILED, detail=detail)
        self._has_answered = True
        return self._answer(reply, text)

    def _request(self, text: str) -> str:
        """The reply's body. A parameter that the server rejects gives way to its next choice."""
        chosen = list(self._chosen)
        while True:
            body: dict[str, Any] = {"model": self.question.model}
            body["messages"] = self.question.messages(text)
            for parameter, choice in zip(self._parameters, chosen, strict=True):
                body |= parameter.choices[choice]
            try:
                reply = self._client.post("/chat/completions", body=body, cast_to=httpx2.Response)
            except openai.APIStatusError as error:
                rejected = [
                    number
                    for number, (words, choices) in enumerate(self._parameters)
                    if choices[chosen[number]] and any(word in str(error.body) for word in words)
                ]
                if not rejected or error.status_code not in _REJECTIONS:
                    raise
                chosen[rejected[0]] += 1
            else:
                self._chosen = chosen
                return reply.text

    def _answer(self, reply: str, text: str) -> ChatAnswer:
        try:
            body = json.loads(reply)
        except (ValueError, RecursionError):
            body = reply
        match body:
            case {"choices": [{"finish_reason": "length"}, *_]}:
                return ChatAnswer(fault=Fault.CUT_OFF)
            case {"choices": [{"finish_reason": "content_filter"}, *_]}:
                return ChatAnswer(fault=Fault.REFUSED, detail="by the server's content filter")
            case {"choices": [{"finish_reason": "error" | "abort"}, *_]}:
                return ChatAnswer(fault=Fault.FAILED, detail="the server broke off")
            case {"choices": [{"message": {"refusal": str(refusal)}}, *_]} if refusal:
                return ChatAnswer(fault=Fault.REFUSED, detail=self._shown(refusal))
            case {"choices": [{"message": {"content": str(content)}}, *_]}:
                return self.question.read(content, text)
            case {"choices": [_, *_]}:
                return ChatAnswer(fault=Fault.MALFORMED)
        return ChatAnswer(fault=Fault.FAILED, detail=f"no chat completion: {self._shown(body)}")

    def _advice(self, response: httpx2.Response) -> str | None:
        """The way out of an error that is not about one sentence."""
        if HTTPStatus.MULTIPLE_CHOICES <= response.status_code < HTTPStatus.BAD_REQUEST:
            target = self._shown(response.headers.get("location"))
            return f"It redirects to {target}. If the text may go there, give that as --url."
        if _is_out_of_credit(response):
            return _ADVICE[HTTPStatus.PAYMENT_REQUIRED]
        if response.status_code == HTTPStatus.FORBIDDEN and self._has_answered:
            return None  # The key works, so a moderator has turned this text down.
        return next((way for code, way in _ADVICE.items() if code == response.status_code), None)

    def _shown(self, said: object) -> str:
        """What the server said, which may repeat the key."""
        for name in ("error", "message"):
            said = said.get(name, said) if isinstance(said, dict) else said
        words = str(said or "")
        return quoted(words.replace(self._key, "***") if self._key else words, 300)


def key_for(place: SplitResult) -> str:
    """The key from the environment. OpenAI's variable is not given away to other providers."""
    is_trusted = _is_openai_server(place) or place.hostname in _THIS_MACHINE
    for name in (KEY, "OPENAI_API_KEY") if is_trusted else (KEY,):
        if key := os.environ.get(name, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise ChaintagError(f"{name} has a character that no key has. Copy it again.")
            return key
    return ""


class _Connection(httpx2.Client):
    """Holds OpenAI's client to one server, and to the retries that can help.

    By itself it follows redirects, hands unencrypted text to a proxy that the environment names,
    and sends any server the headers of OPENAI_CUSTOM_HEADERS, OPENAI_ORG_ID and the like.
    """

    def __init__(self, place: SplitResult, key: str, stopped: Event) -> None:
        # A proxy only passes on an encrypted connection, and may be the one way to the server.
        super().__init__(trust_env=place.scheme == "https", timeout=openai.DEFAULT_TIMEOUT)
        self._is_openai_server, self._key, self._stopped = _is_openai_server(place), key, stopped

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if self._stopped.is_set():
            raise openai.APIConnectionError(message="stopped", request=request)
        for name in list(request.headers):
            if name == "authorization" or not (self._is_openai_server or name in _PLAIN_HEADERS):
                del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"
        is_last = int(request.headers.get(_ATTEMPT, 0)) >= _RETRIES
        options["follow_redirects"] = False
        try:
            response = super().send(request, **options)
            response.read()
        except httpx2.TimeoutException as error:
            # The server may still be at work on the request, and charge for each one.
            if is_last or isinstance(error, httpx2.ReadTimeout):
                raise openai.APITimeoutError(request) from error
            raise
        except httpx2.RequestError as error:
            if is_last:
                raise openai.APIConnectionError(request=request) from error
            raise
        is_limited = response.status_code == HTTPStatus.TOO_MANY_REQUESTS
        if _is_out_of_credit(response) or (is_last and not is_limited):
            response.headers["x-should-retry"] = "false"
        return response


def _is_out_of_credit(response: httpx2.Response) -> bool:
    """That has the status of a rate limit, but waiting does not end it."""
    is_limited = response.status_code == HTTPStatus.TOO_MANY_REQUESTS
    return is_limited and "insufficient_quota" in response.text


def _is_openai_server(place: SplitResult) -> bool:
    """Whether this is the server that the environment's OPENAI_ variables are meant for."""
    home = os.environ.get("OPENAI_BASE_URL") or _OPENAI
    return f"{home}/".lower().startswith(f"{place.scheme}://{place.netloc}/".lower())


def _checked(url: str) -> SplitResult:
    try:
        place = urlsplit(url.strip())
        is_address = place.scheme in ("http", "https") and place.hostname and place.port != 0
    except ValueError:
        is_address = False
    if not is_address:
        raise ChaintagError("--url must be a server's address, such as http://localhost:8080/v1")
    if "@" in place.netloc:
        raise ChaintagError(f"--url must hold no name or password. Put the key in {KEY}.")
    return place
