"""Tells the engine how jobs went, and keeps each outcome until it has been committed."""

import threading
from collections.abc import Callable
from functools import partial

from axiom_nb.model.values import Json, JsonObject
from axiom_nb.model.work import Outcome
from axiom_nb.workers.link import Link


class Reporter:
    """One report is on its way at a time. What happens meanwhile goes together in the next."""

    def __init__(self, worker: str, link: Link, committed: Callable[[int], None]) -> None:
        self._worker, self._link, self._committed = worker, link, committed
        self._lock = threading.RLock()
        self._next = self._empty()
        self._sent: JsonObject | None = None

    @property
    def busy(self) -> bool:
        return self._sent is not None

    @property
    def has_outcomes(self) -> bool:
        return any(report and report["outcomes"] for report in (self._sent, self._next))

    def began(self, job: int) -> None:
        self._add("began", job)

    def ended(self, job: int, took_us: int, outcome: Outcome) -> None:
        self._add("outcomes", (job, took_us, outcome))

    def send_again(self) -> None:
        with self._lock:
            if sent := self._sent:
                self._next["began"][:0], self._next["outcomes"][:0] = sent["began"], sent["outcomes"]
            self._send()

    def _add(self, kind: str, item: object) -> None:
        with self._lock:
            self._next[kind].append(item)
            if self._sent is None:
                self._send()

    def _send(self) -> None:
        self._sent = report = self._next if self._next["began"] or self._next["outcomes"] else None
        if report:
            self._next = self._empty()
            self._link.post("report", report, partial(self._answered, report))

    def _answered(self, report: JsonObject, refusal: Json) -> None:
        with self._lock:
            if report is self._sent and refusal is None:
                for job, _, _ in report["outcomes"]:
                    self._committed(job)
                self._send()

    def _empty(self) -> JsonObject:
        return {"worker": self._worker, "began": [], "outcomes": []}
