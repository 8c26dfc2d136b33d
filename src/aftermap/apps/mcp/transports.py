"""Serving over standard input and output, or over HTTP on loopback."""

import socket
from collections.abc import Callable
from typing import Any, TextIO

import anyio
import uvicorn
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings

from aftermap.core.errors import InputError

_LOOPBACK = "127.0.0.1"


def serve_stdio(server: Server[Any], wire: TextIO) -> None:
    async def serve() -> None:
        async with stdio_server(stdout=anyio.wrap_file(wire)) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)


def serve_http(server: Server[Any], port: int, *, on_ready: Callable[[str], None]) -> None:
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise InputError(f"--port {port}: {error.strerror}. Choose another, or 0 for any free one.") from error
    with listener:
        port = listener.getsockname()[1]
        hosts = [f"{name}:{port}" for name in (_LOOPBACK, "localhost")]
        security = TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=[f"http://{x}" for x in hosts])
        app = server.streamable_http_app(transport_security=security)
        on_ready(f"http://{hosts[0]}/mcp")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)).run([listener])
