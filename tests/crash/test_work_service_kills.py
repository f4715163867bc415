"""The host and the work service are separate processes, and either is killed at the worst moment."""

import signal

import pytest

from tests.crash.peer import Raised, eventually
from tests.graphs import chain, graph, task
from tests.work_service import TENANT, WorkService, result

SERVE = "from axiom_nb.api import Server, listen; server = Server(ax, listen('127.0.0.1', 0))"
DIE = "lambda *_: os.kill(os.getpid(), 9)"
OUTBOX = "ax.sql('select status from outbox').fetchall()"


@pytest.fixture
def service(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    (folder := tmp_path / "service").mkdir()
    yield (service := WorkService(folder))
    service.close()


def hosting(peer, service, **settings):
    host = peer()
    flow = graph(*chain(task("ask", delivery="cloudevents", **settings)))
    host(f"ax.work_service({service.url!r}, tenant={TENANT!r}); ax.define({flow!r})")
    return host


def address(host):
    return host(f"{SERVE}; server.url, ax.tokens.make('work-service').secret")


def test_a_host_killed_between_delegating_and_sending_creates_one_item(peer, service):
    host = hosting(peer, service)
    host(f"from axiom_nb.host.outbox_sender import OutboxSender; OutboxSender._post = {DIE}")
    with pytest.raises(Raised, match="has ended"):
        host("ax.start('flow', subject='case'); time.sleep(90)")
    assert (host.exit(), service.requests) == (-signal.SIGKILL, [])
    host = peer()
    eventually(lambda: host(OUTBOX) == [["sent"]])
    assert len(service.requests) == 1


@pytest.mark.parametrize("victim", ["host", "service"])
def test_a_kill_before_the_acknowledgement_sends_the_same_event_again(peer, service, victim):
    service.behave("mute")
    host = hosting(peer, service)
    host("ax.start('flow', subject='case')")
    eventually(lambda: service.items)
    service.behave("well")
    if victim == "host":
        host.kill()
        host = peer()
    else:
        service.kill()
        eventually(lambda: host("ax.sql('from outbox where error is not null').fetchall()"))
        service.start()
    eventually(lambda: host(OUTBOX) == [["sent"]])
    [item] = service.items
    assert [request["event"] for request in service.requests] == [item, item]
    assert service.send(address(host), result(item, "completed", actor="ann"))[0] == 200
    assert host("ax.runs()[0].wait(60).status") == "completed"


def test_a_vote_that_is_sent_again_after_a_kill_on_both_sides_counts_once(peer, service):
    host = hosting(peer, service, quorum={"required": 2, "of": 3})
    host("ax.start('flow', subject='case'); ax.settle(60)")
    first, second, third = service.items
    # It dies with the vote committed and its reply unsent.
    host("service = ax._services.work_service")
    host(f"apply, die = service.receive, {DIE}; service.receive = lambda events: die(apply(events))")
    vote = result(first, "completed", actor="ann")
    assert service.send(address(host), vote)[0] == 502
    service.kill()
    service.start()
    to = address(host := peer())
    assert service.send(to, vote) == (200, {"accepted": 0, "duplicates": 1})
    assert service.send(to, result(second, "completed", actor="ann"))[0] == 200
    assert host("ax.settle(60); ax.runs()[0].status") == "waiting"
    assert len(service.items) == 4
    assert service.send(to, result(third, "completed", actor="bob"))[0] == 200
    assert host("[vote['by'] for vote in ax.runs()[0].wait(60).context['votes']]") == ["ann", "bob"]
