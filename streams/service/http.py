"""A service's HTTP server, and its endpoints for metrics and health."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from pss_inference.errors import PssError
from streams.service.metrics import Metrics

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ListenAddress:
    """The address at which a server is to listen."""

    host: str = "127.0.0.1"
    port: int | None = None  # None takes the service's own, or a free one if that is in use.


@asynccontextmanager
async def listening(app: web.Application, address: ListenAddress, usual: int) -> AsyncIterator[str]:
    """Gives its URL."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        for port in (usual, 0) if address.port is None else (address.port,):
            try:
                await web.TCPSite(runner, address.host, port).start()
                break
            except OSError as error:
                cause = error.strerror
        else:
            raise PssError(f"cannot listen on {address.host}:{address.port}: {cause}")
        host, port = runner.addresses[0][:2]
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    finally:
        await runner.cleanup()


@asynccontextmanager
async def serving_metrics(
    metrics: Metrics,
    address: ListenAddress,
    healthy: Callable[[], bool] = lambda: True,
    ready: Callable[[], bool] = lambda: True,
) -> AsyncIterator[None]:
    """It runs on the service's own loop, so a stuck service stops answering."""

    async def scrape(_: web.Request) -> web.Response:
        body = generate_latest(metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    def probe(test: Callable[[], bool]) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def answer(_: web.Request) -> web.Response:
            return web.Response(text="ok\n") if test() else web.Response(status=503, text="no\n")

        return answer

    app = web.Application()
    app.router.add_get("/metrics", scrape)
    app.router.add_get("/healthz", probe(healthy))
    app.router.add_get("/readyz", probe(ready))
    async with listening(app, address, metrics.default_port) as url:
        log.info("metrics at %s/metrics", url)
        yield
