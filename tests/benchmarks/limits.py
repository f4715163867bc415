"""Each limit, from just inside and from far outside, in a process whose memory and time are capped."""

import json
import resource
import sys
from tempfile import TemporaryDirectory

import axiom_nb
from axiom_nb.model.limits import DEFAULT_LIMITS, MIB
from tests.benchmarks.figures import apart, seconds
from tests.graphs import act, chain, default, edge, graph, node, wait
from tests.serving import served

MEMORY_BYTES, CPU_S = 4096 * MIB, 60
INSIDE, OUTSIDE = 0.95, 5


def finish(ax, workflow, **inputs):
    """Gives why the run failed, if it did."""
    return ax.start(workflow, subject=str(len(ax.runs())), inputs=inputs).wait(CPU_S).failure_reason


def value_bytes(ax, size):
    ax.emit("large", {"text": "x" * size})


def context_bytes(ax, size):
    ax.action(lambda: "x" * MIB, name="fill")
    ax.define(graph(*chain(*(act(f"a{n}", "fill", outputs=[{"name": f"a{n}"}]) for n in range(size // MIB)))))
    return finish(ax, "flow")


def json_depth(ax, depth):
    value = None
    for _ in range(depth):
        value = {"inner": value}
    ax.emit("deep", value)


def expression_depth(ax, depth):
    assert axiom_nb.evaluate("(" * depth + "1" + ")" * depth) == 1


def expression_bytes(ax, size):
    assert axiom_nb.evaluate(f"[{'1,' * (size // 2)}1]") == [1] * (size // 2 + 1)


def graph_nodes(ax, nodes):
    ax.define(graph(*chain(*(wait(f"n{n}") for n in range(nodes)))))


def moves(ax, most):
    ax.action(lambda n: {"n": n + 1}, name="add")
    loop = [edge("add", "add", f"context.n < {most}"), default("add", "end")]
    ax.define(graph(act("add", inputs={"n": "context.n"}), "start add", *loop))
    return finish(ax, "flow", n=0)


def event_chain(ax, length):
    again = node("again", "publish", eventType="link", payload={"n": "context.event.payload.n + 1"})
    ax.define(graph(*chain(again)))
    ax.subscribe("links", on="link", filter=f"event.payload.n < {length}", start="flow", if_active="queue")
    ax.emit("link", {"n": 0}, ref="chain")
    ax.settle(CPU_S)
    return next((run.failure_reason for run in ax.runs("failed")), None)


def result_bytes(ax, size):
    assert ax.sql(f"from range({size // 8})").arrow().num_rows == size // 8


def request_bytes(ax, size):
    return post(ax, [{"data": "x" * MIB}] * (size // MIB))


def request_events(ax, events):
    return post(ax, [{}] * events)


def post(ax, events):
    batch = [
        {"specversion": "1.0", "source": "a", "type": "a", "id": str(n)} | e for n, e in enumerate(events)
    ]
    with served(ax) as server:
        headers = {"Content-Type": "application/cloudevents-batch+json"}
        response = server.client("emitter").post("/cloudevents", headers=headers, json=batch)
    return None if response.is_success else response.text


def log_bytes(ax, size):
    """This one refuses nothing, so it says the limit's name itself if the log was cut."""
    ax.action(lambda size: print("x" * size), name="talk")
    ax.define(graph(*chain(act("talk", inputs={"size": "context.size"}))))
    assert finish(ax, "flow", size=size) is None
    [(kept,)] = ax.sql("select length(log) from attempts").fetchall()
    return "log_bytes" if kept < 1.01 * DEFAULT_LIMITS.log_bytes < size else None


def backlog(ax, runs):
    """Likewise, if the producer was held back."""
    ax.action(lambda: None, name="work")
    ax.define(graph(*chain(act("work"))))
    ax.subscribe("work", on="work", start="flow")
    ax.emit_many([{"type": "work", "ref": n} for n in range(runs)])
    done = len(ax.runs("completed"))
    return "backlog" if runs > 2 * DEFAULT_LIMITS.backlog > runs - done else None


def attempt(name, share):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_S, CPU_S))

    def push():
        try:
            refusal = globals()[name](ax, int(share * getattr(DEFAULT_LIMITS, name)))
        except axiom_nb.LimitExceeded as error:
            refusal = str(error)
        assert refusal is None if share < 1 else name in refusal, refusal

    with TemporaryDirectory() as home, axiom_nb.open(home) as ax:
        return seconds(push), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def main(*names):
    print(f"{'':18}{f'At {INSIDE:.0%} of it':>20}{f'At {OUTSIDE} times it':>20}")
    for name in names or vars(DEFAULT_LIMITS):
        figures = [apart("limits", name, share) for share in (INSIDE, OUTSIDE)]
        print(f"{name:18}" + "".join(f"{s:9.2f} s{mb:6,.0f} MB" for s, mb in figures), flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [name, share] if share[0].isdigit():
            print(json.dumps(attempt(name, float(share))))
        case names:
            main(*names)
