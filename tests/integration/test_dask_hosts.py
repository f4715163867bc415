"""Two Dask workers on hosts of their own: each has its own network, and cannot see the home's files."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.jobs import write_notebook

SCHEDULER, WORKERS = "10.77.0.1", {"a": "10.77.0.2", "b": "10.77.0.3"}
# Runs a command to which one folder looks empty.
HIDING = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']

CLIENT = """
import json, os, sys
import pandas as pd
import axiom_nb

ax = axiom_nb.open("home", values="exact")
ax.use_dask(sys.argv[1])

@ax.action(executor="dask", resources={"a": 1})
def double(table, home):
    (file := axiom_nb.current_step().workspace / "note.txt").write_text("from a")
    network = os.readlink("/proc/self/ns/net")
    return {"table": table * 2, "note": axiom_nb.File(file), "network": network, "sees": os.path.exists(home)}

ax.notebook_action("total", "total.ipynb", executor="dask", resources={"b": 1})

@ax.workflow
def across(ctx, home):
    first = double(pd.DataFrame({"n": [1, 2]}), home)
    second = ctx.execute("total", {"table": first["table"], "note": first["note"], "home": home})
    return {"found": [[first["network"], second["network"]], first["sees"], second["sees"], second["total"]]}

run = ax.start(across, subject="s", inputs={"home": str(ax.home)}).wait(120)
assert run.status == "completed", run.failure_reason
print(json.dumps([os.readlink("/proc/self/ns/net"), *run.context["found"]]))
"""
TOTAL = """
import os, axiom_nb
axiom_nb.output(total=f"{table['n'].sum()} {note.read_text()}")
axiom_nb.output(network=os.readlink("/proc/self/ns/net"), sees=os.path.exists(home))
"""


def ip(*words):
    subprocess.run(["ip", *words], check=True)


@pytest.fixture
def hosts():
    """Three network namespaces on one bridge. Nothing of this machine's own network is touched."""
    names = {host: f"axiom-{os.getpid()}-{host}" for host in ("home", *WORKERS)}
    with ExitStack() as made:
        for name in names.values():
            if not shutil.which("ip") or subprocess.call(["ip", "netns", "add", name]):
                pytest.skip("This user cannot make network namespaces")
            made.callback(ip, "netns", "delete", name)
            ip("-n", name, "link", "set", "lo", "up")
        ip("-n", home := names["home"], "link", "add", "bridge0", "up", "type", "bridge")
        ip("-n", home, "address", "add", f"{SCHEDULER}/24", "dev", "bridge0")
        for host, address in WORKERS.items():
            ip("-n", home, "link", "add", f"to-{host}", "type", "veth", "peer", "eth0", "netns", names[host])
            ip("-n", home, "link", "set", f"to-{host}", "master", "bridge0", "up")
            ip("-n", names[host], "address", "add", f"{address}/24", "dev", "eth0")
            ip("-n", names[host], "link", "set", "eth0", "up")
        yield {host: ["ip", "netns", "exec", name] for host, name in names.items()}


def test_a_table_and_a_file_pass_between_workers_that_share_nothing_with_the_home(hosts, tmp_path):
    (project := tmp_path / "project").mkdir()
    write_notebook(project / "total.ipynb", "table = note = home = None", TOTAL)
    (project / "client.py").write_text(CLIENT)
    dask, address = [sys.executable, "-m", "dask"], f"tcp://{SCHEDULER}:8786"
    commands = [[*hosts["home"], *dask, "scheduler", f"--host={SCHEDULER}", "--no-dashboard"]]
    for host, own in WORKERS.items():
        options = [f"--host={own}", f"--resources={host}=1", "--no-nanny", "--no-dashboard"]
        commands.append([*hosts[host], *HIDING, project, *dask, "worker", address, *options])
    with ExitStack() as running:
        for command in commands:
            running.callback(running.enter_context(subprocess.Popen(command, cwd=tmp_path)).kill)
        printed = subprocess.check_output([*hosts["home"], sys.executable, "client.py", address], cwd=project)
    own, networks, *found = json.loads(printed.splitlines()[-1])
    assert (len({own, *networks}), found) == (3, [False, False, "6 from a"])
