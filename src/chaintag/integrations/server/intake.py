"""Reads requests' bodies, within limits on each and on all that are open."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

_LINGER_SECONDS = 5


@dataclass(frozen=True, kw_only=True)
class Limits:
    # A body that is all one sentence takes some hundreds of times its size to tag.
    body_bytes: int = 2**20
    body_seconds: float = 60
    open_requests: int = 512
    open_bytes: int = 64 * 2**20


class RefusalError(Exception):
    """A refused request, with its status. `unread` says that more of the body may still come."""

    def __init__(self, status: int, cause: str, *, unread: bool = False) -> None:
        super().__init__(cause)
        self.status, self.unread = status, unread


class RefusalResponse(JSONResponse):
    def __init__(self, refusal: RefusalError) -> None:
        headers = {503: {"Retry-After": "1"}, 408: {"Connection": "close"}}.get(refusal.status)
        super().__init__({"detail": str(refusal)}, refusal.status, headers)
        self._unread = refusal.unread

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answers at once, and then drops the rest of the body for a while.

        Many clients read only when they have sent it all. To them, a connection that closes
        sooner is a broken pipe with no cause.
        """
        start = {"status": self.status_code, "headers": self.raw_headers}
        await send({"type": "http.response.start", **start})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                while self._unread and (await receive()).get("more_body"):
                    pass
        await send({"type": "http.response.body"})


class Intake:
    """Counts the open requests and their bytes. Only the event loop uses it, so it has no lock."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._requests = self._bytes = 0

    @asynccontextmanager
    async def admit(self, request: Request) -> AsyncIterator[bytearray]:
        """The body, which counts against the limits from its first byte until the block ends."""
        body = bytearray()
        self._requests += 1
        try:
            self._check_bytes(int(request.headers.get("content-length", 0)), unread=True)
            if self._requests > self._limits.open_requests:
                raise RefusalError(503, "too many requests are waiting. Try again.", unread=True)
            await self._fill(body, request.receive)
            yield body
        finally:
            self._requests -= 1
            self._bytes -= len(body)

    async def _fill(self, body: bytearray, receive: Receive) -> None:
        seconds, more = self._limits.body_seconds, True
        try:
            async with asyncio.timeout(seconds):
                while more:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise ClientDisconnect
                    piece, more = message.get("body", b""), message.get("more_body", False)
                    body += piece
                    self._bytes += len(piece)
                    self._check_bytes(len(body), unread=more)
        except TimeoutError:
            raise RefusalError(408, f"the body took more than {seconds:g} s to arrive") from None

    def _check_bytes(self, size: int, *, unread: bool) -> None:
        if size > (most := self._limits.body_bytes):
            cause = f"a body may have {most:,} bytes at most. Send the texts in several requests."
            raise RefusalError(413, cause, unread=unread)
        if self._bytes > self._limits.open_bytes:
            raise RefusalError(503, "too much text is waiting. Try again.", unread=unread)
