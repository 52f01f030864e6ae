"""The status view's routes: what `pss status` knows, retries, and files dropped on the page."""

import os
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from typing import Protocol

from aiohttp import web
from pydantic import BaseModel

from pss_inference.errors import PssError
from pss_inference.scans.folders import is_system_file
from pss_inference.storage.files import free_name
from streams.review.store import ReviewStore
from streams.service.lifecycle import in_thread

_SET_ASIDE = "set aside"
_MOST_ROWS = 200
_MOST_BYTES = 2**30
_LONGEST_NAME = 200


class Reporter(Protocol):
    """A part of the mailroom that `pss status` and `pss retry` ask, such as the inbox."""

    def status(self, folder: Path, name: str | None, /) -> Iterator[tuple[str, str, str]]: ...

    def retry(self, folder: Path, name: str | None, /) -> Iterator[str]: ...


@dataclass(frozen=True)
class Mailroom:
    """The other services' folders. They are given, since no service imports another."""

    parts: Mapping[str, tuple[Reporter, Path]]  # By what they report on: "scan" or "document".
    inbox: Path | None

    def rows(self) -> list[dict[str, str]]:
        """Those that are set aside come first."""
        rows = [
            {"kind": kind, "name": name, "state": state, "reason": reason}
            for kind, (reporter, folder) in self.parts.items()
            for name, state, reason in reporter.status(folder, None)
        ]
        return sorted(rows, key=lambda row: row["state"] != _SET_ASIDE)

    def retry(self, kind: str, name: str) -> list[str]:
        """Only a listed name is passed on, since a part of one, or none, would match others."""
        if (kind, name, _SET_ASIDE) not in [
            (r["kind"], r["name"], r["state"]) for r in self.rows()
        ]:
            raise PssError("it is no longer set aside")
        reporter, folder = self.parts[kind]
        return [*reporter.retry(folder, name)]


class _Retry(BaseModel):
    kind: str
    name: str


def status_routes(mailroom: Mailroom, store: ReviewStore) -> web.RouteTableDef:
    routes = web.RouteTableDef()

    @routes.get("/api/status")
    async def status(_: web.Request) -> web.Response:
        rows = await in_thread(mailroom.rows)
        today = store.totals_since(datetime.combine(date.today(), time()).timestamp())
        shown = {"rows": rows[:_MOST_ROWS], "more": len(rows[_MOST_ROWS:]), "today": today}
        return web.json_response(shown | {"has_inbox": bool(mailroom.inbox)})

    @routes.post("/api/status/retry")
    async def retry(request: web.Request) -> web.Response:
        try:
            # Unlike pydantic's parser, this one takes the names of files that are not UTF-8.
            asked = _Retry.model_validate(await request.json())
        except ValueError:
            raise web.HTTPBadRequest(text="Name a scan or a document.") from None
        return web.json_response(await in_thread(mailroom.retry, asked.kind, asked.name))

    @routes.put("/api/inbox")
    async def scan(request: web.Request) -> web.Response:
        if not mailroom.inbox:
            raise PssError("this page has no inbox")
        return web.json_response(await _receive(request, mailroom.inbox))

    return routes


async def _receive(request: web.Request, inbox: Path) -> str:
    """The file appears whole or not at all, and never in another's place. Gives its name."""
    name = request.query.get("name", "")
    is_plain = name == Path(name).name and name.isprintable() and Path(name).suffix
    if not is_plain or is_system_file(Path(name)) or len(name.encode()) > _LONGEST_NAME:
        raise PssError(f"its name must be like scan.pdf, and of at most {_LONGEST_NAME} bytes")
    if (
        not 0 < (request.content_length or 0) <= _MOST_BYTES
        or "Content-Encoding" in request.headers
    ):
        raise PssError("it must not be empty, encoded for transfer, or larger than 1 GiB")
    partial = inbox / f".{uuid.uuid4().hex}.partial"  # The watcher passes over hidden files.
    try:
        with partial.open("wb") as file:
            async for chunk in request.content.iter_any():
                file.write(chunk)
            file.flush()
            await in_thread(os.fsync, file.fileno())
        return partial.rename(free_name(inbox / name)).name
    finally:
        partial.unlink(missing_ok=True)
