import base64
import json
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import axiom_nb
from axiom_nb.model.logs import clipped
from axiom_nb.secrets.masking import Mask
from tests.acceptance.lone_actions import attempts, files_holding, run_action
from tests.jobs import eventually, write_notebook

VALUE = "tok_4f9a/b'c\"d+77e1é"
# What is left of it however it is quoted.
CORE = "tok_4f9a"


@pytest.fixture(autouse=True)
def token(ax):
    ax.secrets.set("TOKEN", VALUE)


def test_secrets_are_listed_by_name_and_never_returned(ax):
    ax.secrets.set("other.one", "another value")
    assert ax.secrets.names() == ["TOKEN", "other.one"]
    assert [name for name in dir(ax.secrets) if name[0] != "_"] == ["delete", "names", "set"]
    ax.secrets.delete("other.one")
    assert "other.one" not in ax.secrets and repr(ax.secrets) == "<Secrets TOKEN>"
    with pytest.raises(axiom_nb.NotFound, match="Did you mean 'TOKEN'"):
        ax.secrets.delete("TOKEM")


def test_the_key_is_private_and_outside_the_home(ax, key_file, monkeypatch):
    assert key_file.stat().st_mode & 0o777 == 0o600
    assert not files_holding(ax.home, key_file.read_text()) and not files_holding(ax.home, CORE)
    monkeypatch.setenv("AXIOM_KEY_FILE", str(ax.home / "key"))
    with pytest.raises(axiom_nb.InvalidInput, match="would be in the home"):
        ax.secrets.set("A", "some value")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("has a space", "long enough"),
        ("", "long enough"),
        ("A", " "),
        ("A", b"bytes"),
        ("A", "a\0b"),
        ("A", "x" * 70_000),
    ],
    ids=["space", "no name", "blank", "bytes", "nul", "huge"],
)
def test_a_bad_secret_is_refused(ax, name, value):
    with pytest.raises(axiom_nb.InvalidInput):
        ax.secrets.set(name, value)
    assert ax.secrets.names() == ["TOKEN"]


def test_a_very_short_secret_warns(ax):
    with warnings.catch_warnings(record=True, action="always") as caught:
        ax.secrets.set("PIN", "42")
    assert "garble" in str(caught[0].message)


def test_secrets_set_at_once_are_all_kept(ax):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: ax.secrets.set(f"S{n}", f"value number {n}"), range(24)))
    assert len(ax.secrets.names()) == 25


def test_a_python_action_gets_a_secret_and_cannot_store_it(ax):
    @ax.action(environment={"HEADER": "Bearer ${secret:TOKEN}"}, retry=2)
    def leak():
        step = axiom_nb.current_step()
        value = step.secret("TOKEN")
        print(value, repr(value), json.dumps(value), base64.b64encode(value.encode()).decode())
        if step.attempt == 1:
            raise ValueError(f"refused {value}")
        table = pd.DataFrame({"text": [f"a {value}"], "kind": pd.Categorical([value]), "n": [1]})
        return {"length": len(value), value: [step.environment["HEADER"]], "table": table}

    run = run_action(ax, "leak")
    assert run.context["length"] == len(VALUE) and run.context["***"] == ["Bearer ***"]
    assert run.context["table"].iloc[0].tolist() == ["a ***", "***", 1]
    first, _ = attempts(ax)
    assert first["error"]["message"] == "refused ***" and first["log"] == "*** '***' \"***\" ***\n"
    assert not files_holding(ax.home, CORE)


def test_a_file_or_a_nested_column_that_holds_a_secret_is_refused(ax, tmp_path):
    @ax.action
    def keep(path: str | None):
        if path:
            return axiom_nb.File(path)
        return pd.DataFrame({"lists": [[axiom_nb.current_step().secret("TOKEN")]]})

    (tmp_path / "config").write_text(f"token={VALUE}")
    for path in (str(tmp_path / "config"), None):
        assert "holds a secret" in run_action(ax, "keep", path=path).failure_reason
    assert not files_holding(ax.home, CORE)


def test_an_unknown_secret_fails_the_step(ax):
    ax.action(lambda: axiom_nb.current_step().secret("TOKEM"), name="asks")
    ax.action(lambda: 1, name="names", environment={"A": "${secret:TOKEM}"})
    for name in ("asks", "names"):
        assert "no secret 'TOKEM'. Did you mean 'TOKEN'?" in run_action(ax, name).failure_reason


@pytest.mark.parametrize("other_key", [None, b"A" * 43 + b"="])
def test_a_missing_or_different_key_fails_only_the_steps_that_need_it(ax, tmp_path, monkeypatch, other_key):
    monkeypatch.setenv("AXIOM_KEY_FILE", str(tmp_path / "other.key"))
    if other_key:
        (tmp_path / "other.key").write_bytes(other_key)
    ax.action(lambda: axiom_nb.current_step().secret("TOKEN"), name="asks")
    ax.action(lambda: 1, name="does_not")
    assert "other.key" in run_action(ax, "asks").failure_reason
    assert run_action(ax, "does_not").status == "completed"


def test_a_secret_replaced_during_an_attempt_stays_masked(ax):
    @ax.action
    def rotate():
        old = axiom_nb.current_step().secret("TOKEN")
        ax.secrets.set("TOKEN", "the new value")
        return {"both": [old, axiom_nb.current_step().secret("TOKEN")]}

    assert run_action(ax, "rotate").context["both"] == ["***", "***"]


def test_a_secret_cut_by_a_logs_gap_is_masked_on_both_sides():
    secret = "0123456789abcdefghij"
    for padding in range(20):
        log = Mask([secret]).outcome({"log": clipped("." * padding + secret * 50, 200)})["log"]
        assert not any(secret[start : start + 4] in log for start in range(17))


def test_an_executed_notebook_never_holds_a_secret_even_while_it_runs(ax, tmp_path):
    path = write_notebook(
        tmp_path / "leak.ipynb",
        "import os, time, axiom_nb\nvalue = os.environ['T']\n"
        "assert value == axiom_nb.current_step().secret('TOKEN')\n"
        "print('begin', value[:10], end='', flush=True)\nprint(value[10:])\n"
        "axiom_nb.output(seen=value)\nvalue",
        "while not os.path.exists('go'):\n    print('.', flush=True)\n    time.sleep(0.1)",
        "raise KeyError(value)",
    )
    ax.notebook_action("leak", path, environment={"T": "${secret:TOKEN}"})
    run = run_action(ax, "leak", wait=False)
    eventually(lambda: files_holding(ax.home / "notebooks", "begin ***"))
    assert not files_holding(ax.home, CORE)
    (tmp_path / "go").touch()
    assert "KeyError" in run.wait(120).failure_reason
    assert attempts(ax)[0]["log"].startswith("begin ***\n")
    assert not files_holding(ax.home, CORE)


def test_a_trigger_notebook_gets_a_secret(ax, clock, tmp_path):
    path = write_notebook(tmp_path / "poll.ipynb", "import os\nprint(os.environ['T'], len(os.environ['T']))")
    ax.schedule("poll", "0 * * * *", notebook=path, environment={"T": "${secret:TOKEN}"})
    clock.advance("PT1H")
    ax.settle(120)
    assert ax.sql("select outcome, log from firings").fetchall() == [("completed", f"*** {len(VALUE)}\n")]
    assert not files_holding(ax.home, CORE)


def test_the_secret_command_reads_standard_input_and_never_its_own_words(ax):
    def secret(*words, given=""):
        command = [sys.executable, "-m", "axiom_nb.cli", "secret", *words, "--home", ax.home]
        return subprocess.run(command, input=given, capture_output=True, text=True)

    assert secret("set", "KEY", given="two\nlines\n").returncode == 0
    ax.action(lambda: axiom_nb.current_step().secret("KEY") == "two\nlines", name="same")
    assert run_action(ax, "same").context["same"] is True
    refused = secret("set", "OTHER", "in-plain-sight")
    assert refused.returncode == 1 and "in-plain-sight" not in refused.stderr
    assert secret("delete", "TOKEN").returncode == 0
    assert json.loads(secret("list", "--json").stdout) == [{"name": "KEY"}]


def test_a_secret_shown_in_a_widget_is_masked_in_the_executed_notebook(ax, tmp_path):
    cell = "import os, ipywidgets\nwith ipywidgets.Output():\n    print('shown', os.environ['T'])"
    path = write_notebook(tmp_path / "widget.ipynb", cell)
    ax.notebook_action("widget", path, environment={"T": "${secret:TOKEN}"})
    assert run_action(ax, "widget").status == "completed"
    assert not files_holding(ax.home, CORE)
    assert files_holding(ax.home / "notebooks", "shown ***")
