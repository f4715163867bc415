"""Plays the stories of some seeds in one world, and checks the outcome."""

import random
from contextlib import closing

from tests.simulation.checks import check
from tests.simulation.story import LONG, SHORT, Story
from tests.simulation.world import World

MINUTE_US = 60_000_000


def simulate(first, seeds=1):
    """Raises `AssertionError` if a guarantee is broken. The first seed decides the clock and the crashes."""
    # A shared world takes three times as long when it crashes at every commit, so fewer of those do.
    size, stormy_one_in = (LONG, 2) if seeds == 1 else (SHORT, 5)
    stories = {(story := Story(seed, size)).prefix: story for seed in range(first, first + seeds)}
    chance, is_stormy = random.Random(f"world {first}"), first // seeds % stormy_one_in == 0
    functions = {name: code for story in stories.values() for name, code in story.functions.items()}
    with closing(World(chance, functions)) as world:
        for story in stories.values():
            world.call("define", entries=story.entries, origin=None, replace=False)
        while world.unanswered:
            world.step(crash=is_stormy)
        story_of_run = {}
        for _ in range(size.rounds):
            for story in stories.values():
                story.disturb(world)
            # A command is known again for a day, so no long jump comes before one is sent again.
            is_resending = any(call.resent for call in world.unanswered.values())
            world.now += chance.choice([0, 0, 1, 20, 61, 50 if is_resending else 600]) * MINUTE_US
            heard = len(world.journal)
            world.step(crash=is_stormy or chance.random() < 0.15)
            for facts in world.journal[heard:]:
                for run in facts.get("run_starts", ()):
                    story_of_run[run["n"]] = stories[run["workflow"].partition("flow")[0]]
                    story_of_run[run["n"]].runs.append(run["id"])
                for task in facts.get("tasks", ()):
                    story_of_run[task["run"]].tasks.append(task["id"])
        for _ in range(1000):
            if world.is_quiet:
                break
            world.step(crash=is_stormy)
        check(world)
        return world
