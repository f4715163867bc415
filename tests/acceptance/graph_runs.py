"""Starting graph runs and looking at them, for the tests of graphs."""

import json
from collections import Counter

import axiom_nb


def start(ax, document, subject="case", **inputs):
    """Defines it, starts it and lets it run as far as it can."""
    ax.define(document)
    run = ax.start(document["id"], subject=subject, inputs=inputs)
    ax.settle(30)
    return run


def emit(ax, type, payload=None, ref="case"):
    ax.emit(type, payload, ref=ref)
    ax.settle(30)


def answer(ax, title, **answers):
    next(task for task in ax.inbox() if task.title == title).complete(answers)
    ax.settle(30)


def returning(ax, **results):
    """Defines an action for each keyword, with that result. An exception is raised instead."""

    def define(name, result):
        @ax.action(name=name, replace=True)
        def action(**inputs):
            if isinstance(result, Exception):
                raise result
            return result

    for name, result in results.items():
        define(name, result)
    return ax


def restart(ax, home, clock):
    ax.close()
    return axiom_nb.open(home, clock=clock)


def load(path):
    return json.loads(path.read_text())


def rows(ax, query, *params):
    return ax.sql(query, list(params)).fetchall()


def visited(run):
    return [step.name for step in run.steps]


def visits(run):
    return Counter(visited(run))


def statuses(run, name):
    return [step.status for step in run.steps if step.name == name]


def latest(run, name):
    return [step for step in run.steps if step.name == name][-1]


def inbox(ax):
    return sorted(task.title for task in ax.inbox())


def branches(ax):
    return dict(rows(ax, "select edge, status from branches"))


def left_open(ax):
    """The names of open steps, tasks and waits."""
    steps = "select name from steps where ended_at is null"
    tasks = "select title from tasks where ended_at is null"
    return [name for (name,) in rows(ax, f"{steps} union all {tasks} union all select step from waits")]
