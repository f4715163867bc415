"""Tells the engine how jobs went, and keeps each outcome until it has been committed."""

import threading
from collections.abc import Callable
from functools import partial
from itertools import accumulate

from axiom_nb.model.errors import AxiomError
from axiom_nb.model.limits import MIB
from axiom_nb.protocol.from_workers import ReportJobs
from axiom_nb.protocol.link import Link
from axiom_nb.protocol.work import Outcome

# The most bytes of outcomes in one report, and the most that may wait for a report before jobs are held back.
_REPORT_BYTES, _KEPT_BYTES = 16 * MIB, 64 * MIB
# Smaller outcomes are limited only by their count.
_LARGE_BYTES = 4096


class Reporter:
    """One report is on its way at a time. What happens meanwhile goes together in the next."""

    def __init__(self, worker: str, link: Link, committed: Callable[[int], None]) -> None:
        self._worker, self._link, self._committed = worker, link, committed
        self._lock = threading.RLock()
        # These two are appended to without the lock, since threads would contend for it on every job.
        self._began: list[int] = []
        self._outcomes: list[tuple[int, int, Outcome]] = []
        self._sent: ReportJobs | None = None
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
        # This is cleared first, so what is added meanwhile is either seen here or sent by whoever added it.
        self._sent = None
        if self.busy:
            outcomes = self._outcomes.copy()  # Before `_began`, so that no outcome precedes its start.
            if self.large:
                totals = accumulate(self.large.get(job, 0) for job, _, _ in outcomes)
                del outcomes[max(sum(total <= _REPORT_BYTES for total in totals), 1) :]
            self._sent = report = ReportJobs(self._worker, self._began.copy(), outcomes)
            self._link.post(report, partial(self._answered, report))

    def _answered(self, report: ReportJobs, refusal: AxiomError | None) -> None:
        with self._lock:
            if report is self._sent and refusal is None:
                for job, _, _ in report.outcomes:
                    if self.large:
                        self.large.pop(job, None)
                    self._committed(job)
                del self._began[: len(report.began)], self._outcomes[: len(report.outcomes)]
                self._send()
