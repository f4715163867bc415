import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest

import axiom_nb
from axiom_nb.model.errors import CursorMoved
from tests.jobs import START_PROCESSES, alive, started_processes, write_notebook

COUNT = """
import axiom_nb
with axiom_nb.open().trigger("count") as t:
    t.cursor = (t.cursor or 0) + 1
    t.emit("counted", {"n": t.cursor, "label": label, "schedule": t.schedule})
print("counted", t.cursor)
"""


@pytest.fixture
def counter(tmp_path):
    return write_notebook(tmp_path / "triggers" / "count.ipynb", "# parameters\nlabel = 'default'", COUNT)


def payloads(ax):
    return [json.loads(payload) for (payload,) in ax.sql("select payload from events order by n").fetchall()]


def cursor(ax, name="count"):
    with ax.trigger(name) as t:
        return t.cursor


def fire(ax, clock):
    clock.advance("PT1H")
    ax.settle(170)


def firings(ax, columns="outcome, detail"):
    return ax.sql(f"select {columns} from firings order by due_at").fetchall()


def test_events_and_the_cursor_commit_together_when_the_block_ends(ax):
    with ax.trigger("count") as t:
        assert (t.cursor, t.schedule) == (None, None)
        t.emit("counted", {"n": 1})
        t.cursor = {"seen": ["a"]}
        assert (payloads(ax), cursor(ax)) == ([], None)
    assert (payloads(ax), cursor(ax), cursor(ax, "other")) == ([{"n": 1}], {"seen": ["a"]}, None)


def test_a_cursor_changed_in_place_is_kept_across_a_restart(home):
    with axiom_nb.open(home) as ax:
        with ax.trigger("count") as t:
            t.cursor = ["a"]
        with ax.trigger("count") as t:
            t.cursor.append("b")
    with axiom_nb.open(home) as ax:
        assert cursor(ax) == ["a", "b"]


def test_an_error_in_the_block_commits_nothing(ax):
    with ax.trigger("count") as t:
        t.cursor = ["a"]
    with pytest.raises(KeyError), ax.trigger("count") as t:
        t.emit("counted")
        t.cursor.append("b")
        raise KeyError
    assert (payloads(ax), cursor(ax)) == ([], ["a"])


def test_a_cursor_that_cannot_be_stored_commits_no_event(ax):
    with pytest.raises(axiom_nb.AxiomError, match=r"cursor.* is an object"), ax.trigger("count") as t:
        t.emit("counted")
        t.cursor = object()
    assert (payloads(ax), cursor(ax)) == ([], None)


@pytest.mark.parametrize("mine", ["mine", None])
def test_a_block_whose_cursor_was_moved_meanwhile_fails_and_commits_nothing(ax, mine):
    def other_execution():
        with ax.trigger("count") as other:
            other.emit("counted", {"by": "other"})
            other.cursor = "other"

    with pytest.raises(CursorMoved, match="'count'"), ax.trigger("count") as t, ThreadPoolExecutor() as pool:
        t.emit("counted", {"by": "me"})
        t.cursor = mine
        pool.submit(other_execution).result()
    assert (payloads(ax), cursor(ax)) == ([{"by": "other"}], "other")


def test_a_scheduled_notebook_gets_its_inputs_and_schedule_and_is_linked_from_the_firing(
    ax, home, clock, counter
):
    ax.schedule("hourly", "0 * * * *", notebook=counter, inputs={"label": "given"}, timezone="America/Lima")
    write_notebook(counter, "raise AssertionError('it runs as it was defined')")
    with ax.trigger("count") as t:
        t.cursor = 6
    fire(ax, clock)
    schedule = {"name": "hourly", "dueAt": "2026-01-05T01:00:00Z", "date": "2026-01-04"}
    assert (payloads(ax), cursor(ax)) == ([{"n": 7, "label": "given", "schedule": schedule}], 7)
    [(outcome, copy, log)] = firings(ax, "outcome, notebook, log")
    assert (outcome, log) == ("completed", "counted 7\n")
    assert nbformat.read(home / copy, as_version=4).cells[-1].outputs[0].text == "counted 7\n"


def test_the_same_notebook_runs_under_plain_papermill_with_and_without_another_process(tmp_path, counter):
    def papermill(label):
        # Papermill's own command line, less an optional import that takes seconds.
        main = "import sys; sys.modules['rfc3987_syntax'] = None; import papermill.cli as c; c.papermill()"
        command = [sys.executable, "-c", main, counter, "out.ipynb", "-p", "label", label]
        subprocess.run(command, cwd=tmp_path, check=True)

    papermill("alone")
    with axiom_nb.open(tmp_path / ".axiom") as ax:
        papermill("attached")
        assert payloads(ax) == [
            {"n": 1, "label": "alone", "schedule": None},
            {"n": 2, "label": "attached", "schedule": None},
        ]


def test_the_same_notebook_runs_by_hand_again_and_again_in_one_kernel(ax, home, monkeypatch):
    from jupyter_client.manager import run_kernel

    monkeypatch.setenv("AXIOM_HOME", str(home))
    with run_kernel(kernel_name="python3") as kernel:
        for source in ["label = 'by hand'", COUNT, COUNT]:
            assert kernel.execute_interactive(source, timeout=120)["content"]["status"] == "ok"
    assert [(payload["n"], payload["schedule"]) for payload in payloads(ax)] == [(1, None), (2, None)]


IN_THE_BLOCK = """
import axiom_nb
t = axiom_nb.open().trigger("count").__enter__()
t.emit("counted")
t.cursor = 1
"""


def test_a_notebook_that_times_out_is_killed_commits_nothing_and_keeps_its_copy(ax, home, clock, tmp_path):
    path = write_notebook(tmp_path / "slow.ipynb", IN_THE_BLOCK, START_PROCESSES + "time.sleep(170)")
    ax.schedule("hourly", "0 * * * *", notebook=path, timeout="PT10M")
    clock.jump("PT1H")
    pids = started_processes(tmp_path)
    clock.jump("PT10M")
    ax.settle(60)
    [(outcome, detail, copy)] = firings(ax, "outcome, detail, notebook")
    assert (outcome, alive(pids), payloads(ax), cursor(ax)) == ("failed", [], [], None)
    assert "timed out" in detail
    assert (home / copy).is_file()


def test_a_dead_kernel_fails_the_firing_commits_nothing_and_leaves_no_process(ax, clock, tmp_path):
    path = write_notebook(tmp_path / "dies.ipynb", "1")
    ax.schedule("hourly", "0 * * * *", notebook=path, live=True)
    write_notebook(path, IN_THE_BLOCK, START_PROCESSES, "os.kill(os.getpid(), 9)")
    fire(ax, clock)
    [(outcome, detail)] = firings(ax)
    assert (outcome, payloads(ax), cursor(ax)) == ("failed", [], None)
    assert "KernelDied: The kernel died in cell 3 of dies.ipynb" in detail
    assert not alive(started_processes(tmp_path))


FEED = """
import csv, axiom_nb
with open(path, newline="") as file, axiom_nb.open().trigger("permits") as t:
    rows = list(csv.DictReader(file))
    for row in rows[t.cursor or 0 :]:
        ref, id, time = row["case:concept:name"], row["concept:instance"], row["time:timestamp"]
        t.emit(row["concept:name"], row, ref=ref, id=id, time=time)
    print(len(rows) - (t.cursor or 0), "new")
    t.cursor = len(rows)
"""


def test_a_scheduled_notebook_feeds_the_permit_log_through_its_cursor(ax, clock, data, tmp_path):
    def count(query):
        return ax.sql(f"select count(*) from {query}").fetchall()[0][0]

    ax.define(data / "permits" / "review.json")
    ax.subscribe("receipts", on="Confirmation of receipt", start="review")
    path = write_notebook(tmp_path / "feed.ipynb", "# parameters\npath = ''", FEED)
    ax.schedule("permits", "0 * * * *", notebook=path, inputs={"path": data / "permits" / "receipt.csv"})
    fire(ax, clock)
    fire(ax, clock)
    assert firings(ax, "outcome, log") == [("completed", "8577 new\n"), ("completed", "0 new\n")]
    assert (count("events"), count("runs"), count("runs where status = 'completed'")) == (8577, 1434, 1132)
    assert (len(ax.inbox()), count("waits")) == (168, 134)
    for task in list(ax.inbox()):
        task.complete({"approved": True})
    assert count("runs where status = 'completed'") == 1300
