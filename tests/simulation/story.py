"""What happens under one seed: random workflows of both kinds, and what the world does to them."""

import json
import random
import re
from functools import partial
from itertools import count, islice
from typing import NamedTuple

from axiom_nb import Retry
from axiom_nb.engine.cron import stored_cron
from axiom_nb.model.limits import DEFAULT_LIMITS
from axiom_nb.model.options.flow_control import run_settings
from axiom_nb.protocol.commands import (
    AnswerTask,
    CancelBackfill,
    CancelRun,
    ClearCache,
    Define,
    Emit,
    ForkRun,
    RejectTask,
    RetryRun,
    StartBackfill,
    StartRun,
    Who,
)
from axiom_nb.services.definitions import entries
from tests.acceptance.workflows.test_functions_property import interpret, program
from tests.acceptance.workflows.test_parallel_property import Builder
from tests.graphs import act, graph, node, task

WAKING = ["event0", "event1", "tick0", "tick1"]
PLACE = ["python", "folder"]
# What a function's definition has besides its settings. Any worker can run it.
STORED = {"place": PLACE, "source": {"available": True, "setups": []}}
ACTIONS = ["work", "compute", "broken"]
VOTERS = ["first", "second", "third", "fourth"]
QUORUMS = [None, (1, 2), (2, 2), (2, 3)]

GATHERING = [{}, {}, {"debounce": "PT30M"}, {"batch": {"size": 2, "within": "PT1H"}}]
MAP_CONCURRENCY = 2


class Size(NamedTuple):
    workflows: int
    subjects: int
    rounds: int


LONG, SHORT = Size(4, 4, 24), Size(2, 2, 6)


def calling(ctx, child, moves, prefix):
    """Has a child run beside a map and the moves."""
    started = child and ctx.start.call(child, timeout=moves[-1][1] * 3600)
    rows = [{"n": n % 2} for n in range(moves[-1][1] % 5)]
    ctx.map(f"{prefix}compute", rows, name="map", concurrency=MAP_CONCURRENCY, return_exceptions=moves[-1][2])
    seen = interpret(ctx, moves, prefix)
    return seen | {"child": started.result()["ref"]} if started else seen


class Busy(Builder):
    child = None

    def leaf(self, n, depth, may_end):
        if self.child and self.chance.random() < 0.25:
            return (self.add(node(f"leaf{n}", "workflow", workflow=self.child)),) * 2
        if (roll := self.chance.random()) < 0.4:
            return super().leaf(n, depth, may_end)
        if roll < 0.55:
            required, of = self.chance.choice(QUORUMS[1:])
            return (self.add(task(f"leaf{n}", quorum={"required": required, "of": of})),) * 2
        return (self.add(act(f"leaf{n}", self.chance.choice(["work", "work", "work", "broken"]))),) * 2


class Story:
    """Every name in it starts with its seed, so that many can share a world."""

    def __init__(self, seed, size):
        self.chance, self.prefix, self.size = random.Random(seed), f"s{seed}_", size
        self.cache_chance = random.Random(f"caches {seed}")
        self.option_chance = random.Random(f"options {seed}")
        self.entries, self.functions = [], {"action": None}
        # Of recent commits, whether or not they are still open.
        self.tasks, self.runs, self.steps = {}, {}, {}
        for name in ACTIONS:
            self._add_action(self.prefix + name)
        for n in range(size.workflows):
            self._add_workflow(f"{self.prefix}flow{n}", child=self._any("flow", n) if n else None)
        self._add_schedule()
        self.backfill_chance, self.backfill_days = random.Random(f"backfills {seed}"), count(1)

    def hear(self, table, row):
        if table == "run_starts":
            self.runs[row["n"]] = row["id"]
        elif table == "steps":
            self.steps[row["n"]] = self.runs[row["run"]], row["name"]
        else:
            self.tasks[row["id"]] = row

    def disturb(self, world):
        chance = self.chance
        world.send(Emit([self._event() for _ in range(chance.randint(1, 6))]))
        if chance.random() < 0.3:
            world.send(
                StartRun(
                    self._any("flow", self.size.workflows),
                    self._subject(),
                    priority=chance.choice([None, -1, 2]),
                    refresh=self.option_chance.random() < 0.3,
                )
            )
        for asked in self._some(self.tasks, 5):
            self._answer(world, asked)
        for id in self._some(self.runs, 1):
            if chance.random() < 0.3:
                world.send(CancelRun(id))
            else:
                world.send(RetryRun(id))
        for id, step in self._some(self.steps, 1, among=40):
            if chance.random() < 0.7:
                world.send(CancelRun(id))
            world.send(self._fork(id, step))
        if self.cache_chance.random() < 0.1:
            world.send(ClearCache(self.prefix + self.cache_chance.choice(ACTIONS)))
        self._backfill(world)

    def _fork(self, id, step):
        if self.cache_chance.random() >= 0.3:
            return ForkRun(id, step)
        if (roll := self.option_chance.random()) < 0.3:
            return ForkRun(id, None, inputs={"changed": roll})
        others = sorted({name for run, name in self.steps.values() if run == id})
        return ForkRun(id, step, only=True, also=[self.option_chance.choice(others)] if roll < 0.7 else [])

    def _backfill(self, world):
        """Each has a day of its own, long before the schedule's own firings."""
        chance, name, line = self.backfill_chance, self.schedule["name"], self.schedule["content"]["cron"]
        if chance.random() < 0.25:
            start = next(self.backfill_days) * 86_400_000_000
            first, _, *rest = islice(stored_cron(line, "UTC").between(start, start + 86_400_000_000), 4)
            world.send(
                StartBackfill(name, line, "UTC", [[first, first], rest], 3, concurrency=chance.randint(1, 2))
            )
        elif chance.random() < 0.05:
            for command, reply in world.answered[-200:]:
                if isinstance(command, StartBackfill) and command.name == name and isinstance(reply, str):
                    world.send(CancelBackfill(reply))

    def _answer(self, world, asked):
        chance = self.chance
        if asked["gate"] and chance.random() < 0.2:
            action = next(entry for entry in self.entries if entry["name"] == asked["gate"]["action"])
            edited = action | {"content": action["content"] | {"description": str(chance.random())}}
            world.send(Define([edited]))
        for _ in range(2 if asked["quorum"] else 1):
            who = Who(chance.choice(VOTERS), groups=None, named=True)
            if chance.random() < 0.2:
                world.send(RejectTask(asked["id"], "No.", who))
            else:
                answers = {} if asked["gate"] or asked["quorum"] else {"n": 1, "again": chance.random() < 0.3}
                world.send(AnswerTask(asked["id"], answers, None, who))

    def _add_action(self, name):
        choice = self.chance.choice
        gate = {
            "when": choice(["before", "after"]),
            "quorum": choice(QUORUMS),
            "timeout": choice([None, "PT5H"]),
        }
        settings = {
            "retry": choice([1, 2, 3]),
            "timeout": choice([None, "PT1H"]),
            "concurrency": choice([None, 1]),
            "rate": choice([None, None, (1, 600), (3, 3600)]),
            "gate": choice([None, None, None, gate, gate]),
        }
        if errors := self.option_chance.choice([{}, {}, {"on": [ValueError]}, {"never": [Exception]}]):
            settings["retry"] = Retry(settings["retry"], **errors)
        if settings["concurrency"] or settings["rate"]:
            settings["concurrency_key"] = choice([None, "n"])
        if cache := self.cache_chance.choice([None, None, None, True, "PT2H"]):
            settings |= {"cache": cache, "cache_scope": self.cache_chance.choice(["subject", "home"])}
        content = entries.action_settings(settings) | {"code": "action", "executor": None, **STORED}
        self.entries.append(entries.entry("action", name, content))

    def _add_workflow(self, name, child):
        chance = self.chance
        options = {
            "concurrency": chance.choice([None, 1, 2]),
            "priority": chance.choice([None, 1, 3]),
            "timeout": chance.choice([None, None, "PT3H"]),
        }
        if chance.random() < 0.5:
            (builder := Busy(chance, count())).child = child
            text = json.dumps(graph(*builder.whole(2), id=name, name=name, **options))
            document = json.loads(re.sub(r'"(work|broken|event\d)"', rf'"{self.prefix}\1"', text))
            self.entries.append(entries.graph(document, None, DEFAULT_LIMITS))
        else:
            moves = [["action", 1, True], *program(chance)]
            self.functions[name] = partial(calling, child=child, moves=moves, prefix=self.prefix)
            content = {"code": name, "version": "1", "labels": [], **run_settings(options), **STORED}
            self.entries.append(entries.entry("workflow", name, content))
        gathering = chance.choice(GATHERING) | {"subject": chance.choice([None, None, None, self._subject()])}
        policy = "skip" if len(gathering) > 1 else chance.choice(["skip", "queue", "latest", "replace"])
        content = entries.subscription(name, None, name, False, policy, DEFAULT_LIMITS, **gathering)
        self.entries.append(entries.entry("subscription", name, content))

    def _add_schedule(self):
        content = {
            "cron": f"{self.chance.randint(1, 59)} */{self.chance.choice([2, 3, 6])} * * *",
            "timezone": "UTC",
            "catch_up": self.chance.choice(["latest", "all", "none"]),
            "inputs": {},
            "workflow": self._any("flow", self.size.workflows),
            "subject": self._subject(),
        }
        self.schedule = entries.entry("schedule", f"{self.prefix}schedule", content)
        self.entries.append(self.schedule)

    def _event(self):
        chance = self.chance
        type = chance.choice([self.prefix + chance.choice(WAKING), self._any("flow", self.size.workflows)])
        ref = self._subject() if chance.random() < 0.75 else None
        # Few ids, so that many are duplicates.
        return {
            "type": type,
            "source": "story",
            "payload": {},
            "id": self._any("", 8 * self.size.rounds),
            "ref": ref,
        }

    def _subject(self):
        return self._any("subject", self.size.subjects)

    def _any(self, kind, among):
        return f"{self.prefix}{kind}{self.chance.randrange(among)}"

    def _some(self, heard, most, among=10):
        recent = list(heard.values())[-among:]
        return self.chance.sample(recent, min(len(recent), self.chance.randint(0, most)))
