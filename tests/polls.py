"""Polls a source in this process, by running the cells of its shipped notebook. A kernel takes seconds."""

import json
import os
from contextlib import redirect_stdout
from io import StringIO
from unittest import mock

from axiom_nb.sources.settings import NOTEBOOKS

TOKEN = "stand-in-token"


class Source:
    def __init__(self, ax, type, token=TOKEN, **settings):
        self.ax, self.type, self.token = ax, type, token
        if type in ("github", "jira"):
            ax.secrets.set("TOKEN", token)
            settings = {"secret": "TOKEN", "since": ax._services.connection.clock.now(), **settings}
        ax.source(type, name="watched", **{"every": None, **settings})

    def poll(self):
        """The events that it added."""
        before = len(self.events())
        cells = json.loads((NOTEBOOKS / f"{self.type}.ipynb").read_text())["cells"]
        names = {"name": "watched", **json.loads(self.row["settings"])}
        secret = {"AXIOM_SOURCE_SECRET": self.token if self.type in ("github", "jira") else ""}
        opening = mock.patch("axiom_nb.open", return_value=self.ax)
        with mock.patch.dict(os.environ, secret), opening, redirect_stdout(StringIO()):
            exec("".join(cells[-1]["source"]), names)
        return self.events()[before:]

    def types(self):
        return [event["type"] for event in self.poll()]

    def events(self):
        rows = self.ax.sql("from events order by n").records()
        return [row | {"payload": json.loads(row["payload"])} for row in rows]

    @property
    def row(self):
        [row] = self.ax.sql("from sources where name = 'watched'").records()
        return row

    @property
    def cursor(self):
        return self.ax.sql("select value from cursors where name = 'watched'").fetchall()
