"""Random nested graphs, finished in random orders, with failures, retries and restarts between."""

import random
from collections import Counter
from itertools import count

import pytest

import axiom_nb
from tests.acceptance.graph_runs import left_open, restart, returning, rows
from tests.graphs import (
    act,
    default,
    edge,
    graph,
    join,
    on_error,
    on_timeout,
    receive,
    region,
    split,
    task,
    wait,
)


class Builder:
    """Each block has one entry and one exit. The join of `open<n>` is `close<n>`."""

    def __init__(self, chance, numbers):
        self.chance, self.numbers, self.parts = chance, numbers, []

    def add(self, node):
        self.parts.append(node)
        return node["id"]

    def whole(self, depth):
        entry, exit = self.block(depth, may_end=True)
        return [*self.parts, f"start {entry}", f"{exit} end"]

    def block(self, depth, may_end):
        kinds = [self.row, self.fork, self.split, self.split, self.region, self.loop] if depth else []
        return self.chance.choice([*kinds, self.leaf])(next(self.numbers), depth - 1, may_end)

    def leaf(self, n, depth, may_end):
        id = f"leaf{n}"
        leaves = [
            task(id),
            task(id),
            receive(id, f"event{n % 2}"),
            wait(id, "PT1H"),
            wait(id),
            act(id, "work"),
        ]
        return self.add(self.chance.choice(leaves)), id

    def row(self, n, depth, may_end):
        first, second = self.block(depth, may_end), self.block(depth, may_end)
        self.parts.append(f"{first[1]} {second[0]}")
        return first[0], second[1]

    def fork(self, n, depth, may_end):
        opening, closing = self.add(wait(f"open{n}")), self.add(wait(f"close{n}"))
        for _ in range(self.chance.randint(2, 3)):
            entry, exit = self.block(depth, may_end=False)
            self.parts += [f"{opening} {entry}", f"{exit} {closing}"]
        return opening, closing

    def split(self, n, depth, may_end):
        width = self.chance.randint(2, 3)
        ending = may_end and self.chance.random() < 0.3
        opening = self.add(split(f"open{n}", "some"))
        closing = self.add(join(f"close{n}", opening, self.chance.choice(["all", "any", width - 1, width])))
        self.parts.append(edge(opening, closing, "false"))
        for _ in range(width):
            entry, exit = self.block(depth, may_end=False)
            self.parts += [f"{opening} {entry}", f"{exit} {closing}"]
        if ending:
            self.parts.append(f"{opening} end")
        return opening, closing

    def region(self, n, depth, may_end):
        inside = Builder(self.chance, self.numbers).whole(depth)
        interrupting = not may_end or self.chance.random() < 0.5
        settings = {
            "forEach": "[1, 2, 3]",
            "concurrency": 2,
            "timeout": "PT150M",
            "interrupting": interrupting,
        }
        id, after = self.add(region(f"region{n}", *inside, **settings)), self.add(wait(f"after{n}"))
        late = self.add(task(f"late{n}"))
        self.parts += [f"{id} {after}", on_timeout(id, late), f"{late} {after if interrupting else 'end'}"]
        if self.chance.random() < 0.5:
            self.parts.append(on_error(id, after))
        return id, after

    def loop(self, n, depth, may_end):
        entry, exit = self.block(depth, may_end)
        ask, after = self.add(task(f"ask{n}")), self.add(wait(f"after{n}"))
        self.parts += [f"{exit} {ask}", edge(ask, entry, "context.again"), default(ask, after)]
        return entry, after


def disturb(ax, clock, chance, runs):
    for task_ in chance.sample(tasks := list(ax.inbox()), (len(tasks) + 2) // 3):
        if task_.status == "open":
            task_.reject("no") if chance.random() < 0.05 else task_.complete({"again": chance.random() < 0.3})
    ax.emit(f"event{chance.randrange(2)}")
    if chance.random() < 0.4:
        clock.advance("PT1H")
    ax.settle(30)
    for run in ax.runs(status="failed"):
        run.retry()
    if chance.random() < 0.1 and (run := ax.run(chance.choice(runs))).status == "waiting":
        run.cancel()
    ax.settle(30)


@pytest.mark.parametrize("seed", range(2))
def test_each_join_continues_at_most_once_an_activation_and_ended_runs_leave_nothing_open(home, clock, seed):
    chance, runs = random.Random(seed), []
    ax = returning(axiom_nb.open(home, clock=clock), work={})
    try:
        for name in map(str, range(30)):
            ax.define(graph(*Builder(chance, count()).whole(depth=3), id=name, name=name))
            runs.append(ax.start(name, subject=name).id)
        for _ in range(200):
            disturb(ax, clock, chance, runs)
            ended = "select id from runs where ended_at is not null"
            assert rows(ax, f"select name from steps where ended_at is null and run_id in ({ended})") == []
            if not left_open(ax):
                break
            if chance.random() < 0.2:
                ax = returning(restart(ax, home, clock), work={})

        assert left_open(ax) == []
        assert {status for (status,) in rows(ax, "select status from runs")} <= {"completed", "cancelled"}
        assert rows(ax, "from branches where status in ('running', 'waiting', 'blocked')") == []
        activations, joined = Counter(), 0
        for run, name, title in rows(
            ax, "select run_id, name, title from steps where status = 'completed' order by n"
        ):
            # The title tells a region's iterations apart.
            place = run, name.replace("close", "open"), title.replace("close", "open")
            if title.startswith("open"):
                activations[place] = 1
            elif title.startswith("close"):
                assert activations.pop(place, 0) == 1, place
                joined += 1
        assert joined > 50
    finally:
        ax.close()
