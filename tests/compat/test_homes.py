"""A home that a release left, closed or killed, is opened and finished by the current code."""

import json
import shutil
import signal
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest

import axiom_nb
from axiom_nb.testing import ManualClock
from tests.compat.contents import rows
from tests.compat.releases import HERE, ROOT, python
from tests.serving import ok, served

START = datetime(2026, 1, 5, tzinfo=UTC)
both_kinds = pytest.mark.parametrize("kind", ["function", "graph"])


@dataclass
class Upgraded:
    ax: axiom_nb.Axiom
    clock: ManualClock
    project: Path
    # The rows of each view, as the release reads them and as the current code first does.
    then: dict
    now: dict

    def run(self, subject):
        return list(self.ax.runs(subject=subject))[-1]

    def tasks(self, subject):
        self.ax.settle(120)
        return [task for task in self.ax.inbox() if task.subject == subject]

    def finished(self, subject):
        self.ax.settle(120)
        run = self.run(subject)
        assert run.status == "completed", run.failure_reason
        return run.context

    def woken(self, subject):
        assert self.run(subject).status == "waiting"
        self.ax.emit("go", ref=subject)
        return self.finished(subject)

    def advance_to(self, hours):
        self.clock.advance(max(START + timedelta(hours=hours) - self.clock.now(), timedelta()))

    def payloads(self, type):
        found = self.ax.sql("SELECT payload FROM events WHERE type = ? ORDER BY n", [type])
        return [json.loads(payload) for (payload,) in found]


@pytest.fixture(scope="module", params=["closed", "killed"])
def old(request, release, released_code, tmp_path_factory):
    killed = request.param == "killed"
    folder = tmp_path_factory.mktemp(request.param)
    project = shutil.copytree(release.project, folder / "project")
    python(released_code, "main.py", request.param, cwd=project, status=-signal.SIGKILL if killed else 0)
    copy = shutil.copytree(project / ".axiom", folder / "copy")
    left = json.loads(python(released_code, HERE / "contents.py", copy, cwd=folder))
    assert left["format"] == release.format
    assert (left["unfolded"] > 30) if killed else (left["unfolded"] == 0)

    clock = ManualClock(START)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        with axiom_nb.open(project / ".axiom", clock=clock, execute=False) as ax:
            now = {view: rows(ax, view, columns) for view, columns in left["columns"].items()}
            axiom_nb.open(project / ".axiom", execute=True)
            yield Upgraded(ax, clock, project, left["views"], now)


def results(context):
    """The last action's output, for either kind of workflow."""
    return context["results"][-1] if "results" in context else context


def test_every_row_of_every_view_survives(old):
    assert {view for view, found in old.then.items() if not found} <= {"cells", "outbox", "prunings", "usage"}
    for view, found in old.then.items():
        assert sorted(old.now[view], key=json.dumps) == sorted(found, key=json.dumps), view


def test_the_migrated_schema_is_that_of_a_new_home(old):
    queries = [
        "SELECT schema_name, table_name, column_name, column_index, data_type, is_nullable, "
        "column_default, comment FROM duckdb_columns() WHERE NOT internal",
        "SELECT table_name, comment FROM duckdb_tables()",
        "FROM axiom.folds",
        "FROM axiom.format",
    ]
    with axiom_nb.open(":memory:", execute=False) as new:
        for query in (f"{query} ORDER BY ALL" for query in queries):
            assert old.ax.sql(query).fetchall() == new.sql(query).fetchall()


def test_a_new_run_of_a_released_definition_follows_the_new_rules(old):
    old.ax.start("regional", subject="new/regional", inputs={"region": "US"})
    old.ax.start("does", subject="new/untagged", inputs={"steps": [["untagged", {"region": "US", "day": 3}]]})
    old.ax.settle(120)
    assert old.woken("new/regional")["reported"] == "US"
    assert results(old.finished("new/untagged")) == {"region": "US", "day": 3}


def test_defining_the_same_things_again_makes_no_revision(old):
    python(ROOT, "main.py", cwd=old.project)
    revised = {name for (name,) in old.ax.sql("SELECT name FROM revisions WHERE revision > 1")}
    # Its parameter is now a declared input, which is a change.
    assert revised <= {"regional"}


@both_kinds
def test_a_timer_fires_at_its_time(old, kind):
    old.advance_to(1)
    assert old.finished(f"{kind}/timer")["price"] == {"function": 15, "graph": 36}[kind]
    assert old.run(f"{kind}/timer").ended_at == START + timedelta(hours=1)


def test_a_replay_draws_the_same_numbers_and_publishes_once(old):
    old.advance_to(1)
    assert old.payloads("drawn") == [{"drawn": old.finished("function/timer")["drawn"]}]


def test_a_task_expires_at_its_time(old):
    old.advance_to(3)
    assert old.finished("graph/deadline")["price"] == 36
    assert old.run("graph/deadline").ended_at == START + timedelta(hours=3)


@both_kinds
def test_a_wait_takes_only_its_subjects_event(old, kind):
    old.ax.emit("paid", {"n": 1}, ref="function/completed")
    old.ax.emit("paid", {"n": 2}, ref=f"{kind}/subject")
    assert old.finished(f"{kind}/subject")["got"] == 2


@pytest.mark.parametrize(("subject", "type"), [("function/keyed", "keyed"), ("graph/key", "graph-keyed")])
def test_a_wait_takes_only_its_keys_event(old, subject, type):
    old.ax.emit_many([{"type": type, "order": order, "n": order} for order in (16, 17)])
    assert old.finished(subject)["got"] == 17


@pytest.mark.parametrize(
    ("subject", "type"), [("function/match", "matched"), ("graph/match", "graph-matched")]
)
def test_a_wait_takes_only_an_event_that_matches(old, subject, type):
    old.ax.emit_many([{"type": type, "n": n} for n in (5, 6)])
    assert old.finished(subject)["got"] == 6


@both_kinds
def test_a_task_keeps_its_form_and_its_candidates(old, kind):
    [task] = old.tasks(f"{kind}/task")
    with pytest.raises(axiom_nb.InvalidAnswer):
        task.complete({"stars": "many"})
    with pytest.raises(axiom_nb.NotACandidate):
        task.complete({"stars": 1}, by="clerk", groups=["sales"])
    task.complete({"stars": 4}, by="editor", groups=["editors"])
    assert old.finished(f"{kind}/task")["stars"] == 4


@both_kinds
def test_a_claim_holds(old, kind):
    [task] = old.tasks(f"{kind}/claimed")
    with pytest.raises(axiom_nb.Conflict):
        task.complete({"stars": 1}, by="another")
    task.complete({"stars": 5}, by="editor")
    assert old.finished(f"{kind}/claimed")["stars"] == 5


@both_kinds
def test_a_quorum_keeps_its_votes(old, kind):
    [task] = old.tasks(f"{kind}/quorum")
    with pytest.raises(axiom_nb.Conflict):
        task.approve(by="first")
    task.approve(by="second")
    assert old.finished(f"{kind}/quorum")["approved"] is True


@both_kinds
def test_one_approval_lets_a_gated_action_run(old, kind):
    [gate] = old.tasks(f"{kind}/gate-before")
    assert gate.values == {"amount": 12}
    gate.approve()
    assert results(old.finished(f"{kind}/gate-before"))["paid"] == 12


@both_kinds
def test_a_gate_after_an_action_releases_the_output_that_it_held(old, kind):
    [gate] = old.tasks(f"{kind}/gate-after")
    gate.approve()
    assert results(old.finished(f"{kind}/gate-after"))["attempts"] == 1


@both_kinds
def test_a_retry_comes_after_its_gap(old, kind):
    old.advance_to(2)
    assert results(old.finished(f"{kind}/retry"))["attempt"] == 2
    assert old.run(f"{kind}/retry").ended_at == START + timedelta(hours=2)


def test_blocked_runs_go_on_once_their_action_is_defined(old):
    subjects = ["function/blocked", "graph/blocked"]
    assert all("undefined" in old.run(subject).blocked_reason for subject in subjects)
    old.ax.script_action("undefined", """echo '{"found": 1}'""")
    assert [results(old.finished(subject))["found"] for subject in subjects] == [1, 1]


def test_steps_side_by_side_keep_what_had_finished(old):
    assert old.woken("function/side_by_side").items() >= {"price": 3, "woke": "go"}.items()
    assert old.woken("graph/fork")["price"] == 36
    assert [step.name for step in old.run("graph/fork").steps].count("price") == 1


def test_a_join_counts_the_branch_that_had_arrived(old):
    second, third = old.tasks("graph/split")
    second.complete({})
    old.finished("graph/split")
    assert third.status == "cancelled"


def test_a_region_collects_every_element_in_order(old):
    for task in reversed(old.tasks("graph/region")):
        task.complete({})
    assert old.finished("graph/region")["prices"] == [3, 6, 9]


def test_a_graph_publishes(old):
    old.woken("graph/publish")
    assert old.payloads("told") == [{"n": 7}]


def test_queued_events_start_their_runs_in_order(old):
    for _ in range(3):
        old.ax.settle(120)
        old.ax.emit("go", ref="function/queue")
    old.ax.settle(120)
    assert [run.context["n"] for run in old.ax.runs(workflow="queue")] == [2, 1, 0]


def test_script_steps_replay_and_run(old):
    assert old.woken("function/script")["results"] == [{"loud": "THEN"}, "go", {"loud": "NOW"}]


def test_setups_and_the_projects_modules_are_found(old):
    assert old.woken("function/modules")["results"] == ["go", {"total": 19}, {"discounted": 9}]


def test_stored_tables_and_files_reach_actions_and_notebooks_under_the_releases_conversions(old):
    context = old.woken("function/values")
    assert context["read"] == {"b": 2, "text": "slope=2", "left": "slope=2"}
    assert context["notebook"] == {"qty": 6}
    assert context["doubled"] == context["again"] == [0, 1, 2, 0, 1, 2]
    assert context["keys"] == ["2025"]


def test_a_parameter_of_a_workflow_keeps_its_default_as_it_did_in_the_first_pass(old):
    assert old.woken("function/regional")["reported"] == "EU"


def test_an_untagged_notebook_gets_its_inputs_only_at_the_top(old):
    assert results(old.woken("function/untagged")) == {"region": "EU", "day": 3}


def test_an_action_that_was_cut_off_runs_again_with_the_same_key(old):
    assert results(old.finished("function/cut-off")) == {"key": (old.project / "key.txt").read_text()}


@both_kinds
def test_a_failed_run_is_retried_from_its_failed_step(old, kind):
    (old.project / "mended.txt").write_text("mended")
    old.run(f"{kind}/failed").retry()
    assert results(old.finished(f"{kind}/failed"))["text"] == "mended"
    assert (old.ax.subject(f"{kind}/failed").workspace / "count").read_text() == "x"


@both_kinds
def test_a_failed_run_is_forked(old, kind):
    (old.project / "mended.txt").write_text("mended")
    fork = old.run(f"{kind}/forked").fork("fragile").wait(120)
    assert results(fork.context)["text"] == "mended"
    assert (old.ax.subject(f"{kind}/forked").workspace / "count").read_text() == "x"


def test_a_schedule_fires_when_it_is_next_due(old):
    old.advance_to(6)
    [run] = old.ax.runs(workflow="daily")
    assert (run.started_at, run.wait(120).context["day"]) == (START + timedelta(hours=5.5), "2026-01-05")


def test_a_trigger_notebook_goes_on_from_its_cursor(old):
    old.ax.fire("watch")
    old.ax.settle(120)
    assert old.payloads("watched") == [{"n": 42}]


def test_a_source_emits_only_what_is_new(old):
    (old.project / "incoming/second.csv").write_text("2")
    old.ax.fire("uploads")
    old.ax.settle(120)
    arrived = old.ax.sql("SELECT ref FROM events WHERE type = 'file.arrived' ORDER BY n")
    assert arrived.fetchall() == [("first.csv",), ("second.csv",)]


def test_events_and_files_still_count_as_seen(old):
    assert old.ax.emit("once", id="only", source="till").duplicate
    assert old.ax.emit_many(old.project / "monday.csv") == {"accepted": 0, "duplicates": 2}


def test_a_secret_is_still_read(old):
    assert results(old.woken("function/secret")) == {"reversed": "an-example-value"[::-1]}


def test_a_token_still_opens_the_api(old):
    headers = {"Authorization": f"Bearer {(old.project / 'token.txt').read_text()}"}
    with served(old.ax) as server:
        url = f"{server.url}/api/v1/runs/{old.run('function/completed').id}"
        assert ok(httpx.get(url, headers=headers, trust_env=False))["status"] == "completed"
