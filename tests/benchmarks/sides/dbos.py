import asyncio
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

from dbos import DBOS

from tests.benchmarks.figures import seconds
from tests.benchmarks.sides import LONE_RUNS, LONE_STEPS, PAUSES_S, RUNS, STEPS

# Every way is tried on a few runs. The best then does as many as it can in this time, up to our own number.
TRIAL_RUNS, BEST_S = 200, 25


@DBOS.step()
def add(n):
    return n + 1


@DBOS.workflow()
def count(n, steps):
    for _ in range(steps):
        n = add(n)
    return n


@DBOS.step()
async def add_async(n):
    return n + 1


@DBOS.workflow()
async def count_async(n, steps):
    for _ in range(steps):
        n = await add_async(n)
    return n


@DBOS.workflow()
def sleeper():
    return DBOS.recv("wake") + 1


def launch(url):
    # SQLite can only poll for messages, and this is the shortest interval that DBOS allows.
    settings = {"log_level": "ERROR", "notification_listener_polling_interval_sec": 0.001}
    DBOS(config={"name": "bench", "system_database_url": url, **settings})
    DBOS.launch()


def called(threads, runs):
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(count, range(runs), [STEPS] * runs))


def started(runs):
    return [handle.get_result() for handle in [DBOS.start_workflow(count, n, STEPS) for n in range(runs)]]


def gathered(loop, runs):
    async def together():
        return await asyncio.gather(*(count_async(n, STEPS) for n in range(runs)))

    return loop.run_until_complete(together())


def throughput(way, runs):
    began = time.perf_counter()
    assert way(runs) == [n + STEPS for n in range(runs)]
    return runs * STEPS / (time.perf_counter() - began)


def best_throughput():
    # One loop throughout, since closing it would shut down the executor that DBOS has given it.
    ways = [*(partial(called, n) for n in (1, 4, 16)), started, partial(gathered, asyncio.new_event_loop())]
    trials = {way: throughput(way, TRIAL_RUNS) for way in ways}
    best = max(trials, key=trials.get)
    return max(trials[best], throughput(best, min(RUNS, int(trials[best] * BEST_S / STEPS))))


def wake_seconds(n, pause):
    handle = DBOS.start_workflow(sleeper)
    time.sleep(pause)
    began = time.perf_counter()
    DBOS.send(handle.workflow_id, n, "wake")
    assert handle.get_result() == n + 1
    return time.perf_counter() - began


def lone():
    assert count(0, LONE_STEPS) == LONE_STEPS


def speed():
    figures = {
        "ms a step": 1000 * median(seconds(lone) for _ in range(LONE_RUNS)) / LONE_STEPS,
        "ms to wake": 1000 * median(wake_seconds(*pair) for pair in enumerate(PAUSES_S)),
    }
    return figures | {"steps/s": best_throughput()}


def first():
    assert count(1, 1) == 2
    return time.time()


if __name__ == "__main__":
    launch(sys.argv[2])
    print(json.dumps({"speed": speed, "first": first}[sys.argv[1]]()))
    DBOS.destroy()
