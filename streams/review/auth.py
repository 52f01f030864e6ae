"""Who may use the review page."""

import hmac
import ipaddress
import socket
from collections.abc import Sequence
from dataclasses import dataclass

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from pss_inference.errors import PssError

_COOKIE = "pss-review"
_SHORTEST_TOKEN = 12
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _address(host)) and address.is_loopback)


def _same(given: str, token: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), token.encode(errors="replace"))


@dataclass(frozen=True)
class Authorizer:
    """The checks of a request's host, origin and token."""

    host: str = "127.0.0.1"
    token: str | None = None
    names: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not (self.token or (_is_loopback(self.host) and not self.names)):
            raise PssError("beyond loopback, the review page needs a token: set PSS_TOKEN")
        if self.token and len(self.token) < _SHORTEST_TOKEN:
            raise PssError(f"the token must have at least {_SHORTEST_TOKEN} characters")

    def _is_ours(self, host: str) -> bool:
        """Another site can point its own name at this address, but cannot use a bare address."""
        if _is_loopback(host) or host in map(str.lower, self.names):
            return True
        own = host in (self.host.lower(), socket.gethostname().lower()) or _address(host)
        return bool(own) and not _is_loopback(self.host)

    def _admit(self, request: web.Request) -> None:
        try:
            host = request.url.host or ""
        except ValueError:
            host = ""
        if not self._is_ours(host):
            raise web.HTTPForbidden(text="This name is not allowed: see --allow-host.")
        site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
        is_link = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
        foreign = site in ("cross-site", "same-site") and not (is_link and request.path == "/")
        if foreign or origin not in (None, f"http://{request.host}", f"https://{request.host}"):
            raise web.HTTPForbidden(text="Requests from other sites are refused.")
        if request.method == "POST" and request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="Send JSON.")
        if self.token:
            self._check_token(request, self.token)

    def _check_token(self, request: web.Request, token: str) -> None:
        session = hmac.digest(token.encode(errors="replace"), b"session", "sha256").hex()
        if _same(request.query.get("token", ""), token):
            redirect = web.HTTPSeeOther("/")  # Which takes it out of the address bar.
            redirect.set_cookie(_COOKIE, session, httponly=True, samesite="Lax")
            raise redirect
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not (_same(bearer, token) or _same(request.cookies.get(_COOKIE, ""), session)):
            raise web.HTTPUnauthorized(text="Open this page as /?token=YOUR-TOKEN")

    def middleware(self) -> Middleware:
        @web.middleware
        async def authorizer(request: web.Request, handler: Handler) -> web.StreamResponse:
            self._admit(request)
            response = await handler(request)
            response.headers.update(_HEADERS)
            response.headers.setdefault("Cache-Control", "no-cache")
            return response

        return authorizer
