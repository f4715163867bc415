"""Events over HTTP against the same calls in Python: `python -m tests.benchmarks.http_intake`."""

import time
from statistics import median
from tempfile import TemporaryDirectory
from uuid import uuid4

import axiom_nb
from tests.serving import ok, served

SINGLES, BATCH, ROUNDS = 200, 5000, 5


def seconds(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def compare(what, count, in_python, over_http):
    rounds = [(seconds(in_python), seconds(over_http)) for _ in range(count)]
    direct, served = (median(times) * 1000 for times in zip(*rounds, strict=True))
    print(
        f"{what}: {direct:.1f} ms in Python, {served:.1f} ms over HTTP, {served / direct:.1f} times as long"
    )


def main():
    with TemporaryDirectory() as home, axiom_nb.open(home) as ax, served(ax) as server:
        emitter, order = server.client("emitter"), {"amount": 900}
        headers = {"Content-Type": "application/cloudevents-batch+json"}

        def batch(**fields):
            return [{"id": str(uuid4()), "type": "order.placed", **fields} for _ in range(BATCH)]

        compare(
            "One event",
            SINGLES,
            lambda: ax.emit("order.placed", order),
            lambda: ok(emitter.post("/events", json={"type": "order.placed", "payload": order})),
        )
        compare(
            f"A batch of {BATCH:,}",
            ROUNDS,
            lambda: ax.emit_many(batch(payload=order)),
            lambda: ok(
                emitter.post(
                    "/cloudevents", headers=headers, json=batch(specversion="1.0", source="shop", data=order)
                )
            ),
        )


if __name__ == "__main__":
    main()
