"""What monitors and operators read outside /api/v1: health, metrics, and the page that notices link to."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable, Iterator

import msgspec
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, HTMLResponse, PlainTextResponse
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from axiom_nb.api.access import HomeServices, routes_for
from axiom_nb.model.operations.problems import PROBLEM_KINDS
from axiom_nb.model.times import SECOND_US
from axiom_nb.services import Services
from axiom_nb.widgets.notices.problems_page import ProblemsPageState
from axiom_nb.widgets.view import STATIC

# These need no token, and give none of the home's data.
public = APIRouter()
metrics = routes_for("owner", "monitor", tag="monitoring")
page = routes_for("owner", tag="monitoring")

_HEALTH_TIMEOUT_S = 5
# Anybody may ask, so one check answers all who ask within this time.
_HEALTH_KEPT_S = 1
# Every address is relative, so that a proxy may serve it under a prefix.
_HTML = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Problems · Axiom NB</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="problems/page.css">
<script type="module" src="problems/page.js"></script>
<main><noscript>This page needs JavaScript.</noscript></main>
"""


class Health:
    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._is_healthy, self._kept_until = False, 0.0

    async def check(self, services: Services) -> bool:
        async with self._lock:
            if time.monotonic() >= self._kept_until:
                self._is_healthy = await run_in_threadpool(services.problems.can_commit, _HEALTH_TIMEOUT_S)
                self._kept_until = time.monotonic() + _HEALTH_KEPT_S
            return self._is_healthy


@public.api_route("/healthz", methods=["GET", "HEAD"])
async def get_health(request: Request, services: HomeServices) -> PlainTextResponse:
    if await request.app.state.health.check(services):
        return PlainTextResponse("ok\n")
    return PlainTextResponse("The engine cannot commit.\n", 503)


@metrics.get("/metrics")
def get_metrics(services: HomeServices) -> Response:
    (registry := CollectorRegistry()).register(_HomeCollector(services))
    return Response(generate_latest(registry), media_type="text/plain; version=0.0.4; charset=utf-8")


@public.get("/problems")
def get_problems_page() -> HTMLResponse:
    return HTMLResponse(_HTML)


@public.get("/problems/page.js")
def get_problems_script() -> FileResponse:
    return FileResponse(STATIC / "problems.js", media_type="text/javascript")


@public.get("/problems/page.css")
def get_problems_styles() -> FileResponse:
    return FileResponse(STATIC / "problems.css", media_type="text/css")


@page.get("/problems/state")
def get_problems_state(
    services: HomeServices, run: str | None = None, schedule: str | None = None
) -> Response:
    state = ProblemsPageState.read(services, run, schedule)
    return Response(msgspec.json.encode(state), media_type="application/json")


class _HomeCollector(Collector):
    def __init__(self, services: Services) -> None:
        self._problems = services.problems

    def collect(self) -> Iterator[Metric]:
        figures, kinds = self._problems.figures(), Counter(each.kind for each in self._problems.records())
        task_age_s = (figures.now - (figures.oldest_task_at or figures.now)) / SECOND_US
        successes = [
            (name, at / SECOND_US) for name, how, _, at in figures.firings if how == "completed" and at
        ]
        yield _gauge("problems", "What needs a person now.", ["kind"], ((k, kinds[k]) for k in PROBLEM_KINDS))
        yield _gauge("executing", "1 while a process executes.", [], [(figures.is_executing,)])
        yield _gauge("runs", "The runs in the home.", ["workflow", "status"], figures.runs)
        yield _gauge(
            "firings", "Firings and polls.", ["schedule", "outcome"], (f[:3] for f in figures.firings)
        )
        yield _gauge("last_success_timestamp_seconds", "Of a schedule or a source.", ["schedule"], successes)
        yield CounterMetricFamily("axiom_events", "The events ever stored.", figures.events)
        yield _gauge("open_attempts", "Attempts that are queued or running.", [], [(figures.open_attempts,)])
        yield _gauge("open_tasks", "Tasks that wait for a person.", [], [(figures.open_tasks,)])
        yield _gauge("oldest_task_age_seconds", "Of the oldest open task.", [], [(task_age_s,)])
        yield _gauge(
            "unsent_messages", "Messages that wait to be sent.", ["notice"], figures.unsent_messages.items()
        )
        yield _gauge("disk_free_bytes", "The room on the home's disk.", [], [(figures.disk_free_bytes,)])


def _gauge(name: str, meaning: str, labels: list[str], rows: Iterable[tuple[str | float, ...]]) -> Metric:
    """Each row has the values of the labels, and then the gauge's own."""
    gauge = GaugeMetricFamily(f"axiom_{name}", meaning, labels=labels)
    for *values, value in rows:
        gauge.add_metric([str(each) for each in values], float(value))
    return gauge
