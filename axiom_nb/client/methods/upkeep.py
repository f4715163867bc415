"""The methods of `Axiom` that set a home up and look after it."""

import os
from pathlib import Path
from typing import Any

from axiom_nb.client.methods import Methods
from axiom_nb.client.secrets import Secrets
from axiom_nb.client.tokens import Tokens
from axiom_nb.model.times import Duration
from axiom_nb.services.upkeep import Pruned


class UpkeepMethods(Methods):
    @property
    def secrets(self) -> Secrets:
        """Values that only actions and trigger notebooks can read."""
        return Secrets(self._services.home)

    @property
    def tokens(self) -> Tokens:
        """Makes, lists and revokes the tokens of the HTTP API."""
        return Tokens(self._services)

    def work_service(self, url: str, *, tenant: str = "default", secret: str | None = None) -> None:
        """Sets where tasks and gates with the delivery `cloudevents` are posted.

        `secret` names one of `ax.secrets`, which is sent as a bearer token.
        """
        self._services.work_service.configure(url, tenant, secret)

    def use_dask(self, scheduler: Any) -> None:
        """Sends actions with `executor="dask"` to that scheduler: its address, or a client or a cluster."""
        self._services.execution.use_dask(scheduler)

    def backup(self, folder: str | os.PathLike[str]) -> Path:
        """Copies the home, as of one moment and while it runs, to a new folder. The copy is a home."""
        return self._services.upkeep.back_up(folder)

    def prune(self, older_than: Duration | None = None, *, dry_run: bool = False) -> Pruned:
        """Removes the runs that ended that long ago, their files, and the old events that no run can need.

        The default is the setting `keep_days`.
        """
        return self._services.upkeep.prune(older_than, dry_run)
