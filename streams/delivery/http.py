"""A request to a target, with each failure as the error that says what to do about it."""

import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx

from streams.delivery.target import RefusedError, UnavailableError

_REFUSALS = {400, 413, 415, 422}  # Any other failure, a bad login too, is not the document's.
_LONGEST_RETRY_AFTER = 86400


def request(client: httpx.Client, method: str, url: str, **options: Any) -> httpx.Response:
    """Errors name neither the URL nor what was sent, which may hold secrets."""
    try:
        response = client.request(method, url, timeout=120, **options)
    except httpx.HTTPError as error:
        raise UnavailableError(f"{type(error).__name__} from {client.base_url.host}") from None
    if response.is_success:
        return response
    status, wait = f"HTTP {response.status_code} {response.reason_phrase}", _retry_after(response)
    if method != "GET" and response.status_code in _REFUSALS and not wait:
        raise RefusedError(f"{status}: {response.text[:500]}")
    raise UnavailableError(status, response.status_code, wait)


def servers_time(response: httpx.Response) -> float:
    """The server's own dates are compared with this, since our clock may differ from its."""
    return _timestamp(response.headers.get("Date", "")) or time.time()


def _retry_after(response: httpx.Response) -> float:
    value = response.headers.get("Retry-After", "")
    seconds = float(value) if value.isdecimal() else _timestamp(value) - servers_time(response)
    return min(max(seconds, 0), _LONGEST_RETRY_AFTER)


def _timestamp(http_date: str) -> float:
    """0 for what is no date."""
    with suppress(ValueError, OverflowError):
        if parsed := parsedate_tz(http_date):
            return mktime_tz(parsed)
    return 0
