"""The stream of changes."""

from contextlib import contextmanager

from axiom_nb.api.routes import changes
from tests.graphs import chain, graph, task
from tests.serving import served

CHANGE, STILL_HERE = "event: change", ": still here"


@contextmanager
def listening(client):
    with client.stream("GET", "/changes") as response:
        assert response.headers["Content-Type"].startswith("text/event-stream")
        messages = (line for line in response.iter_lines() if line.startswith(("event", ":")))
        assert next(messages) == CHANGE
        yield messages


def test_an_owner_hears_of_a_commit_until_the_token_is_revoked(owner, ax):
    with listening(owner) as messages:
        ax.emit("anything")
        assert next(messages) == CHANGE
        ax.tokens.revoke("olga")
        assert set(messages) <= {CHANGE}


def test_a_person_hears_only_of_their_own_inbox(server, ax, monkeypatch):
    monkeypatch.setattr(changes, "_SILENCE_S", 0.2)
    for name in ("dana", "lee"):
        ax.define(graph(*chain(task("ask", candidateUsers=[name])), id=name, name=name))
    with listening(server.client("person", "dana")) as messages:
        ax.start("lee", subject="order/1")
        assert [next(messages) for _ in range(3)] == [STILL_HERE] * 3
        ax.start("dana", subject="order/1")
        assert CHANGE in messages
        ax.inbox("dana")[0].claim(by="dana")
        assert CHANGE in messages


def test_closing_the_server_ends_its_streams_and_their_watch(ax):
    with served(ax) as server, listening(server.client("owner")) as messages:
        server.close()
        assert set(messages) <= {CHANGE}
    assert not ax._services.connection.changes._callbacks
