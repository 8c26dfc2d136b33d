"""The workbench as a web application, and serving it."""

import mimetypes
import socket
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyio
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

import aftermap.reports
from aftermap.api.workbench.bench import Workbench
from aftermap.api.workbench.home import NotFoundError, TooLargeError
from aftermap.apps.web.guard import Access, Guard, problem
from aftermap.apps.web.routes import router
from aftermap.core.errors import AftermapError, InputError
from aftermap.core.version import __version__

_STATIC = Path(__file__).parent / "static"
_VENDOR = Path(aftermap.reports.__file__).parent / "vendor"
_TILES_AT_ONCE = 2
_STATUSES = {NotFoundError: 404, TooLargeError: 413, InputError: 400}


def create_app(workbench: Workbench, access: Access | None = None) -> FastAPI:
    # Windows can have scripts registered as plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPI(title="Aftermap workbench", version=__version__, docs_url=None, redoc_url=None)
    app.state.workbench, app.state.drawing = workbench, anyio.Semaphore(_TILES_AT_ONCE)
    app.include_router(router)
    app.add_api_route("/", lambda: FileResponse(_STATIC / "index.html"), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.mount("/vendor", StaticFiles(directory=_VENDOR))
    for kind in (AftermapError, RequestValidationError, HTTPException, ClientDisconnect):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guard, access=access or Access())
    return app


def listen(access: Access, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
        listener = socket.create_server((access.host, port), family=family)
    except OSError as error:
        raise InputError(
            f"--host {access.host} --port {port}: {error.strerror}. Choose another port, or 0 for any free one."
        ) from error
    # Otherwise each small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(workbench: Workbench, access: Access, listener: socket.socket, *, on_ready: Callable[[str], None]) -> None:
    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            # First, so that requests which wait for a run return.
            workbench.close()
            await super().shutdown(sockets)

    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    options: dict[str, Any] = {"log_level": "warning", "timeout_graceful_shutdown": 2, "proxy_headers": False}
    server = Server(uvicorn.Config(create_app(workbench, access), **options))
    threading.Thread(target=workbench.state, daemon=True).start()
    on_ready(f"http://{f'[{host}]' if ':' in host else host}:{port}/{f'?token={access.token}' if access.token else ''}")
    server.run([listener])


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, each['loc'][1:])) or 'body'}: {each['msg']}." for each in error.errors()[:5])
        return problem(422, " ".join(faults))
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail)
    if isinstance(error, ClientDisconnect):
        return problem(400, "The request was cut short.")
    return problem(next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 500), str(error))
