"""Prometheus metrics, and the worker's HTTP endpoints. No label holds a stream's name."""

import logging
from collections.abc import Awaitable, Callable

from aiohttp import web
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Info,
    ProcessCollector,
    generate_latest,
)

from pss_inference.errors import PssError
from pss_inference.events import DocumentCompleted, Event, PageRejected, PageSkipped

log = logging.getLogger(__name__)

DEFAULT_PORT = 9464
_SECONDS = (0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1, 2, 5, 15, 60, 300, 1800)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.model = Info("pss_model", "The model in use", registry=registry)
        self.pages = Counter("pss_pages", "Pages decided", registry=registry)
        self.documents = Counter("pss_documents", "Documents completed", registry=registry)
        self.doubtful = Counter(
            "pss_documents_for_review", "Completed documents that need review", registry=registry
        )
        self.rejected = Counter("pss_pages_rejected", "Pages not readable", registry=registry)
        self.skipped = Counter("pss_pages_skipped", "Separator sheets", registry=registry)
        self.open_streams = Gauge("pss_open_streams", "Streams open here", registry=registry)
        self.latency = Histogram(
            "pss_page_latency_seconds",
            "From a record's timestamp to the delivery of its page's events",
            buckets=_SECONDS,
            registry=registry,
        )

    def count(self, event: Event) -> None:
        if isinstance(event, DocumentCompleted):
            self.documents.inc()
            self.doubtful.inc(event.needs_review)
        self.rejected.inc(isinstance(event, PageRejected))
        self.skipped.inc(isinstance(event, PageSkipped))


async def serve_http(
    metrics: Metrics,
    healthy: Callable[[], bool],
    ready: Callable[[], bool],
    host: str,
    port: int | None,
) -> web.AppRunner:
    """It runs on the worker's own loop, so a stuck worker stops answering."""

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
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    # A second worker on the machine finds the default port taken.
    for choice in (DEFAULT_PORT, 0) if port is None else (port,):
        try:
            await web.TCPSite(runner, host, choice).start()
        except OSError as error:
            cause = error.strerror
        else:
            log.info("metrics at http://%s:%d/metrics", *runner.addresses[0][:2])
            return runner
    raise PssError(f"cannot serve metrics on {host}:{port}: {cause}")
