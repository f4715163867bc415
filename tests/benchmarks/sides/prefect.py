"""Runs in Prefect's own environment, against a server. Results are not persisted, since that is faster."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from tests.benchmarks.sides import LONE_STEPS, STEPS

TRIAL_RUNS, BEST_S, LONE_RUNS = 32, 15, 3


@task(cache_policy=NO_CACHE)
def add(n):
    return n + 1


@flow(validate_parameters=False)
def count(n, steps):
    for _ in range(steps):
        n = add(n)
    return n


@task(cache_policy=NO_CACHE)
async def add_async(n):
    return n + 1


@flow(validate_parameters=False)
async def count_async(n, steps):
    for _ in range(steps):
        n = await add_async(n)
    return n


def called(threads, runs):
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(count, range(runs), [STEPS] * runs))


def gathered(runs):
    async def together():
        return await asyncio.gather(*(count_async(n, STEPS) for n in range(runs)))

    return asyncio.run(together())


def throughput(way, runs):
    began = time.perf_counter()
    assert way(runs) == [n + STEPS for n in range(runs)]
    return runs * STEPS / (time.perf_counter() - began)


def lone_seconds():
    began = time.perf_counter()
    assert count(0, LONE_STEPS) == LONE_STEPS
    return time.perf_counter() - began


def speed():
    assert count(0, 1) == 1
    trials = {way: throughput(way, TRIAL_RUNS) for way in (partial(called, 1), partial(called, 4), gathered)}
    best = max(trials, key=trials.get)
    return {
        "steps/s": max(trials[best], throughput(best, int(trials[best] * BEST_S / STEPS))),
        "ms a step": 1000 * median(lone_seconds() for _ in range(LONE_RUNS)) / LONE_STEPS,
    }


if __name__ == "__main__":
    print(json.dumps(speed()))
