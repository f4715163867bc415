"""Ended runs as OpenTelemetry traces: a span for each run, with its steps and their attempts below it."""

from collections.abc import Iterator, Mapping
from hashlib import sha256
from itertools import islice
from urllib.parse import urlsplit

from axiom_nb.model.errors import AxiomError, InvalidInput
from axiom_nb.model.values import JsonObject
from axiom_nb.services.results import Result

try:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import ReadableSpan
    from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult
    from opentelemetry.sdk.util.instrumentation import InstrumentationScope
    from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags
except ImportError:
    raise AxiomError("Exporting traces needs an extra. Run `pip install 'axiom-nb[otel]'`.") from None

_BATCH_SPANS = 512
_SCOPE = InstrumentationScope("axiom_nb")
_ATTRIBUTES = ("run_id", "workflow", "revision", "subject", "kind", "status", "attempt", "worker")
_FAILURES = ("failed", "timed-out", "crashed")


def send_traces(to: object, headers: Mapping[str, str] | None, service: str, pages: Iterator[Result]) -> int:
    exporter = (
        to if isinstance(to, SpanExporter) else OTLPSpanExporter(_address(to), headers=dict(headers or {}))
    )
    resource, sent = Resource({"service.name": service}), 0
    spans = (_span(row, resource) for page in pages for row in page.records())
    try:
        while batch := list(islice(spans, _BATCH_SPANS)):
            if exporter.export(batch) is not SpanExportResult.SUCCESS:
                raise AxiomError(
                    f"The collector did not take the spans after the first {sent:,}. The cause is in "
                    "the `opentelemetry` log. Spans keep their ids, so they can all be sent again."
                )
            sent += len(batch)
    finally:
        if exporter is not to:
            exporter.shutdown()
    return sent


def _address(to: object) -> str:
    if not isinstance(to, str) or not to.startswith(("http://", "https://")):
        raise InvalidInput(
            f"Traces go to a collector's http or https address, or a SpanExporter, not {to!r}."
        )
    return to if urlsplit(to).path.strip("/") else f"{to.rstrip('/')}/v1/traces"


def _span(row: JsonObject, resource: Resource) -> ReadableSpan:
    def context(n: int) -> SpanContext:
        span_id = int.from_bytes(sha256(f"{row['run_id']}:{n}".encode()).digest()[:8])
        return SpanContext(int(row["trace_id"], 16), span_id, False, TraceFlags(TraceFlags.SAMPLED))

    attributes = {f"axiom.{key}": row[key] for key in _ATTRIBUTES if row[key] is not None}
    if row["error_type"]:
        attributes["error.type"] = row["error_type"]
    return ReadableSpan(
        name=row["name"],
        context=context(row["n"]),
        parent=context(row["parent"]) if row["parent"] else None,
        resource=resource,
        attributes=attributes,
        status=Status(StatusCode.ERROR, row["message"]) if row["status"] in _FAILURES else Status(),
        start_time=row["started_at"] * 1000,
        end_time=row["ended_at"] * 1000,
        instrumentation_scope=_SCOPE,
    )
