"""Admit only the holder of the link, from the app's own pages.

The secret is the first part of every address. A cookie would also go to every other port of this computer.
"""

import secrets
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.utils import redirect
from werkzeug.wrappers import Request, Response

ADDRESS = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    # The pages show examinees' rows, which must not stay in the browser's cache.
    "Cache-Control": "no-store",
}


class Guard:
    """A WSGI application around another."""

    def __init__(self, app: WSGIApplication, port: int) -> None:
        self._app, self._secret = app, secrets.token_urlsafe(24)
        self._hosts = {f"{ADDRESS}:{port}", f"localhost:{port}"}
        self._root = f"http://{ADDRESS}:{port}"
        self._ticket: str | None = None
        self.link = f"{self._root}/{self._secret}/"

    def single_use_link(self) -> str:
        """Return a link to start a browser with, since other users can read a program's arguments."""
        self._ticket = secrets.token_urlsafe(24)
        return f"{self._root}/{self._ticket}"

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        response = self._response(Request(environ))
        response.headers.update(_HEADERS)
        return response(environ, start_response)

    def _response(self, request: Request) -> Response:
        first, _, rest = request.environ["PATH_INFO"].removeprefix("/").partition("/")
        if request.headers.get("Host") not in self._hosts:
            return Response("difkit answers only under its own address.", 403)
        if _from_elsewhere(request):
            return Response("difkit answers only its own pages.", 403)
        if self._ticket and _is_same(first, self._ticket):
            self._ticket = None
            return redirect(self.link)
        if not _is_same(first, self._secret):
            return Response("Open the link that difkit printed in its window. It changes at each start.", 403)
        inner = request.environ | {"SCRIPT_NAME": f"/{first}", "PATH_INFO": f"/{rest}"}
        return Response.from_app(self._app, inner)


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())


def _from_elsewhere(request: Request) -> bool:
    """Say whether another site sent the request. It may only hold the link, for the user to follow."""
    headers, own = request.headers, f"http://{request.headers['Host']}"
    followed = request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
    foreign = headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    return headers.get("Origin", own) != own or (foreign and not followed)
