"""A handle on one backfill."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from html import escape
from typing import Any, Literal, Self

from axiom_nb.model.errors import HomeError
from axiom_nb.model.times import Duration, to_datetime
from axiom_nb.services import Services, origins
from axiom_nb.services.backfills import in_words
from axiom_nb.services.read_models.backfills import BackfillProgress, BackfillStatus


class Backfill:
    """The counts are read from the home when they are used. It displays as a progress bar."""

    def __init__(
        self, services: Services, id: str | None, schedule: str, instants: list[int] | None = None
    ) -> None:
        # A dry run has no id.
        self.id, self.schedule = id, schedule
        self._services, self._instants = services, instants
        self._last: BackfillProgress | None = None
        self._stop_following: Callable[[], None] | None = None

    @cached_property
    def instants(self) -> list[datetime]:
        """The instants that it fires, in order and in UTC."""
        found = self._services.backfills.instants(self.id or "") if self._instants is None else self._instants
        return list(map(to_datetime, found))

    @property
    def status(self) -> BackfillStatus | Literal["dry run"]:
        return progress.status if (progress := self._progress()) else "dry run"

    @property
    def done(self) -> int:
        """How many of the instants have succeeded."""
        return progress.done if (progress := self._progress()) else 0

    @property
    def failed(self) -> int:
        return progress.failed if (progress := self._progress()) else 0

    def wait(self, timeout: Duration | None = None) -> Self:
        """Returns the backfill once it has ended, in any way."""
        if self.id:
            self._last = self._services.backfills.wait(self.id, timeout)
        return self

    def cancel(self) -> None:
        """Fires no more of the instants. The firings that have begun go on to their end."""
        if self.id:
            self._services.backfills.cancel(self.id)

    def __repr__(self) -> str:
        return self._bundle()["text/plain"]

    def _repr_html_(self) -> str:
        return self._bundle()["text/html"]

    def _ipython_display_(self) -> None:
        """The bar is ordinary output that is updated in place, so a saved notebook keeps it."""
        from IPython import display as ipython

        display: Any = ipython.display
        display(shown := self._bundle(), raw=True, display_id=self.id)

        def update() -> None:
            nonlocal shown
            with suppress(HomeError):
                if (bundle := self._bundle()) != shown:
                    display(shown := bundle, raw=True, display_id=self.id, update=True)
            if self._has_ended() and self._stop_following:
                self._stop_following()

        if self.id and origins.in_kernel() and not self._has_ended() and not self._stop_following:
            self._stop_following = self._services.connection.watch(update)

    def _has_ended(self) -> bool:
        return bool(self._last and self._last.ended_at)

    def _progress(self) -> BackfillProgress | None:
        if self.id and not self._has_ended():
            self._last = self._services.backfills.progress(self.id)
        return self._last

    def _bundle(self) -> dict[str, str]:
        if progress := self._progress():
            state, ended, total = in_words(progress), progress.done + progress.failed, progress.total
        else:
            state, ended, total = f"a dry run: it would fire {len(self.instants):,}", 0, 1
        text = f"Backfill of {self.schedule!r}, {state}"
        # A backfill with nothing to do has a full bar.
        bar = (
            f'<progress value="{ended if total else 1}" max="{total or 1}" aria-label="Backfill"></progress>'
        )
        return {"text/plain": f"<{text}>", "text/html": f"<div>{bar} {escape(text)}</div>"}
