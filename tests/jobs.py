"""Jobs and notebooks for the tests of what runs them."""

import json
import time
from contextlib import suppress

import psutil


def job(inputs=None, **more):
    return {
        "id": 1,
        "kind": "action",
        "name": "act",
        "revision": 1,
        "inputs": inputs or {},
        "attempt": 2,
        "idempotency_key": "key-1",
        "timed": False,
        "run_id": "run-1",
        "step": "first",
        "subject": "order/17",
        "subject_id": "subject-1",
    } | more


def write_notebook(path, *sources, kernel="python3"):
    """A source that begins with `# parameters` gets that tag, and one that begins with `## ` is Markdown."""
    cells = [
        {"cell_type": "markdown", "metadata": {}, "source": source}
        if source.startswith("## ")
        else {
            "cell_type": "code",
            "metadata": {"tags": ["parameters"] if source.startswith("# parameters") else []},
            "source": source,
            "outputs": [],
            "execution_count": None,
        }
        for source in sources
    ]
    metadata = {"kernelspec": {"name": kernel, "display_name": kernel, "language": "python"}}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": metadata, "cells": cells}))
    return path


def eventually(condition):
    """The first true value of `condition()`, for what another process or thread does in real time."""
    deadline = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


# A cell that starts a child in its own session and an orphan, and lists them with the kernel and its parent.
START_PROCESSES = """
import os, pathlib, subprocess, time
child = subprocess.Popen(["sleep", "170"], start_new_session=True).pid
orphan = subprocess.check_output("sleep 170 >/dev/null 2>&1 & echo $!", shell=True).decode()
pathlib.Path("pids.draft").write_text(f"{os.getppid()} {os.getpid()} {child} {orphan}")
os.rename("pids.draft", "pids")
"""


def started_processes(folder):
    eventually((folder / "pids").exists)
    return [int(pid) for pid in (folder / "pids").read_text().split()]


def alive(pids):
    def is_alive(pid):
        try:
            # A killed process shows as a zombie before its other threads have ended, when `wait` misses it.
            process = psutil.Process(pid)
            return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        except psutil.NoSuchProcess:
            return False

    return [pid for pid in pids if is_alive(pid)]


def children_running(text):
    """The children of this process whose command has the text. Any of them may end meanwhile."""
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            found += [child] * (text in " ".join(child.cmdline()))
    return found
