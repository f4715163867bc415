"""What happens under one seed: random workflows of both kinds, and what the world does to them."""

import random
from contextlib import closing
from functools import partial
from itertools import count

from axiom_nb.client import entries
from axiom_nb.model.limits import DEFAULT_LIMITS
from tests.acceptance.test_functions_property import interpret, program
from tests.acceptance.test_parallel_property import Builder
from tests.graphs import act, graph
from tests.simulation.checks import check
from tests.simulation.world import PLACE, World

WORKFLOWS, SUBJECTS, COMMITS = 4, 4, 24
WAKING = ["event0", "event1", "tick0", "tick1"]
MINUTE_US = 60_000_000


class Busy(Builder):
    def leaf(self, n, depth, may_end):
        if self.chance.random() < 0.5:
            return super().leaf(n, depth, may_end)
        return (self.add(act(f"leaf{n}", self.chance.choice(["work", "work", "work", "broken"]))),) * 2


def definitions(chance):
    """The entries to define, and the functions that they name."""
    found, functions = [], {"action": None}
    for name in ("work", "compute", "broken"):
        settings = {"retry": chance.randint(1, 3), "timeout": chance.choice([None, "PT1H"])}
        content = entries.action_settings(settings | {"concurrency": chance.choice([None, 1])})
        found.append(entries.entry("action", name, content | {"code": "action", "executor": None}))
    for name in (f"flow{n}" for n in range(WORKFLOWS)):
        if chance.random() < 0.5:
            document = graph(*Busy(chance, count()).whole(2), id=name, name=name)
            found.append(entries.graph(document, None, DEFAULT_LIMITS))
        else:
            functions[name] = partial(interpret, moves=[["action", 1, True], *program(chance)])
            content = {"code": name, "version": "1", "labels": [], "place": PLACE}
            found.append(entries.entry("workflow", name, content))
        policy = chance.choice(["skip", "queue", "latest", "replace"])
        content = entries.subscription(f"start-{name}", None, name, False, policy, DEFAULT_LIMITS)
        found.append(entries.entry("subscription", name, content))
    return found, functions


def disturb(world, chance):
    def subject():
        return f"subject{chance.randrange(SUBJECTS)}"

    def event():
        type = chance.choice([*WAKING, *(f"start-flow{n}" for n in range(WORKFLOWS))])
        # Few ids, so that many are duplicates.
        id, ref = str(chance.randrange(8 * COMMITS)), chance.choice([subject(), subject(), subject(), None])
        return {"type": type, "source": "story", "payload": {}, "id": id, "ref": ref}

    world.call("emit", events=[event() for _ in range(chance.randint(1, 6))])
    if chance.random() < 0.3:
        unset = {"inputs": {}, "title": None, "labels": [], "event": None, "key": None}
        world.call("start", workflow=f"flow{chance.randrange(WORKFLOWS)}", subject=subject(), **unset)
    for id in seen(world, "tasks", chance, 3):
        who = {"name": "ada", "named": False, "groups": None}
        world.call("answer", id=id, answers={"n": 1, "again": chance.random() < 0.3}, outcome=None, who=who)
    for id in seen(world, "run_starts", chance, 1):
        world.call("cancel", id=id, reason=None) if chance.random() < 0.3 else world.call(
            "retry", id=id, upgrade=False
        )
    world.now += chance.choice([0, 0, 1, 20, 61, 600]) * MINUTE_US


def seen(world, table, chance, most):
    """Some ids from recent commits, whether or not they are still open."""
    ids = sorted({row["id"] for facts in world.journal[-12:] for row in facts.get(table, ())})
    return chance.sample(ids, min(len(ids), chance.randint(0, most)))


def simulate(seed):
    """Raises `AssertionError` if a guarantee is broken. With an even seed, a crash follows every commit."""
    chance = random.Random(seed)
    found, functions = definitions(chance)
    with closing(World(chance, functions)) as world:
        world.call("define", entries=found, origin=None, replace=False)
        while world.unanswered:
            world.step(crash=False)
        for _ in range(COMMITS):
            disturb(world, chance)
            world.step(crash=seed % 2 == 0 or chance.random() < 0.15)
        for _ in range(1000):
            if world.is_quiet:
                break
            world.step(crash=False)
        check(world)
        return world
