"""The routes."""

import asyncio
import re
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from chaintag.data.terminal import printable
from chaintag.data.write.output import to_json
from chaintag.errors import ChaintagError
from chaintag.integrations.server.analysis import analyse
from chaintag.integrations.server.batcher import Batcher, LoopBatcher
from chaintag.integrations.server.intake import Intake, Limits, RefusalError, RefusalResponse
from chaintag.integrations.server.messages import (
    PAGE_CHARACTERS,
    Health,
    PageRequest,
    RedactRequest,
    RedactResponse,
    Refusal,
    TagRequest,
    TagResponse,
    parse,
)
from chaintag.runtime.tagger import Tagger

_STATIC = Path(__file__).with_name("static")
_PAGE_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'"}
_LIMITS = Limits()
_REFUSED = (RefusalError, ChaintagError, ClientDisconnect, MemoryError)
_REFUSALS = {
    400: "The body is not JSON in UTF-8.",
    408: "The body took too long to arrive.",
    413: "The body is too large, or too large for its nbest.",
    422: "A field is missing, unknown or wrong, or a text cannot be handled.",
    503: "The server is full. Try again after Retry-After seconds.",
}
# One runs Python while the other runs the network, and one long request does not stop the rest.
_WORKERS = 2
# Heavier requests wait for a worker of their own, so that no two need their memory at once.
_HEAVY = 100_000
_ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://[^/\s*]+")

_router = APIRouter()


class _Service(NamedTuple):
    """What the routes share. FastAPI never frees a closure, so this is kept on the app instead."""

    name: str
    tagger: Tagger
    limits: Limits
    intake: Intake
    patterns: str | None
    workers: Sequence[ThreadPoolExecutor]  # for light requests, and for heavy ones
    batchers: Sequence[Batcher]  # likewise
    loop_batcher: LoopBatcher


class _App(FastAPI):
    """It takes `POST /tag` straight to its route: FastAPI's layers cost more than a sentence."""

    for_other_origins: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self.for_other_origins or self.route_request)(scope, receive, send)

    async def route_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") != "/tag" or scope.get("method") != "POST":
            await super().__call__(scope, receive, send)
            return
        scope["app"] = self
        request = Request(scope, receive)
        try:
            response = await tag(request)
        except _REFUSED as error:
            response = await _refuse(request, error)
        await response(scope, receive, send)


def make_app(
    tagger: Tagger,
    limits: Limits = _LIMITS,
    *,
    name: str = "model",
    patterns: str | None = None,
    origins: Sequence[str] = (),
) -> FastAPI:
    """The server's application.

    `name` is what the page calls the model. `patterns` apply to every request. Browsers let the
    pages of `origins` read the answers.
    """
    if patterns is not None:
        tagger.tag([], patterns=patterns)  # refuses a bad file now, and indexes a good one
    origins = [origin.strip().lower().removesuffix("/") for origin in origins]
    if odd := next((origin for origin in origins if not _ORIGIN.fullmatch(origin)), None):
        raise ChaintagError(f"{odd!r} is no origin. Write it as in https://app.example.org:8443.")
    if tagger.columns:
        raise ChaintagError(
            f"this model needs further columns ({', '.join(map(str, tagger.columns))}), and a "
            "request has only texts and tokens. Use chaintag tag, or train without `columns`."
        )
    # FastAPI's own pages load their scripts from a CDN.
    app = _App(title="chaintag", version=version("chaintag"), docs_url=None, redoc_url=None)
    workers = ThreadPoolExecutor(_WORKERS, "chaintag"), ThreadPoolExecutor(1, "chaintag-heavy")
    batchers = [Batcher(tagger, each, patterns) for each in workers]
    app.state.service = _Service(
        name, tagger, limits, Intake(limits), patterns, workers, batchers, LoopBatcher(tagger)
    )
    if origins:
        app.for_other_origins = CORSMiddleware(
            app.route_request,
            allow_origins=origins,
            allow_methods=("GET", "POST"),
            allow_headers=("Content-Type",),
            expose_headers=("Retry-After",),
        )
    app.include_router(_router)
    app.mount("/_static", StaticFiles(directory=_STATIC))
    for kind in _REFUSED:
        app.add_exception_handler(kind, _refuse)
    return app


def _described(request: type[TagRequest | RedactRequest]) -> dict[str, Any]:
    """A route reads its own body, since FastAPI would read it whole before any limit applied."""
    content = {"application/json": {"schema": request.model_json_schema()}}
    refusals = {code: {"model": Refusal, "description": why} for code, why in _REFUSALS.items()}
    body = {"requestBody": {"required": True, "content": content}}
    return {"responses": refusals, "openapi_extra": body}


@_router.post(
    "/tag",
    operation_id="tag",
    response_model=TagResponse,
    response_description="The records.",
    **_described(TagRequest),
)
async def tag(request: Request) -> Response:
    """Tags raw texts and lists of tokens."""
    service: _Service = request.app.state.service
    async with service.intake.admit(request) as body:
        given = parse(TagRequest, body)
        weight = len(body) * max(given.nbest, 1)
        if weight > (most := service.limits.body_bytes):
            raise RefusalError(
                413,
                f"with nbest {given.nbest}, a body may have {most // given.nbest:,} bytes at most. "
                "Lower it, or send less.",
            )
        if service.patterns is None and service.loop_batcher.takes(given, weight):
            answer = await service.loop_batcher.submit(given, weight)
            return Response(answer, media_type="application/json")
        return await _respond(request, service.batchers[weight > _HEAVY].submit(given, weight))


@_router.post(
    "/redact",
    operation_id="redact",
    response_model=RedactResponse,
    response_description="The texts.",
    **_described(RedactRequest),
)
async def redact(request: Request) -> Response:
    """Replaces the entities and identifiers in texts with placeholders. The server keeps no key."""
    service: _Service = request.app.state.service
    async with service.intake.admit(request) as body:
        given = parse(RedactRequest, body)

        def work() -> bytes:
            key = given.key
            texts = service.tagger.redact(
                given.texts, key=key, types=given.types, patterns=service.patterns
            )
            return to_json({"results": texts} | ({} if key is None else {"key": key})).encode()

        return await _respond(request, service.workers[len(body) > _HEAVY].submit(work))


@_router.get("/health", operation_id="health", response_description="The server is up.")
async def health() -> Health:
    """Answers once the model is loaded, however many requests are waiting."""
    return Health("ok")


@_router.get("/_model", include_in_schema=False)
async def model(request: Request) -> dict[str, str | int]:
    service: _Service = request.app.state.service
    recipe = service.tagger.model.training.recipe
    return {"name": printable(service.name), "recipe": recipe, "limit": PAGE_CHARACTERS}


@_router.post("/_analysis", include_in_schema=False)
async def analysis(request: Request) -> Response:
    service: _Service = request.app.state.service
    async with service.intake.admit(request) as body:
        text = parse(PageRequest, body).text
        work = service.workers[0].submit(analyse, service.tagger, text, await model(request))
        return await _respond(request, work)


@_router.get("/", include_in_schema=False)
async def page() -> Response:
    return FileResponse(_STATIC / "page.html", headers=_PAGE_HEADERS)


@_router.get("/docs", include_in_schema=False)
async def docs() -> Response:
    return FileResponse(_STATIC / "docs.html", headers=_PAGE_HEADERS)


async def _respond(request: Request, work: Future[bytes]) -> Response:
    """Awaits the work, and cancels it if the client leaves, so that retries cannot pile up."""
    answer, gone = asyncio.wrap_future(work), asyncio.ensure_future(request.receive())
    gone.add_done_callback(lambda _: answer.cancel())
    try:
        await asyncio.wait([answer])
    finally:
        gone.cancel()
    if answer.cancelled():
        raise ClientDisconnect
    return Response(answer.result(), media_type="application/json")


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, MemoryError):
        error = RefusalError(503, "the server is out of memory. Try again, or send less at once.")
    refusal = error if isinstance(error, RefusalError) else RefusalError(422, str(error))
    return RefusalResponse(refusal)
