import asyncio
import json
import sys
import time
from datetime import timedelta
from statistics import median
from uuid import uuid4

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from tests.benchmarks.sides import PAUSES_S, STEPS

# It is too slow for the others' numbers.
RUNS, LONE_STEPS = 100, 40


@activity.defn
async def add(n: int) -> int:
    return n + 1


@workflow.defn
class Count:
    @workflow.run
    async def run(self, n: int, steps: int) -> int:
        # Not local activities: their results are not on disk before the next step begins.
        for _ in range(steps):
            n = await workflow.execute_activity(add, n, start_to_close_timeout=timedelta(minutes=1))
        return n


@workflow.defn
class Sleeper:
    n = None

    @workflow.run
    async def run(self) -> int:
        await workflow.wait_condition(lambda: self.n is not None)
        return self.n + 1

    @workflow.signal
    def wake(self, n: int) -> None:
        self.n = n


def start(client, run, *arguments):
    options = {"id": str(uuid4()), "task_queue": "bench", "request_eager_start": True}
    return client.start_workflow(run, args=arguments, **options)


async def step_seconds(client, runs, steps):
    began = time.perf_counter()
    handles = await asyncio.gather(*(start(client, Count.run, n, steps) for n in range(runs)))
    assert await asyncio.gather(*(handle.result() for handle in handles)) == [n + steps for n in range(runs)]
    return (time.perf_counter() - began) / runs / steps


async def wake_seconds(client, n, pause):
    handle = await start(client, Sleeper.run)
    await asyncio.sleep(pause)
    began = time.perf_counter()
    await handle.signal(Sleeper.wake, n)
    assert await handle.result() == n + 1
    return time.perf_counter() - began


async def speed(address):
    client = await Client.connect(address)
    what = {
        "workflows": [Count, Sleeper],
        "activities": [add],
        "workflow_runner": UnsandboxedWorkflowRunner(),
    }
    async with Worker(client, task_queue="bench", **what):
        await step_seconds(client, 5, STEPS)
        return {
            "steps/s": 1 / await step_seconds(client, RUNS, STEPS),
            "ms a step": 1000 * await step_seconds(client, 1, LONE_STEPS),
            "ms to wake": 1000 * median([await wake_seconds(client, *pair) for pair in enumerate(PAUSES_S)]),
        }


if __name__ == "__main__":
    print(json.dumps(asyncio.run(speed(sys.argv[2]))))
