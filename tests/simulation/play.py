"""Plays the stories of some seeds in one world, and checks the outcome."""

import random
from contextlib import closing

from axiom_nb.protocol.commands import Define, SetPaused
from tests.simulation.checks import check
from tests.simulation.story import LONG, SHORT, Story
from tests.simulation.world import World

MINUTE_US = 60_000_000
# Opening a file for each takeover makes a world several times as slow.
ON_DISK_ONE_IN = 10


def simulate(first, seeds=1):
    """Raises `AssertionError` if a guarantee is broken. The first seed decides the clock and the faults."""
    # A shared world takes three times as long when it crashes at every commit, so fewer of those do.
    size, stormy_one_in = (LONG, 2) if seeds == 1 else (SHORT, 5)
    stories = {(story := Story(seed, size)).prefix: story for seed in range(first, first + seeds)}
    chance, is_stormy = random.Random(f"world {first}"), first // seeds % stormy_one_in == 0
    functions = {name: code for story in stories.values() for name, code in story.functions.items()}
    with closing(World(chance, functions, on_disk=first // seeds % ON_DISK_ONE_IN == 3)) as world:
        carry_out(world, [Define(story.entries) for story in stories.values()], is_stormy)
        story_of_run, heard = {}, 0
        for _ in range(size.rounds):
            for story in stories.values():
                story.disturb(world)
            # A command is known again for a day, so no long jump comes before one is sent again.
            is_resending = any(call.resent for call in world.unanswered.values())
            world.now += chance.choice([0, 0, 1, 20, 61, 50 if is_resending else 600]) * MINUTE_US
            world.step(crash=is_stormy or chance.random() < 0.15)
            for facts in world.journal[heard:]:
                for run in facts.get("run_starts", ()):
                    story_of_run[run["n"]] = stories[run["workflow"].partition("flow")[0]]
                for table in ("run_starts", "steps", "tasks"):
                    for row in facts.get(table, ()):
                        story_of_run[row.get("run", row["n"])].hear(table, row)
            heard = len(world.journal)
        come_to_rest(world, stories.values(), is_stormy)
        check(world)
        return world


def carry_out(world, commands, is_stormy):
    """Each call is repeated for as long as the disk fails under it."""
    while commands:
        since = len(world.answered)
        for command in commands:
            world.send(command)
        while world.unanswered:
            world.step(crash=is_stormy)
        failed = [call for call, reply in world.answered[since:] if isinstance(reply, Exception)]
        commands = [call for call in failed if type(call) is type(command)]
        assert len(world.answered) < 10_000, f"{command} is always refused"


def come_to_rest(world, stories, is_stormy):
    """The schedules are paused, and time passes for as long as a rate holds work back."""
    settle(world, crashes=5 if is_stormy else 0)
    world.schedules_end_at = world.now
    pauses = [SetPaused(story.schedule["name"], "schedule", paused=True) for story in stories]
    carry_out(world, pauses, is_stormy=False)
    for _ in range(1000):
        if not settle(world) or (room_at := world.host.core.parts.rates.next_due()) is None:
            return
        world.now = room_at
        world.step(crash=False)


def settle(world, crashes=0):
    """Says whether the world fell quiet, with no time passing."""
    commits = []
    for n in range(2000):
        if world.is_quiet:
            return True
        commits.append(len(world.journal))
        if n > 50 and commits[n] == commits[n - 50]:
            break
        world.step(crash=n < crashes)
    return False
