"""A real server on a loopback port, and clients of it."""

from contextlib import ExitStack, contextmanager

import httpx

from axiom_nb.api import Server, listen


class Served:
    def __init__(self, ax, server, closing):
        self.ax, self.url, self.close, self._closing = ax, server.url, server.close, closing

    def client(self, role=None, name=None, **options):
        """With a new token of that role, or with none."""
        token = role and self.ax.tokens.make(role, name, **options)
        headers = {"Authorization": f"Bearer {token.secret}"} if token else {}
        # Loading certificates would take longer than most tests.
        client = httpx.Client(
            base_url=f"{self.url}/api/v1", headers=headers, timeout=60, trust_env=False, verify=False
        )
        return self._closing.enter_context(client)


@contextmanager
def served(ax):
    with Server(ax, listen("127.0.0.1", 0)) as server, ExitStack() as closing:
        yield Served(ax, server, closing)


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refused(response, status, cause=""):
    error = ok(response, status)
    assert error["message"] and cause in error["message"], error
    return error


def commits(ax):
    """It moves whenever anything is written to the home."""
    return ax.sql("select n from axiom.watermark").fetchall()
