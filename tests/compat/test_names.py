"""A release's public names, parameters, commands, flags, routes, views and columns are still there."""

import json

import pytest

from tests.compat.releases import HERE, ROOT, python


def surface(code, folder):
    return json.loads(python(code, HERE / "surface.py", cwd=folder))


@pytest.fixture(scope="module")
def then(released_code, tmp_path_factory):
    return surface(released_code, tmp_path_factory.mktemp("then"))


@pytest.fixture(scope="module")
def now(tmp_path_factory):
    return surface(ROOT, tmp_path_factory.mktemp("now"))


def test_each_kind_of_name_is_compared(then):
    samples = {
        "__all__ has open",
        "Timeout is a TimeoutError",
        "ax.emit takes ref=",
        "ctx.ask takes quorum=",
        "current_step().idempotency_key",
        "Run.fork takes step at position 1",
        "axiom-nb token make --home VALUE",
        "POST /api/v1/events takes type",
        "the view runs has workflow VARCHAR at position 2",
    }
    assert samples - set(then["offers"]) == set()


def test_all_that_a_release_offered_is_still_offered(then, now):
    assert sorted(set(then["offers"]) - set(now["offers"])) == []


def test_no_call_command_or_route_demands_more_than_it_did(then, now):
    more = {call: set(now["demands"].get(call, ())) - set(old) for call, old in then["demands"].items()}
    assert {call: names for call, names in more.items() if names} == {}
