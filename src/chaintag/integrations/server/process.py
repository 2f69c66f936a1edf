"""The server as a process: its socket and its signals."""

import gc
import os
import signal
import socket
import sys

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from chaintag.errors import ChaintagError

_MOST_HEADER_BYTES = 65_536


class _Protocol(HttpToolsProtocol):
    """uvicorn's fast HTTP parser, mended where it differs from the slow one.

    By itself it takes headers of any size, and drops the body of a request that offers HTTP/2.
    """

    _bytes_without_body, _is_new = 0, True

    def data_received(self, data: bytes) -> None:
        if self._is_new and b"\nupgrade:" in data[:_MOST_HEADER_BYTES].lower():
            self._hand_over(data)
            return
        self._is_new = False
        self._bytes_without_body += len(data)
        super().data_received(data)
        if self._bytes_without_body > _MOST_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"A request's headers may have {_MOST_HEADER_BYTES:,} bytes.")

    def on_body(self, body: bytes) -> None:
        self._bytes_without_body = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._bytes_without_body = 0
        super().on_message_complete()

    def _hand_over(self, data: bytes) -> None:
        """Gives a new connection to the slow parser, which declines the offer and answers."""
        self.connections.discard(self)
        protocol = H11Protocol(self.config, self.server_state, self.app_state)
        protocol.connection_made(self.transport)
        self.transport.set_protocol(protocol)
        protocol.data_received(data)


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
