"""Keeps a Jupyter server that runs a home from being stopped as idle, if its administrator allows that."""

import os
from datetime import UTC, datetime

from jupyter_server.serverapp import ServerApp
from traitlets import Bool
from traitlets.config import Configurable


class AxiomNB(Configurable):
    """The extension's settings, as in `c.AxiomNB.report_activity = True`."""

    report_activity = Bool(
        False, help="Whether a server that keeps a home running counts as active, and so is never culled."
    ).tag(config=True)


class Activity:
    def __init__(self, server: ServerApp) -> None:
        self._server, self._is_allowed = server, AxiomNB(config=server.config).report_activity

    @property
    def may_be_stopped(self) -> bool:
        """Whether something may stop this server, and so the home's schedules, once its user has left."""
        is_culled = "JUPYTERHUB_API_URL" in os.environ or self._server.shutdown_no_activity_timeout > 0
        return is_culled and not self._is_allowed

    def report(self) -> None:
        """Call this every few seconds while a home is kept running. JupyterHub's culler reads the time."""
        if self._is_allowed:
            self._server.web_app.settings["last_activity_times"]["axiom_nb"] = datetime.now(UTC)
