"""Plots and exports, over one small home in which everything is known."""

import csv
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from xml.etree import ElementTree

import duckdb
import nbformat
import pandas
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import axiom_nb
from axiom_nb.history.history import plots_by_title
from axiom_nb.testing import ManualClock
from axiom_nb.widgets.dashboard import Dashboard
from axiom_nb.widgets.feed import Feed
from tests.graphs import act, chain, default, edge, end, graph, on_timeout, receive, region, task, wait

HOUR = 3600
ODD = '=cmd|"<b>\x01'


def orders(timeout):
    score = act("score", inputs={"amount": "context.event.payload.amount"})
    parts = [
        "start score",
        edge("score", "check", "context.risky"),
        default("score", "paid"),
        "check paid end",
    ]
    return graph(
        score,
        task("check"),
        receive("paid", timeout=timeout),
        end("late"),
        *parts,
        on_timeout("paid", "late"),
    )


@pytest.fixture(scope="module")
def ax(tmp_path_factory):
    """Revision 1 has a: paid after 2 h; b: checked after 1 h, then late; c and d: failed; ODD: unanswered.

    After two days revision 2 has e, which is paid after 30 h.
    """
    clock = ManualClock("2026-01-05T00:00:00Z")
    with axiom_nb.open(tmp_path_factory.mktemp("history") / "home", clock=clock) as ax:

        @ax.action(retry=2)
        def score(amount):
            if amount < 0:
                raise ValueError(f"The amount {-amount} is negative.")
            return {"risky": amount > 500}

        ax.define(orders("P1D"))
        ax.subscribe("orders", on="placed", start="flow")
        for ref, amount in {"a": 1, "b": 900, "c": -5, "d": -66, ODD: 900}.items():
            ax.emit("placed", {"amount": amount}, ref=ref)
        clock.advance("PT1H")
        next(each for each in ax.inbox() if each.subject == "b").complete(by="ana")
        clock.advance("PT1H")
        ax.emit("paid", ref="a", actor="bank")
        clock.advance("PT46H")
        ax.define(orders("P2D"))
        ax.emit("placed", {"amount": 1}, ref="e")
        clock.advance("PT30H")
        ax.emit("paid", ref="e")
        ax.settle()
        yield ax


@pytest.fixture
def other(home, clock):
    with axiom_nb.open(home, clock=clock) as ax:
        yield ax


def rows(plot, *columns):
    """The figures, once the chart has been checked against Vega-Lite's schema."""
    assert plot.chart.to_dict()["title"]["text"] == plot.title
    return sorted(plot.df()[list(columns)].itertuples(index=False, name=None))


def test_runs_over_time(ax):
    found = [(since.day, *rest) for since, *rest in rows(ax.history.runs(), "since", "status", "runs")]
    assert found == [(5, "completed", 2), (5, "failed", 2), (5, "waiting", 1), (7, "completed", 1)]
    periods = [{"since": "P2D"}, {"until": "2026-01-06"}, {"since": "2027-01-01"}]
    assert [ax.history.runs("flow", **period).df()["runs"].sum() for period in periods] == [1, 5, 0]


def test_durations(ax):
    assert rows(ax.history.durations(), "runs", "median", "longest") == [(5, 2 * HOUR, 30 * HOUR)]
    by_step = rows(ax.history.durations(by="step"), "step", "visits", "median")
    assert by_step == [("check", 1, HOUR), ("paid", 3, 24 * HOUR), ("score", 6, 0)]


def test_time_spent_counts_open_steps_until_now(ax):
    spent = [row for row in rows(ax.history.time_spent(), "step", "phase", "seconds") if row[2]]
    assert spent == [
        ("check", "waiting for a person", 79 * HOUR),
        ("paid", "waiting for an event", 56 * HOUR),
    ]


def test_time_at_a_gate_is_spent_waiting_for_a_person(other, clock):
    other.action(lambda: None, name="refund", gate="Refund?")
    other.define(graph(*chain(act("refund"))))
    other.start("flow", subject="a")
    clock.advance("PT1H")
    assert rows(other.history.time_spent(), "phase", "seconds") == [
        ("queued", 0),
        ("waiting for a person", HOUR),
    ]


def test_a_notebooks_time_is_split_into_its_kernel_and_its_cells(home, tmp_path):
    cells = [nbformat.v4.new_code_cell(source) for source in ("import time", "time.sleep(0.3)")]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "slow.ipynb")
    with axiom_nb.open(home) as ax:
        ax.notebook_action("slow", tmp_path / "slow.ipynb")
        ax.define(graph(*chain(act("slow"))))
        step = ax.start("flow", subject="a").wait(120).steps[1]
        plot = ax.history.time_spent()
    assert {phase for (phase,) in rows(plot, "phase")} == {"queued", "starting a kernel", "running"}
    assert plot.df()["seconds"].sum() == pytest.approx((step.ended_at - step.started_at).total_seconds())
    assert plot.df().dropna(subset="cell").sort_values("cell")["seconds"].iloc[-1] >= 0.3


def test_failures_that_differ_in_their_numbers_have_one_cause(ax):
    assert rows(ax.history.failures(), "type", "cause", "step", "failures") == [
        ("StepTimeout", "'paid' timed out after # s.", "paid", 1),
        ("ValueError", "The amount # is negative.", "score", 2),
    ]


def test_failures_are_grouped_by_step_type_and_line_whatever_their_messages_say(other):
    @other.action
    def load(customer):
        if customer == "nobody":
            raise LookupError("Nobody is no customer.")
        raise LookupError(f"{customer} has no account.")

    @other.workflow
    def bill(ctx):
        if ctx.subject.ref.startswith("odd"):
            raise ValueError(f"{ctx.subject.ref} cannot be billed.")
        load(ctx.subject.ref)

    for subject in ("Ana", "Bo", "Cy", "Di", "nobody", "odd/x", "odd/y"):
        other.start(bill, subject=subject)
    other.settle()
    plot = other.history.failures()
    assert rows(plot, "failures", "type") == [(1, "LookupError"), (2, "RunFailed"), (4, "LookupError")]
    most, own, least = plot.df()["line"]
    assert (most.endswith("of load"), own.endswith("of bill")) == (True, True)
    assert int(most.split()[1]) == int(least.split()[1]) + 1


def test_a_trigger_notebook_that_fails_is_among_the_failures(other, clock, tmp_path):
    cells = [nbformat.v4.new_code_cell(source) for source in ("import json", "x = 1\njson.loads('{')")]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "watch.ipynb")
    other.schedule("watch", "0 * * * *", notebook=tmp_path / "watch.ipynb")
    clock.advance("PT2H")
    found = rows(other.history.failures(), "schedule", "type", "line", "failures")
    assert found == [("watch", "JSONDecodeError", "cell 2, line 2", 2)]


def test_a_number_in_the_context_is_plotted_across_runs(other, clock):
    @other.workflow
    def train(ctx):
        return {"auc": ctx.payload["auc"], "scores": {"f1": 0.5}, "a/b.c": 7}

    runs = []
    for auc in (0.5, "unknown", 0.75, 1):
        runs.append(other.start(train, subject="model", inputs={"auc": auc}).wait(30).id)
        clock.advance("P1D")
    plot = other.history.outputs(train, "auc")
    assert rows(plot, "value", "run_id") == [(0.5, runs[0]), (0.75, runs[2]), (1, runs[3])]
    assert rows(other.history.outputs(train, "auc", last=2), "value") == [(0.75,), (1,)]
    assert rows(other.history.outputs(train, "scores.f1"), "value") == [(0.5,)] * 4
    assert rows(other.history.outputs(train, "a/b.c"), "value") == [(7,)] * 4
    with pytest.raises(axiom_nb.NotFound, match="Did you mean 'auc'"):
        other.history.outputs(train, "acu")


def test_inbox_age_and_time_to_answer(ax):
    assert rows(ax.history.inbox_age(), "age", "tasks", "oldest") == [("3 to 7 days", 1, 78 * HOUR)]
    assert rows(ax.history.time_to_answer(), "step", "answers", "median") == [("check", 1, HOUR)]


def test_schedule_reliability(other, clock):
    other.define(graph(*chain(wait("pause", "PT90M"))))
    other.schedule("hourly", "0 * * * *", workflow="flow")
    clock.advance("PT4H45M")
    assert rows(other.history.schedules(), "outcome", "firings", "share") == [
        ("completed", 2, 0.5),
        ("skipped", 2, 0.5),
    ]


def test_model_cost_by_subject(other):
    other.define(graph(*chain(wait("pause"))))
    runs = [other.start("flow", subject=ref).wait(10)._start["n"] for ref in "aab"]
    other.close()
    with duckdb.connect(other._services.home.database) as file:
        usage = [[run, cost] for run, cost in zip(runs, (0.5, 0.25, None), strict=True)]
        file.executemany("INSERT INTO axiom.usage VALUES (0, ?, 0, 'small', 1, 10, 20, ?, 0)", usage)
    with axiom_nb.open(other.home) as ax:
        plot = ax.history.costs()
    assert rows(plot, "subject", "output_tokens") == [("a", 40), ("b", 20)]
    assert plot.df()["cost_usd"].fillna(-1).tolist() == [0.75, -1]


def test_paths_have_counts_and_times_on_their_edges(ax):
    plot = ax.history.paths(revision=1)
    taken = {
        "start>score": 5,
        "score>check": 2,
        "score>paid": 1,
        "check>paid": 1,
        "paid>end": 1,
        "paid>late": 1,
    }
    assert dict(rows(plot, "edge", "taken")) == taken
    assert dict(rows(plot, "edge", "median_seconds"))["paid>late"] == 24 * HOUR
    assert dict(rows(ax.history.paths(), "edge", "taken"))["start>score"] == 1


def test_the_paths_of_loops_forks_regions_and_functions(other):
    other.action(lambda n=None: {"n": (n or 0) + 1}, name="count")
    counting = act("count", inputs={"n": "context.n"})
    each = region("each", *chain(wait("inner")), forEach="context.items")
    loop = [edge("count", "count", "context.n < 3"), default("count", "fork")]
    other.define(
        graph(
            counting,
            wait("fork"),
            wait("left"),
            each,
            wait("meet"),
            "start count",
            *loop,
            "fork left meet end",
            "fork each meet",
        )
    )
    assert other.start("flow", subject="a", inputs={"items": [1, 2]}).wait(30).status == "completed"
    taken = {
        (source, target): n for source, target, n in rows(other.history.paths(), "source", "target", "taken")
    }
    assert {pair: n for pair, n in taken.items() if n != 1} == {
        ("count", "count"): 2,
        ("each", "each/start"): 2,
        ("each/start", "each/inner"): 2,
        ("each/inner", "each/end"): 2,
    }
    other.workflow(lambda ctx: [ctx.execute("count") for _ in range(3)] and ctx.sleep(0), name="function")
    other.start("function", subject="a").wait(30)
    assert rows(other.history.paths("function"), "source", "target", "taken") == [
        ("count", "count", 2),
        ("count", "sleep", 1),
    ]


def test_two_revisions_or_a_backtest_and_reality_side_by_side(ax):
    def counts(plot, name):
        return [(side, count) for side, each, count in rows(plot, "side", "name", "count") if each == name]

    assert counts(ax.history.compare(), "completed") == [("revision 1", 2), ("revision 2", 1)]
    trial = ax.backtest(orders("PT1H"))
    assert counts(ax.history.compare(trial), "late") == [("backtest", 3), ("what happened", 1)]
    assert counts(ax.history.compare(trial, ax.backtest("flow", revision=1)), "late") == [
        ("backtest 1", 3),
        ("backtest 2", 2),
    ]
    assert dict(rows(trial.history.paths(), "edge", "taken"))["paid>late"] == 3


def test_every_plot_of_an_empty_home_says_so(other):
    for title, make in plots_by_title(other.history).items():
        plot = make()
        assert (plot.title, rows(plot), len(repr(plot).splitlines())) == (title, [], 2)


def test_a_plot_is_shown_with_nothing_from_a_cdn(ax):
    bundle = ax.history.runs()._repr_mimebundle_()
    assert bundle.keys() == {"application/vnd.vegalite.v5+json", "text/plain"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda h: h.runs("flaw"), "Did you mean 'flow'"),
        (lambda h: h.runs(sinse="P1D"), "must be one of"),
        (lambda h: h.runs(since="yesterday"), "not a time"),
        (lambda h: h.durations(by="subject"), "must be one of"),
        (lambda h: h.paths(revision=3), r"revisions \[1, 2\]"),
        (lambda h: h.compare("flow", 1, "2.0"), "A side is"),
        (lambda h: h.to_event_log("log.xlsx"), "extension must be one of"),
        (lambda h: h.to_event_log("no/such/folder/log.csv"), "cannot be written"),
        (lambda h: h.to_opentelemetry(None), "collector's http or https address"),
    ],
)
def test_bad_input_is_refused_by_name(ax, call, message):
    with pytest.raises(axiom_nb.AxiomError, match=message):
        call(ax.history)


def test_the_dashboard_makes_a_plot_when_it_is_asked_to(ax):
    feed = Feed(Dashboard(ax), lambda snapshot: None)

    def send(command, /, **args):
        return feed.receive({"id": 1, "command": command, "args": args})

    send("switch", tab="history")
    key = feed.snapshot["state"]["page"]["key"]
    for plot in plots_by_title(ax.history):
        assert (
            send("within", page=key, command="choose", args={"plot": plot, "workflow": "flow"})["refusal"]
            is None
        )
        assert feed.snapshot["state"]["page"]["state"]["figure"]["title"] == plot
    before = feed.snapshot
    assert (
        "flaw" in send("within", page=key, command="choose", args={"workflow": "flaw"})["refusal"]["message"]
    )
    assert feed.snapshot == before


def test_parquet_holds_every_view(ax, tmp_path):
    folder = ax.history.to_parquet(tmp_path / "export")
    assert {path.stem for path in folder.iterdir()} == {name for (name,) in ax.sql("SHOW TABLES")}
    for view in ("runs", "steps", "tasks", "usage"):
        assert (
            duckdb.sql(f"FROM '{folder}/{view}.parquet' ORDER BY ALL").fetchall()
            == ax.sql(f"FROM {view} ORDER BY ALL").fetchall()
        )
    with pytest.raises(axiom_nb.InvalidInput, match="exists already"):
        ax.history.to_parquet(folder)
    with axiom_nb.open(":memory:", execute=False) as elsewhere:
        assert elsewhere.emit_many(folder / "events.parquet").accepted == 8


def test_an_event_log_has_a_case_an_activity_and_a_time(ax, tmp_path, monkeypatch):
    monkeypatch.setattr("axiom_nb.history.selection._PAGE_RUNS", 4)
    log = pandas.read_parquet(ax.history.to_event_log(tmp_path / "log.parquet"))
    late = log[log["case:subject"] == "b"]
    assert late["concept:name"].tolist() == ["start", "score", "check", "paid (timed-out)", "late"]
    assert (late["time:timestamp"].dt.hour.tolist(), late["org:resource"].dropna().tolist()) == (
        [0, 0, 1, 1, 1],
        ["ana"],
    )
    assert set(log["case:concept:name"]) == {run.id for run in ax.runs()}

    with ax.history.to_event_log(tmp_path / "log.csv").open(newline="") as file:
        lines = list(csv.DictReader(file))
    assert (
        pandas.to_datetime([line["time:timestamp"] for line in lines]).tolist()
        == log["time:timestamp"].tolist()
    )
    assert f"'{ODD}" in {line["case:subject"] for line in lines}

    traces = ElementTree.parse(ax.history.to_event_log(tmp_path / "log.xes")).findall("{*}trace")
    activities = [e.get("value") for t in traces for e in t.findall("{*}event/*[@key='concept:name']")]
    assert (len(traces), activities) == (6, log["concept:name"].tolist())
    assert pandas.read_csv(ax.history.to_event_log(tmp_path / "none.csv", since="2027-01-01")).shape == (0, 9)


def test_traces_nest_attempts_in_steps_in_runs(ax):
    sent = ax.history.to_opentelemetry(exporter := InMemorySpanExporter())
    spans = exporter.get_finished_spans()
    assert (sent, sum(span.parent is None for span in spans)) == (len(spans), 5)
    run, start, score, *attempts = [span for span in spans if span.attributes["axiom.subject"] == "c"]
    assert [span.name for span in (run, start, score, *attempts)] == [
        "flow",
        "start",
        "score",
        "attempt",
        "attempt",
    ]
    assert [span.parent.span_id for span in (score, *attempts)] == [
        run.context.span_id,
        *[score.context.span_id] * 2,
    ]
    assert (run.status.is_ok, start.status.is_ok, score.attributes["error.type"]) == (
        False,
        True,
        "ValueError",
    )
    assert ax.sql("SELECT trace_id FROM runs WHERE subject = 'c'").fetchone() == (
        f"{run.context.trace_id:032x}",
    )


def test_traces_reach_a_collector_with_the_same_ids_each_time(ax):
    received = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            request = ExportTraceServiceRequest.FromString(
                self.rfile.read(int(self.headers["Content-Length"]))
            )
            received.append((self.path, request.resource_spans[0].scope_spans[0].spans))
            self.send_response(200 if self.headers["key"] == "right" else 401)
            self.send_header("Content-Length", "0")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        sent = ax.history.to_opentelemetry(address, since="P2D", headers={"key": "right"})
        with pytest.raises(axiom_nb.AxiomError, match="did not take"):
            ax.history.to_opentelemetry(address, since="P2D", headers={"key": "wrong"})
        server.shutdown()
    (path, spans), again = received
    assert (path, len(spans), again) == ("/v1/traces", sent, (path, spans))
    assert spans[0].end_time_unix_nano - spans[0].start_time_unix_nano == 30 * HOUR * 10**9


def test_traces_name_the_extra_that_they_need(ax, monkeypatch):
    monkeypatch.delitem(sys.modules, "axiom_nb.history.exports.traces", raising=False)
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk.resources", None)
    with pytest.raises(axiom_nb.AxiomError, match=r"axiom-nb\[otel\]"):
        ax.history.to_opentelemetry(InMemorySpanExporter())
