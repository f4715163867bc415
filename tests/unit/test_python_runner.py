import asyncio
import contextlib
import dataclasses
import functools
import io
import logging
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from typing import Annotated, Protocol, TypedDict

import numpy as np
import pandas as pd
import pydantic
import pytest

from axiom_nb.actions.current import current_step, in_action
from axiom_nb.actions.output import output
from axiom_nb.actions.python.runner import PythonAction
from axiom_nb.model.errors import AxiomError
from axiom_nb.model.home import Home
from axiom_nb.model.limits import Limits
from axiom_nb.model.stopping import StopFlag
from axiom_nb.values import File, encode
from tests.jobs import job


@pytest.fixture
def home(home):
    return Home(home, Limits(log_bytes=1000))


@pytest.fixture
def run(home):
    def run(function, inputs=None, stop=None, **more):
        return PythonAction(function).run(job(inputs, **more), home, stop or StopFlag())

    return run


class Line(pydantic.BaseModel):
    count: int
    scan: File | None = None


@dataclasses.dataclass
class Verdict:
    risky: bool


class Totals(TypedDict):
    total: float


def test_fields_come_from_the_signature():
    def act(name: str, note: "str | None", rows: list[int] = (1,), when=None, **rest) -> Verdict: ...

    assert PythonAction(act).inputs == [
        {"name": "name", "type": "string", "required": True},
        {"name": "note", "type": "string", "required": False},
        {"name": "rows", "type": "object", "required": False, "defaultValue": [1]},
        {"name": "when", "required": False},
    ]
    for returns, names in [(Verdict, ["risky"]), (Totals, ["total"]), (Line, ["count", "scan"]), (dict, [])]:
        act.__annotations__["return"] = returns
        assert [field["name"] for field in PythonAction(act).outputs] == names


def test_inputs_are_converted_to_their_annotations(run, home, tmp_path):
    seen = {}

    def act(day: "date", lines: list[Line], table: pd.DataFrame, grid: np.ndarray, pair: tuple[float, int]):
        seen.update(locals())

    (tmp_path / "scan.txt").write_text("scanned")
    lines = [{"count": "3", "scan": File(tmp_path / "scan.txt")}]
    given = {
        "day": date.min,
        "lines": lines,
        "table": pd.DataFrame({"a": [1]}),
        "grid": [[1]],
        "pair": [1, 2],
    }
    assert run(act, encode(given, "It", home)) == {"output": None}
    assert (seen["day"], seen["pair"], seen["grid"].shape) == (date.min, (1.0, 2), (1, 1))
    assert (seen["lines"][0].count, seen["lines"][0].scan.read_text()) == (3, "scanned")
    assert seen["table"].equals(given["table"])


def test_annotations_that_cannot_be_checked_are_not(run):
    class Sized(Protocol):
        def size(self): ...

    def act(a: "Unknown", b: Sized, c: list["Unknown"], d: int):  # noqa: F821
        return [a, b, c, d]

    assert run(act, {"a": "1", "b": "2", "c": "3", "d": "4"}) == {"output": ["1", "2", "3", 4]}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"inputs": {"lines": [{"count": "x"}]}}, "'lines'[0]['count']: Input should be a valid integer"),
        ({"inputs": {"lines": [], "most": 0}}, "'most': Input should be greater than 0"),
        ({"inputs": {"lines": None}}, "'lines': Input should be a valid list (got None)"),
        ({"inputs": {"line": []}}, "needs the input 'lines'. It was given: 'line'"),
        ({"inputs": {"lines": []}, "arguments": [[]]}, "was given 'lines' twice"),
        ({"arguments": [[], 1, 2]}, "takes 2 arguments, not 3"),
    ],
)
def test_a_mismatch_names_the_action_and_the_parameter(run, given, message):
    def act(lines: list[Line], most: Annotated[int, pydantic.Field(gt=0)] = 1): ...

    error = run(act, **given)["error"]
    assert error["type"] == "InvalidInput"
    assert error["message"].startswith("The action 'act' ")
    assert message in error["message"]


def test_every_kind_of_parameter_is_filled(run):
    def act(a: int, /, b: int = 0, *more: int, c: int, **rest: int):
        return [a, b, more, c, rest]

    assert run(act, {"c": "4", "e f": "5"}, arguments=["1", "2", "3"])["output"] == [1, 2, [3], 4, {"e f": 5}]
    assert run(act, {"a": 1, "c": 2})["output"] == [1, 0, [], 2, {}]
    assert run(functools.partial(act, c=9), {"a": "1"})["output"] == [1, 0, [], 9, {}]


def test_input_names_match_loosely_and_the_rest_are_dropped_with_a_note(run):
    outcome = run(lambda cve_id, due: [cve_id, due], {"CVE ID": 1, "Due": 2, "due": 3})
    assert outcome["output"] == [1, 3]
    assert outcome["log"] == "The input 'Due' was dropped: 'act' has no parameter for it.\n"


def test_null_takes_the_default_only_where_none_is_not_allowed(run):
    def act(a: int = 1, b: int | None = 2):
        return [a, b]

    assert run(act, {"a": None, "b": None})["output"] == [1, None]


def test_an_action_cannot_change_the_inputs_of_its_job(run):
    inputs = {"rows": [1]}
    run(lambda rows: rows.clear(), inputs)
    assert inputs == {"rows": [1]}


@pytest.mark.parametrize("kind", [ValueError, SystemExit, KeyboardInterrupt, asyncio.CancelledError])
@pytest.mark.parametrize("is_async", [False, True])
def test_whatever_is_raised_becomes_an_error_with_only_the_users_frames(run, kind, is_async):
    def act():
        print("before")
        raise kind("bad \ud800")

    async def act_later():
        act()

    outcome = run(act_later if is_async else act)
    error = outcome["error"]
    assert (error["type"], error["message"], outcome["log"]) == (kind.__name__, r"bad \ud800", "before\n")
    files = {line.split('"')[1] for line in error["traceback"].splitlines() if line.startswith("  File")}
    assert files == {__file__}


def test_an_output_that_cannot_be_stored_is_an_error(run):
    error = run(lambda: {"lock": threading.Event()})["error"]
    assert error["type"] == "UnstorableValue"
    assert error["message"].startswith("The output at ['lock'] is an Event")


def test_output_is_refused_in_a_python_action(run):
    assert "returns its outputs" in run(lambda: output(a=1))["error"]["message"]


def test_an_async_action_has_its_step_and_log(run):
    async def act(n: int):
        await asyncio.to_thread(print, "on a thread")
        return [n, current_step().step]

    assert run(act, {"n": "1"}) == {"output": [1, "first"], "log": "on a thread\n"}


def test_an_async_action_is_cancelled_on_stop(run):
    stop = StopFlag()

    async def act():
        threading.Thread(target=stop.set).start()
        try:
            await asyncio.Event().wait()
        finally:
            print("cleaned up")

    outcome = run(act, stop=stop)
    assert (outcome["error"]["type"], outcome["log"]) == ("Cancelled", "cleaned up\n")


def test_a_stop_flag_wakes_its_waiters():
    stop = StopFlag()
    assert not stop.wait(0)
    threading.Timer(0.01, stop.set).start()
    assert stop.wait()
    assert stop.wait(0)


def test_current_step_describes_the_attempt_and_exists_only_inside_it(run, home):
    stop = StopFlag()

    def act():
        step = current_step()
        before = [step.cancelled, home.workspace("subject-1").exists()]
        stop.set()
        after = [step.cancelled, step.workspace.is_dir(), in_action()]
        return [step.run_id, step.step, step.subject, step.attempt, step.idempotency_key, before, after]

    assert run(act, stop=stop)["output"] == [
        "run-1",
        "first",
        "order/17",
        2,
        "key-1",
        [False] * 2,
        [True] * 3,
    ]
    assert not in_action()
    with pytest.raises(AxiomError, match="only inside an action"):
        current_step()


@pytest.mark.parametrize("capture", ["capsys", "capfd"])
def test_each_action_has_its_own_log_and_other_threads_keep_the_console(run, request, capture):
    captured, together = request.getfixturevalue(capture), threading.Barrier(3)

    def act(name):
        together.wait()
        print(name)
        print(name.upper(), file=sys.stderr)
        together.wait()

    with ThreadPoolExecutor() as pool:
        outcomes = [pool.submit(run, act, {"name": name}) for name in "ab"]
        act("main")
    assert [outcome.result()["log"] for outcome in outcomes] == ["a\nA\n", "b\nB\n"]
    assert captured.readouterr() == ("main\n", "MAIN\n")


def test_an_action_can_redirect_its_own_output_while_others_start(run):
    def act():
        with contextlib.redirect_stdout(io.StringIO()) as text, ThreadPoolExecutor() as pool:
            other = pool.submit(run, lambda: print("other")).result()
            print("mine")
        return [text.getvalue(), other["log"]]

    assert run(act) == {"output": ["mine\n", "other\n"]}


def test_a_record_is_logged_once_and_still_reaches_a_file_handler(run, tmp_path):
    logger = logging.Logger("orders")
    logger.addHandler(handler := logging.FileHandler(tmp_path / "orders.log"))
    assert run(lambda: logger.info("saw %d", 3))["log"] == "INFO:orders:saw 3\n"
    logger.addHandler(logging.StreamHandler())
    assert run(lambda: logger.info("saw %d", 4))["log"] == "saw 4\n"
    handler.close()
    assert (tmp_path / "orders.log").read_text() == "saw 3\nsaw 4\n"


def test_a_plain_scripts_console_gets_nothing_from_an_action():
    script = """
import logging, warnings
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.actions.python.runner import PythonAction
def act():
    print("printed"), logging.getLogger("a").warning("logged"), warnings.warn("warned")
def log():
    job = {"id": 1, "name": "act", "inputs": {}}
    return PythonAction(act).run(job, Home(None), StopFlag())["log"].split()
print(log())
logging.basicConfig(format="configured:%(message)s")
print(log())
logging.warning("outside")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.splitlines() == [
        "['printed', 'logged', '<string>:7:', 'UserWarning:', 'warned']",
        "['printed', 'configured:logged', '<string>:7:', 'UserWarning:', 'warned']",
    ]
    assert done.stderr == "configured:outside\n"


def test_a_long_log_keeps_its_head_and_tail_in_bounded_memory(run):
    def act():
        print("first")
        tracemalloc.start()
        for _ in range(5000):
            print("é" * 500)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print("last")
        return peak

    outcome = run(act)
    assert outcome["output"] < 1_000_000
    assert 900 < len(outcome["log"].encode()) <= 1000
    assert outcome["log"].startswith("first\né")
    assert outcome["log"].endswith("é\nlast\n")
    assert "bytes left out" in outcome["log"]
