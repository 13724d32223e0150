"""The figures that Prometheus collects."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from flawscope.station.log.rows import Entry
from flawscope.station.station import Station


class Metrics:
    """Those of one server."""

    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self.seconds = Histogram(
            "flawscope_inspect_seconds", "From upload to result.", ["model"], registry=registry
        )
        self._results = Counter(
            "flawscope_results", "Results given.", ["model", "outcome"], registry=registry
        )
        self._headlines = Counter(
            "flawscope_headlines",
            "Results given, by verdict, grade or class.",
            ["model", "headline"],
            registry=registry,
        )
        self._warnings = Gauge(
            "flawscope_drift_warnings", "Warnings in force.", ["model"], registry=registry
        )
        self._outbox = Gauge(
            "flawscope_outbox_messages", "Messages that wait for the broker.", registry=registry
        )

    def count(self, entry: Entry) -> None:
        """Take in one result."""
        self._results.labels(entry.model, entry.result.outcome).inc()
        self._headlines.labels(entry.model, entry.result.headline).inc()

    def text(self, station: Station) -> bytes:
        """Give them all, in Prometheus' format."""
        self._outbox.set(station.mqtt.waiting() if station.mqtt else 0)
        for name in station.versions:
            self._warnings.labels(name).set(len(station.log.warnings(name)))
        return generate_latest(self._registry)
