"""The review page's HTTP interface."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, closing
from pathlib import Path
from typing import Annotated

from aiohttp import web
from aiohttp.typedefs import Handler
from aiokafka.errors import KafkaError
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from pss_inference.encoding.pool import Pool
from pss_inference.errors import PssError
from pss_inference.segmentation.corrections import Verdict
from pss_inference.segmentation.edits import Edit
from pss_inference.segmentation.events import Action
from streams.kafka.connection import Connection
from streams.kafka.records import MAX_PAGE_NUMBER
from streams.review.auth import Authorizer
from streams.review.backend import ConflictError, ReviewBackend
from streams.review.bus_backend import BusBackend, bus_backend
from streams.review.folder_backend import folder_backend
from streams.review.learning import Learning, LearningSettings, learning_routes
from streams.review.like_doubts import LikeDoubts
from streams.review.status import Mailroom, status_routes
from streams.review.store import Stream
from streams.review.views import stream_list, stream_view
from streams.service.http import ListenAddress, listening, serving_metrics
from streams.service.lifecycle import stop_signal, until_first_ends

log = logging.getLogger(__name__)

USUAL_PORT = 8470
_STATIC = Path(__file__).with_name("static")
_SIDES = {"small": 480, "large": 1800}
_EDIT: TypeAdapter[Edit] = TypeAdapter(Annotated[Edit, Field(discriminator="action")])

Origin = Path | tuple[Connection, Path]  # A folder of `pss split`, or a broker and a data folder.


class _Decision(BaseModel):
    action: Action
    page: int = Field(ge=0, le=2 * MAX_PAGE_NUMBER)
    revision: int = Field(ge=0, lt=2**31)
    clerk: str | None = Field(None, max_length=64)  # Any name that tells one window from another.


def _verdict(action: Action, body: bytes) -> Verdict | Edit | None:
    match action:
        case "undo":
            return None
        case "split" | "join" | "accept":
            return action
    return _EDIT.validate_json(body)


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
        return web.Response(status=503, text="Kafka does not answer")
    except OSError as error:
        return web.Response(status=507, text=f"a file cannot be read or written: {error.strerror}")


def build_app(
    backend: ReviewBackend,
    authorizer: Authorizer,
    learning: Learning,
    mailroom: Mailroom | None = None,
) -> web.Application:
    """With no `mailroom`, the page has no status view."""
    routes = web.RouteTableDef()

    def named(request: web.Request) -> Stream:
        if stream := backend.store.stream(request.match_info["stream"]):
            return stream
        raise web.HTTPNotFound(text="There is no such stream.")

    @routes.get("/")
    async def page(_: web.Request) -> web.FileResponse:
        return web.FileResponse(_STATIC / "index.html")

    @routes.get("/api/streams")
    async def streams(_: web.Request) -> web.Response:
        return web.json_response(stream_list(backend))

    @routes.get("/api/streams/{stream}")
    async def stream(request: web.Request) -> web.Response:
        return web.json_response(stream_view(backend, named(request)))

    @routes.post("/api/streams/{stream}")
    async def decide(request: web.Request) -> web.Response:
        decision = _Decision.model_validate_json(body := await request.read())
        verdict = _verdict(decision.action, body)
        stream_id = named(request).id
        await backend.decide(stream_id, verdict, decision.page, decision.revision, decision.clerk)
        status = 202 if backend.trouble(stream_id) else 200
        return web.json_response(stream_view(backend, named(request)), status=status)

    @routes.get(r"/api/streams/{stream}/{page:\d{1,10}}/{size:small|large}")
    @routes.get(r"/api/streams/{stream}/{page:\d{1,10}}/{size:small|large}/{turn:90|180|270}")
    async def picture(request: web.Request) -> web.Response:
        number, side = int(request.match_info["page"]), _SIDES[request.match_info["size"]]
        turn = int(request.match_info.get("turn", 0))
        jpeg = await backend.picture(named(request).id, number, side, turn)
        cached = {"Cache-Control": "private, max-age=3600"}
        return web.Response(body=jpeg, content_type="image/jpeg", headers=cached)

    app = web.Application(middlewares=[authorizer.middleware(), _errors], client_max_size=4096)
    app.add_routes([*routes, *learning_routes(learning), web.static("/static", _STATIC)])
    if mailroom:
        app.add_routes(status_routes(mailroom, backend.store))
    return app


def _open_backend(origin: Origin, pool: Pool) -> AbstractAsyncContextManager[ReviewBackend]:
    return folder_backend(origin, pool) if isinstance(origin, Path) else bus_backend(*origin, pool)


async def review(
    origin: Origin,
    authorizer: Authorizer,
    port: int | None,
    metrics_address: ListenAddress,
    learning_settings: Callable[[], LearningSettings],
    mailroom: Mailroom | None = None,
) -> None:
    """`learning_settings` makes folders, so it is called only once the origin has proved sound."""
    stop = stop_signal()
    async with AsyncExitStack() as stack:
        pool = stack.enter_context(closing(Pool(2, preload=ReviewBackend.__module__)))
        backend = await stack.enter_async_context(_open_backend(origin, pool))
        if isinstance(backend, BusBackend):
            metrics = serving_metrics(backend.metrics, metrics_address, backend.healthy)
            await stack.enter_async_context(metrics)
        learning = Learning(backend, learning_settings())
        app = build_app(backend, authorizer, learning, mailroom)
        address = ListenAddress(authorizer.host, port)
        url = await stack.enter_async_context(listening(app, address, USUAL_PORT))
        log.info("the review page is at %s", url)
        await until_first_ends(
            backend.follow(), LikeDoubts(backend).run(), learning.run(), stop.wait()
        )


async def export(origin: Origin, folder: Path) -> AsyncIterator[Path]:
    with closing(Pool(1, preload=ReviewBackend.__module__)) as pool:
        async with _open_backend(origin, pool) as backend:
            if not (reviewed := backend.store.reviewed()):
                raise PssError("no stream has been reviewed to its end")
            async for path in backend.export(folder, reviewed):
                yield path
