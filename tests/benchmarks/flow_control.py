"""How maps, batches and concurrency keys scale. `flow_control 10` does a tenth of the work."""

import sys
from contextlib import contextmanager
from statistics import median
from tempfile import TemporaryDirectory

import axiom_nb
from tests.benchmarks.figures import Targets, seconds, spread

ROUNDS = 3


def same(n):
    return n


def each_item(ctx, count):
    return {"total": sum(ctx.map("same", [{"n": n} for n in range(count)]))}


def count_events(ctx):
    return {"count": ctx.execute("same", {"n": len(ctx.events)})}


def five_steps(ctx):
    return {"n": sum(ctx.execute("same", {"n": 1}) for _ in range(5))}


def bill_all(ctx, customers):
    for step in [ctx.start.execute("bill", {"n": n}) for n in customers]:
        step.result()


@contextmanager
def opened():
    with TemporaryDirectory() as folder, axiom_nb.open(folder) as ax:
        ax.action(same)
        yield ax


def play(ax, refs):
    ax.emit_many([{"type": "go", "ref": ref} for ref in refs])
    ax.settle()


def a_map(count):
    with opened() as ax:
        ax.workflow(each_item)
        ax.start("each_item", subject="warm", inputs={"count": 100}).wait()
        took = seconds(lambda: ax.start("each_item", subject="map", inputs={"count": count}).wait())
        assert ax.runs()[0].context["total"] == sum(range(count))
        return took


def events(count, **options):
    with opened() as ax:
        ax.workflow(count_events, on="go", **options)
        took = seconds(play, ax, range(count))
        assert ax.sql("SELECT sum((context->>'count')::INT) FROM runs").fetchone() == (count,)
        return took


def other_steps(runs, keys):
    """Each key has used up its rate, and has a step waiting."""
    with opened() as ax:
        ax.action(same, name="bill", rate=(1, 3600), concurrency_key="n")
        ax.workflow(bill_all)
        ax.workflow(five_steps, on="go")
        for first in range(0, keys, 1000):
            ax.start(
                "bill_all", subject=f"bills/{first}", inputs={"customers": [*range(first, first + 1000)] * 2}
            )
        play(ax, range(-100, 0))
        assert ax.sql("SELECT count(*) FROM steps WHERE ended_at IS NULL").fetchone() == (keys,)
        return seconds(play, ax, range(runs))


def main(share=1):
    count = 10_000 // int(share)
    cases = {
        "small map": lambda: a_map(count // 10),
        "large map": lambda: a_map(count),
        "batched": lambda: events(10 * count, batch={"size": 100, "within": "PT1H"}, subject="all"),
        "unbatched": lambda: events(10 * count),
        "beside keys": lambda: other_steps(count // 2, keys=count),
        "alone": lambda: other_steps(count // 2, keys=0),
    }
    rounds = [{name: case() for name, case in cases.items()} for _ in range(ROUNDS)]
    took = {name: median(each[name] for each in rounds) for name in cases}
    for name in cases:
        print(f"Seconds, {name}: {spread([each[name] for each in rounds])}")
    targets = Targets()
    targets.at_most(f"A map of {count:,}, to one of a tenth", took["large map"] / took["small map"], 13)
    targets.at_most(
        f"{10 * count:,} events in batches of 100, to unbatched", took["batched"] / took["unbatched"], 1
    )
    targets.at_most(f"Other steps beside {count:,} keys, to alone", took["beside keys"] / took["alone"], 1.15)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
