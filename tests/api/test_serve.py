"""`axiom-nb serve` and `axiom-nb token`, as processes of their own."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest

import axiom_nb
from axiom_nb import InvalidInput
from axiom_nb.api import listen
from tests.serving import ok, refused

COMMAND = [sys.executable, "-m", "axiom_nb.cli"]


@contextmanager
def serving(home):
    with subprocess.Popen(
        [*COMMAND, "serve", "--port", "0", "--home", home], stdout=subprocess.PIPE
    ) as process:
        try:
            yield process, re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline().decode())[0]
        finally:
            process.kill()


def token(home, *arguments):
    return subprocess.check_output([*COMMAND, "token", *arguments, "--home", home], text=True).strip()


def test_serve_outlives_the_host_it_attached_to_and_what_it_acknowledged_outlives_sigkill(home):
    with (
        axiom_nb.open(home) as host,
        serving(home) as (process, url),
        httpx.Client(trust_env=False) as client,
    ):
        client.headers["Authorization"] = f"Bearer {token(home, 'make', 'emitter', 'shop')}"
        ok(client.post(f"{url}/api/v1/events", json={"type": "a", "id": "attached"}, timeout=60))
        host.close()
        ok(client.post(f"{url}/api/v1/events", json={"type": "a", "id": "hosting"}, timeout=60))
        assert [each["name"] for each in json.loads(token(home, "revoke", "shop", "--json"))] == ["shop"]
        refused(client.post(f"{url}/api/v1/events", json={"type": "a"}, timeout=60), 401, "revoked")
        process.kill()
    with axiom_nb.open(home) as ax:
        assert ax.sql("select id from events order by n").fetchall() == [("attached",), ("hosting",)]
        assert not ax.tokens.list()


def test_a_port_that_is_in_use_is_named():
    with listen("127.0.0.1", 0) as taken, pytest.raises(InvalidInput, match="is in use"):
        listen(*taken.getsockname())
