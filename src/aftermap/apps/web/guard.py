"""Who may talk to the workbench, and what its pages may load."""

import hmac
import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from aftermap.core.errors import InputError

_LEAST_TOKEN, _MOST_JSON_BYTES = 16, 2**20
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; font-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class Access:
    """The address to listen on. It cannot be made for another address than loopback without a token."""

    host: str = "127.0.0.1"
    token: str | None = None

    def __post_init__(self) -> None:
        if self.token is None and not is_loopback(self.host):
            raise InputError(
                f"--host {self.host}: other machines could reach the workbench, so it needs a secret. "
                "Give one with --token, or in AFTERMAP_TOKEN."
            )
        if self.token is not None:
            plain = self.token.isascii() and all(sign.isalnum() or sign in "-_.~" for sign in self.token)
            if len(self.token) < _LEAST_TOKEN or not plain:
                raise InputError(f"--token: use at least {_LEAST_TOKEN} letters, digits, hyphens or underscores.")

    def answers_to(self, name: str) -> bool:
        """Another site's name can be pointed at this machine, so only an address or the stated name will do."""
        if is_loopback(name) or name == self.host.lower():
            return True
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return False
        return not is_loopback(self.host)

    def accepts(self, offered: str | None) -> bool:
        return self.token is None or hmac.compare_digest((offered or "").encode(), self.token.encode())


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] == "http":
            await (self._intercept(Request(scope)) or self._app)(scope, receive, with_headers)
        elif scope["type"] == "lifespan":
            await self._app(scope, receive, send)

    def _intercept(self, request: Request) -> Response | None:
        headers, path, host = request.headers, request.scope["path"], request.headers.get("host", "")
        try:
            address = urlsplit(f"//{host}")
            # Browsers share cookies between the ports of one host.
            name, cookie = address.hostname or "", f"aftermap-{address.port}"
        except ValueError:
            name, cookie = "", ""
        if "@" in host or not self._access.answers_to(name):
            return problem(403, "The workbench does not answer to this host name. Use the address that it printed.")
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and path != "/"
        if foreign or headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}"):
            return problem(403, "The workbench takes no request from another site's page.")
        if self._access.token and path == "/" and self._access.accepts(request.query_params.get("token")):
            response = RedirectResponse("/", status_code=303)
            response.set_cookie(cookie, self._access.token, httponly=True, samesite="lax")
            return response
        bearer = headers.get("authorization", "").removeprefix("Bearer ")
        # The page holds no data, and asks for the token itself.
        page = request.method == "GET" and (path == "/" or path.startswith(("/static/", "/vendor/")))
        if not (page or self._access.accepts(bearer) or self._access.accepts(request.cookies.get(cookie))):
            refusal = problem(401, "This workbench needs its token. Open the address that it printed, with ?token=.")
            refusal.headers["WWW-Authenticate"] = "Bearer"
            return refusal
        if not (length := headers.get("content-length", "0")).isdecimal():
            return problem(400, "Content-Length is not a number.")
        upload = request.method == "PUT" and path.startswith("/api/v1/files/")
        if not upload and ("transfer-encoding" in headers or int(length) > _MOST_JSON_BYTES):
            return problem(413, "A request other than an upload must state its length, of at most 1 MB.")
        return None


def problem(status: int, text: str) -> JSONResponse:
    return JSONResponse({"error": text.encode(errors="replace").decode()}, status_code=status)
