"""The Prometheus metrics of each service. No label holds a stream's name."""

from collections.abc import Sequence

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Info,
    ProcessCollector,
)

from pss_inference.segmentation.events import (
    DocumentCompleted,
    DocumentStarted,
    Event,
    PageRejected,
    PageSkipped,
    PageUnanalysed,
)

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1, 2, 5, 15, 60, 300, 1800)


class Metrics:
    """The registry of one service's metrics."""

    default_port: int

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

    def _counter(self, name: str, text: str, *labels: str) -> Counter:
        return Counter(name, text, labels, "pss", registry=self.registry)

    def _gauge(self, name: str, text: str) -> Gauge:
        return Gauge(name, text, namespace="pss", registry=self.registry)

    def _histogram(
        self, name: str, text: str, *labels: str, buckets: Sequence[float] = _SECONDS
    ) -> Histogram:
        return Histogram(name, text, labels, "pss", registry=self.registry, buckets=buckets)


class WorkerMetrics(Metrics):
    """The metrics of `pss serve`."""

    default_port = 9464

    def __init__(self) -> None:
        super().__init__()
        self.model = Info("pss_model", "The model in use", registry=self.registry)
        self.pages = self._counter("pages", "Pages decided")
        self.documents = self._counter("documents", "Documents completed")
        self.doubtful = self._counter("documents_for_review", "Documents that need review")
        self.rejected = self._counter("pages_rejected", "Pages that cannot be read")
        self.unanalysed = self._counter("pages_unanalysed", "Pages kept after a failed analysis")
        self.skipped = self._counter("pages_skipped", "Separator sheets and their backs")
        self.open_streams = self._gauge("open_streams", "Streams open here")
        self.closed_streams = self._gauge("closed_streams", "Closed streams still remembered")
        self.lag = self._gauge("lag_records", "Records of this worker's partitions not yet decided")
        self.oldest = self._gauge("backlog_age_seconds", "Age of the record in hand, under lag")
        self.retention = self._gauge("retention_seconds", "How long Kafka keeps a page")
        self.stages = self._histogram("stage_seconds", "Time in each stage", "stage")
        for stage in ("read", "networks", "decide", "commit"):
            self.stages.labels(stage)
        self.latency = self._histogram(
            "page_latency_seconds", "From a record's timestamp to the delivery of its events"
        )
        self.confidence = self._histogram(
            "cut_confidence", "Of each cut", buckets=(0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1)
        )

    def count(self, events: Sequence[Event], latencies: Sequence[float]) -> None:
        for seconds in latencies:
            self.pages.inc()
            self.latency.observe(max(seconds, 0))
        for event in events:
            if isinstance(event, DocumentCompleted):
                self.documents.inc()
                self.doubtful.inc(event.needs_review)
            elif isinstance(event, DocumentStarted):
                self.confidence.observe(event.confidence)
            self.rejected.inc(isinstance(event, PageRejected))
            self.unanalysed.inc(isinstance(event, PageUnanalysed))
            self.skipped.inc(isinstance(event, PageSkipped))


class FollowerMetrics(Metrics):
    """The metrics of any service that follows the events."""

    def __init__(self) -> None:
        super().__init__()
        self.lost = self._counter("events_lost", "Events that Kafka dropped before they were read")


class ReviewMetrics(FollowerMetrics):
    """The metrics of `pss review --broker`."""

    default_port = 9467


class IndexMetrics(FollowerMetrics):
    """The metrics of `pss index --broker`."""

    default_port = 9468


class DeliveryMetrics(FollowerMetrics):
    """The metrics of `pss deliver`."""

    default_port = 9465

    def __init__(self) -> None:
        super().__init__()
        self.delivered = self._counter("documents_delivered", "Documents that the target took")
        self.failures = self._counter("delivery_failures", "Failed deliveries", "cause")
        for cause in ("unavailable", "refused", "unreadable", "expired"):
            self.failures.labels(cause)
        self.due = self._gauge("documents_due", "Documents waiting for the target")
        self.held = self._gauge("documents_held", "Documents waiting for a clerk")
        self.latency = self._histogram(
            "delivery_latency_seconds", "From a document's event to its delivery"
        )


class WatchMetrics(Metrics):
    """The metrics of `pss watch`."""

    default_port = 9466

    def __init__(self) -> None:
        super().__init__()
        self.published = self._counter("pages_published", "Pages that Kafka has confirmed")
        self.set_aside = self._counter("files_set_aside", "Files that could not be published")
        self.waiting = self._gauge("inbox_files", "Files in the inbox")
