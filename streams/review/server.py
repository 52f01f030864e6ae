"""The review page's HTTP interface."""

import logging
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, closing
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from aiohttp import web
from aiohttp.typedefs import Handler
from aiokafka.errors import KafkaError
from pydantic import BaseModel, Field, ValidationError

from pss_inference.corrections import Verdict
from pss_inference.errors import PssError
from pss_inference.pool import Pool
from streams.access import Access
from streams.metrics import Listener, listening
from streams.review.book import Book, Stream
from streams.review.desk import ConflictError, Desk
from streams.review.guard import Guard
from streams.review.on_bus import bus_desk
from streams.review.on_folder import folder_desk
from streams.running import stop_signal, until_first_ends
from streams.wire import MAX_PAGE_NUMBER

log = logging.getLogger(__name__)

USUAL_PORT = 8470
_STATIC = Path(__file__).with_name("static")
_SIDES = {"small": 200, "large": 1800}
_MOST_STREAMS = 200

Origin = Path | tuple[Access, Path]  # A folder of `pss split`, or a broker and a data folder.


class _Decision(BaseModel):
    action: Verdict | Literal["undo"]
    page: int = Field(ge=0, le=2 * MAX_PAGE_NUMBER)
    revision: int


def _view(book: Book, stream: Stream) -> dict[str, Any]:
    documents = [(one, [*one.places]) for one in book.documents(stream.id)]
    held = {page for _, pages in documents for page in pages}
    # A doubt about a page of the document still open must wait for that document.
    doubts = {page for one, _ in documents for page in one.review_pages}
    doubts = {page for page in doubts if stream.closed or page <= stream.last_page}
    missing, shown = doubts - held, []
    for one, pages in documents:
        lost = missing.intersection(one.review_pages)
        missing -= lost
        shown.append({"id": one.document, "pages": sorted([*pages, *lost]), "missing": [*lost]})
    made = book.latest(stream.id)
    undo = made and {"action": made.action, "page": made.page}
    return asdict(stream) | {"documents": shown, "doubts": sorted(doubts), "undo": undo}


@web.middleware
async def _errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ValidationError:
        return web.Response(status=400, text="That is not a decision.")
    except PssError as error:
        return web.Response(
            status=409 if isinstance(error, ConflictError) else 422, text=str(error)
        )
    except (TimeoutError, KafkaError):
        return web.Response(status=503, text="Kafka does not answer.")


def build_app(desk: Desk, guard: Guard) -> web.Application:
    routes = web.RouteTableDef()

    def named(request: web.Request) -> Stream:
        if stream := desk.book.stream(request.match_info["stream"]):
            return stream
        raise web.HTTPNotFound(text="There is no such stream.")

    @routes.get("/")
    async def page(_: web.Request) -> web.FileResponse:
        return web.FileResponse(_STATIC / "index.html")

    @routes.get("/api/streams")
    async def streams(_: web.Request) -> web.Response:
        return web.json_response([asdict(one) for one in desk.book.streams(_MOST_STREAMS)])

    @routes.get("/api/streams/{stream}")
    async def stream(request: web.Request) -> web.Response:
        return web.json_response(_view(desk.book, named(request)))

    @routes.post("/api/streams/{stream}")
    async def decide(request: web.Request) -> web.Response:
        decision = _Decision.model_validate_json(await request.read())
        verdict = None if decision.action == "undo" else decision.action
        await desk.decide(named(request).id, verdict, decision.page, decision.revision)
        return web.json_response(_view(desk.book, named(request)))

    @routes.get(r"/api/streams/{stream}/{page:\d{1,10}}/{size:small|large}")
    async def picture(request: web.Request) -> web.Response:
        number, side = int(request.match_info["page"]), _SIDES[request.match_info["size"]]
        jpeg = await desk.picture(named(request).id, number, side)
        cached = {"Cache-Control": "private, max-age=3600"}
        return web.Response(body=jpeg, content_type="image/jpeg", headers=cached)

    app = web.Application(middlewares=[guard.middleware(), _errors], client_max_size=4096)
    app.add_routes([*routes, web.static("/static", _STATIC)])
    return app


def _open_desk(origin: Origin, pool: Pool) -> AbstractAsyncContextManager[Desk]:
    return folder_desk(origin, pool) if isinstance(origin, Path) else bus_desk(*origin, pool)


async def review(origin: Origin, guard: Guard, port: int | None) -> None:
    stop = stop_signal()
    with closing(Pool(2, preload=Desk.__module__)) as pool:
        async with (
            _open_desk(origin, pool) as desk,
            listening(build_app(desk, guard), Listener(guard.host, port), USUAL_PORT) as url,
        ):
            log.info("the review page is at %s", url)
            await until_first_ends(desk.follow(), stop.wait())


async def export(origin: Origin, folder: Path) -> AsyncIterator[Path]:
    with closing(Pool(1, preload=Desk.__module__)) as pool:
        async with _open_desk(origin, pool) as desk:
            async for path in desk.export(folder):
                yield path
