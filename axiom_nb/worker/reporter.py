"""Tells the engine how jobs went, and keeps each outcome until it has been committed."""

import threading
from collections.abc import Callable
from functools import partial
from itertools import accumulate

from axiom_nb.model.limits import MIB
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.link import Link
from axiom_nb.protocol.work import Outcome

# The outcomes in one report; and those that wait for one, past which no further job begins.
_REPORT_BYTES, _KEPT_BYTES = 16 * MIB, 64 * MIB
# Smaller ones are bounded by their number.
_LARGE_BYTES = 4096


class Reporter:
    """One report is on its way at a time. What happens meanwhile goes together in the next."""

    def __init__(self, worker: str, link: Link, committed: Callable[[int], None]) -> None:
        self._worker, self._link, self._committed = worker, link, committed
        self._lock = threading.RLock()
        # Added to without the lock: threads that met at it would go on taking turns, for every job.
        self._began: list[int] = []
        self._outcomes: list[tuple[int, int, Outcome]] = []
        self._sent: JsonObject | None = None
        # The size of each large outcome, by job.
        self.large: dict[int, int] = {}

    @property
    def busy(self) -> bool:
        return bool(self._began or self._outcomes)

    @property
    def has_outcomes(self) -> bool:
        return bool(self._outcomes)

    def began(self, job: int) -> None:
        self._began.append(job)
        self._send_if_idle()

    def is_full(self) -> bool:
        return sum(self.large.copy().values()) > _KEPT_BYTES

    def ended(self, job: int, took_us: int, outcome: Outcome, size_bytes: int) -> None:
        if size_bytes > _LARGE_BYTES:
            self.large[job] = size_bytes
        self._outcomes.append((job, took_us, outcome))
        self._send_if_idle()

    def send_again(self) -> None:
        with self._lock:
            self._send()

    def _send_if_idle(self) -> None:
        if self._sent is None:
            with self._lock:
                if self._sent is None:
                    self._send()

    def _send(self) -> None:
        # Cleared first, so what is added meanwhile is either seen here or sent by whoever added it.
        self._sent = None
        if self.busy:
            outcomes = self._outcomes.copy()  # First, so that none goes before its job's beginning.
            if self.large:
                totals = accumulate(self.large.get(job, 0) for job, _, _ in outcomes)
                del outcomes[max(sum(total <= _REPORT_BYTES for total in totals), 1) :]
            self._sent = report = {"worker": self._worker, "began": self._began.copy(), "outcomes": outcomes}
            self._link.post("report", report, partial(self._answered, report))

    def _answered(self, report: JsonObject, refusal: Json) -> None:
        with self._lock:
            if report is self._sent and refusal is None:
                for job, _, _ in report["outcomes"]:
                    if self.large:
                        self.large.pop(job, None)
                    self._committed(job)
                del self._began[: len(report["began"])], self._outcomes[: len(report["outcomes"])]
                self._send()
