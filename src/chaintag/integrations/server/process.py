"""The server as a process: its socket and its signals."""

import asyncio
import gc
import os
import signal
import socket
import sys
from typing import Any

import httptools
import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from chaintag.errors import ChaintagError

_MOST_HEADER_BYTES = 65_536


class _RequestParser(httptools.HttpRequestParser):
    """It stops after the headers of a request to change protocols, and keeps what follows."""

    unread = b""

    def feed_data(self, data: Any) -> None:
        try:
            super().feed_data(data)
        except httptools.HttpParserUpgrade as stop:
            self.unread = data[stop.args[0] :]


class _Protocol(HttpToolsProtocol):
    """uvicorn's fast HTTP parser, mended where it differs from the slow one.

    By itself it takes headers of any size, and drops the body of a request that offers HTTP/2.
    Here such a request is parsed a second time, without its offer.
    """

    parser: _RequestParser
    _bytes_without_body = 0
    _head_without_offer = b""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_parser()

    def data_received(self, data: bytes) -> None:
        self._bytes_without_body += len(data)
        super().data_received(data)
        while head := self._head_without_offer:
            self._head_without_offer, unread = b"", self.parser.unread
            self._start_parser()
            super().data_received(head + unread)
        if self._bytes_without_body > _MOST_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"A request's headers may have {_MOST_HEADER_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        if not (self.parser.should_upgrade() and b"upgrade" in dict(self.headers)):
            super().on_headers_complete()
            return
        version = self.parser.get_http_version().encode()
        lines = [b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)]
        lines += [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
        self._head_without_offer = b"\r\n".join([*lines, b"", b""])

    def on_body(self, body: bytes) -> None:
        self._bytes_without_body = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self._head_without_offer:
            self._bytes_without_body = 0
            super().on_message_complete()

    def _start_parser(self) -> None:
        self.parser = _RequestParser(self)
        # As in uvicorn: bytes after a connection's last request do not cost it its answer.
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)


def serve(app: FastAPI, host: str, port: int) -> None:
    """Serves until SIGTERM, and returns once the open requests have their answers."""
    server = uvicorn.Server(configure(app))

    def stop(*_: object) -> None:
        server.should_exit = True

    # Once it has stopped, uvicorn raises the signal again, which would otherwise kill the process.
    signal.signal(signal.SIGTERM, stop)
    with listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        address = f"[{address}]" if ":" in address else address
        print(f"serving on http://{address}:{port}", file=sys.stderr, flush=True)
        # Records are many and short-lived. Each full collection would walk the libraries too.
        gc.freeze()
        try:
            server.run([listener])
        finally:
            gc.unfreeze()


def configure(app: FastAPI) -> uvicorn.Config:
    # Idle connections outlast the 60 s for which proxies keep theirs, so none closes under one.
    return uvicorn.Config(
        app,
        http=_Protocol,
        workers=1,
        ws="none",
        log_level="warning",
        access_log=False,
        timeout_keep_alive=75,
    )


def listen(host: str, port: int) -> socket.socket:
    """A listening socket. uvicorn could bind one, but would fail with another exit status."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise ChaintagError(f"cannot find the host {host!r}. Pass another --host.") from None
    # Of a name's addresses, more clients can reach the IPv4 one.
    family, kind, protocol, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    # asyncio turns Nagle's delay off only where a socket names its protocol.
    listener = socket.socket(family, kind, protocol)
    try:
        if os.name == "posix":  # On Windows this would let two servers share the port.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen()
    except OSError as error:
        listener.close()
        raise ChaintagError(
            f"cannot listen on port {port} of {host}: {error.strerror}. "
            "Pass another --port or --host."
        ) from None
    return listener
