"""Runs one action by itself, and reads what it left."""

import json
from contextlib import suppress


def run_action(ax, name, /, *, wait=True, subject=None, **inputs):
    config = {"actionType": name, "inputs": {key: f"context[{key!r}]" for key in inputs}, "outputs": []}
    nodes = [("start", "start", {"inputs": []}), ("work", "action", config), ("end", "end", {})]
    ax.define(
        {
            "id": f"only-{name}",
            "name": f"only-{name}",
            "nodes": [{"id": id, "type": kind, "name": id, "config": config} for id, kind, config in nodes],
            "edges": [
                {"id": "in", "source": "start", "target": "work"},
                {"id": "out", "source": "work", "target": "end"},
            ],
        }
    )
    run = ax.start(f"only-{name}", subject=subject or f"thing/{len(ax.runs())}", inputs=inputs)
    return run.wait(120) if wait else run


def attempts(ax):
    return [json.loads(row) for (row,) in ax.sql("select to_json(a) from attempts a order by n").fetchall()]


def files_holding(folder, text):
    found = []
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            if text.encode() in path.read_bytes():
                found.append(path)
    return found
