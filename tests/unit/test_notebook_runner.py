import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pandas as pd
import pytest

from axiom_nb.actions.notebook import read_notebook, run_notebook
from axiom_nb.actions.notebook.parameters.injection import with_parameters
from axiom_nb.actions.output import output
from axiom_nb.model.contents import Notebook
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.values import File, decode, encode
from tests.jobs import START_PROCESSES, alive, eventually, job, started_processes, write_notebook

AWKWARD = {
    "text": "'\"\\ \n%time\n!ls {x} $y `z` \x00\r\u2028 é 😀?",
    "numbers": [0.1, 1e-320, 1e22, -0.0, 1.0, 2**64 - 1, True],
    "long": [{"n": n / 3, "é": "'\\"} for n in range(200)],
    "nested": {"a b": [{"": None}], "1": []},
}


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "my {home}")


@pytest.fixture
def run(home, tmp_path):
    def run(*sources, inputs=None, stop=None, **content):
        path = write_notebook(tmp_path / "work.ipynb", *sources)
        content = {"path": str(path), "notebook": read_notebook(path), "python": sys.executable} | content
        return run_notebook(job(encode(inputs, "It", home)), Notebook.read(content), home, stop or StopFlag())

    return run


def executed(home, outcome):
    copy = nbformat.read(home.folder / outcome["notebook"], as_version=4)
    nbformat.validate(copy)
    return copy


def install_kernel(folder, name, *argv):
    (folder / "kernels" / name).mkdir(parents=True)
    spec = {"argv": argv, "display_name": name, "language": "python"}
    (folder / "kernels" / name / "kernel.json").write_text(json.dumps(spec))
    return {"JUPYTER_PATH": str(folder)}


def injected(home, tmp_path, inputs, language):
    notebook = read_notebook(write_notebook(tmp_path / "n.ipynb", "1"))
    return with_parameters(notebook, encode(inputs, "It", home), language, home)["cells"][0]["source"]


def test_running_a_notebook_does_not_change_what_is_read(tmp_path):
    path = write_notebook(tmp_path / "n.ipynb", "## Title", "# parameters\na = 1")
    before, ran = read_notebook(path), nbformat.v4.upgrade(nbformat.read(path, as_version=4))
    ran.cells[1].update(execution_count=4, outputs=[nbformat.v4.new_output("stream", text="secret")])
    ran.cells[1].metadata.scrolled = True
    ran.metadata.language_info = {"name": "python"}
    nbformat.write(ran, path)
    assert read_notebook(path) == before
    assert before["cells"][1]["metadata"] == {"tags": ["parameters"]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot be read: No such file"),
        ("{\n oops", "line 2"),
        ("[]", "a list of 'cells'"),
        ('{"nbformat": 9}', "its format is 9"),
        ('{"nbformat": 4, "cells": [{"cell_type": "code"}]}', "cell 1 needs a 'source'"),
        ('{"nbformat": 4, "cells": [{"cell_type": "code", "source": [1]}]}', "source of cell 1"),
    ],
)
def test_a_bad_notebook_is_refused_with_the_cause(tmp_path, text, cause):
    if text:
        (tmp_path / "bad.ipynb").write_text(text)
    with pytest.raises(InvalidInput, match=f"bad.ipynb.*{cause}"):
        read_notebook(tmp_path / "bad.ipynb")


def test_inputs_arrive_intact_and_outputs_timings_and_the_log_come_back(run, home, tmp_path):
    (tmp_path / "model.bin").write_bytes(b"weights")
    table = pd.DataFrame({"n": [1, 2]}, index=["a", "b"])
    outcome = run(
        "## Title",
        "# parameters\ncve_id: str = ''\ntext = ''\nkept = 5",
        "import os, sys, axiom_nb\nprint('out', flush=True)\nprint('err', file=sys.stderr)",
        "axiom_nb.output(seen=repr([text, numbers, long, nested]), kept=0)",
        "axiom_nb.output(step=axiom_nb.current_step().step)",
        "axiom_nb.output(kept=kept, cve=cve_id, table=table * 2, model=files[0], size=files[0].read_text())",
        "axiom_nb.output(cwd=os.getcwd(), mode=os.environ['MODE'], preloaded='wave' in sys.modules)",
        "from IPython.display import clear_output\naxiom_nb.output(last=1)\nclear_output()",
        inputs=AWKWARD | {"CVE ID": "007", "table": table, "files": [File(tmp_path / "model.bin")]},
        environment={"MODE": "test"},
        preload=["wave"],
    )
    outputs = decode(outcome["output"], home)
    assert outputs.pop("table").equals(table * 2)
    assert outputs.pop("model").name == "model.bin"
    assert outputs == {
        "seen": repr(list(AWKWARD.values())),
        "kept": 5,
        "step": "first",
        "cve": "007",
        "size": "weights",
        "cwd": str(tmp_path),
        "mode": "test",
        "preloaded": True,
        "last": 1,
    }
    assert outcome["log"] == "out\nerr\n"
    assert [cell for cell, seconds in outcome["cells"] if seconds > 0] == [2, 3, 4, 5, 6, 7, 8]
    assert executed(home, outcome).cells[3].outputs[0].text == "out\n"


def test_glued_values_are_outputs_and_a_clean_exit_ends_the_notebook(run, home):
    outcome = run(
        "import sys\nsys.modules['rfc3987_syntax'] = None  # Slow to import.\nimport pandas, scrapbook",
        "scrapbook.glue('n', [n])\nscrapbook.glue('s', '7')",
        "scrapbook.glue('t', pandas.DataFrame({'a': [n]}))",
        "sys.exit(0)",
        "1 / 0",
        inputs={"n": 3},
    )
    outputs = decode(outcome["output"], home)
    assert (outputs["n"], outputs["s"], outputs["t"].to_dict("list")) == ([3], "7", {"a": [3]})


def test_output_by_hand_only_displays(capsys):
    output(rows=3)
    assert capsys.readouterr().out == "{'rows': 3}\n"


def test_a_failure_names_the_cell_and_keeps_the_copy_under_our_own_python(run, home, tmp_path):
    environment = install_kernel(tmp_path, "python3", "false") | {"PATH": "/nowhere"}
    outcome = run(
        "import sys\nprint(sys.prefix)",
        "{}[key]",
        "print('never')",
        inputs={"key": "absent"},
        environment=environment,
        python="/gone/python",
    )
    error = outcome["error"]
    assert (error["type"], error["message"]) == ("KeyError", "'absent' (in cell 2 of work.ipynb)")
    assert "----> 1 {}[key]" in error["traceback"]
    assert (outcome["log"], [cell for cell, _ in outcome["cells"]]) == (sys.prefix + "\n", [1, 2])
    assert executed(home, outcome).cells[2].outputs[0].ename == "KeyError"


def test_any_installed_kernel_runs_on_loopback_and_an_unknown_one_names_those_installed(run, tmp_path):
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    environment = install_kernel(tmp_path, "other", *argv)
    source = """
import ipykernel, json, os
with open(os.environ["AXIOM_OUTPUT"], "a") as file:
    print(json.dumps({"ip": ipykernel.get_connection_info(unpack=True)["ip"]}), file=file)
"""
    assert run(source, kernel="other", environment=environment)["output"] == {"ip": "127.0.0.1"}
    message = run(source, kernel="ir-0", environment=environment)["error"]["message"]
    assert all(name in message for name in ("no kernel 'ir-0'", "other", "python3"))


def test_a_kernel_that_cannot_start_says_why(run, tmp_path):
    error = run("1", kernel="gone", environment=install_kernel(tmp_path, "gone", "/gone/python"))["error"]
    assert error["type"] == "KernelDied"
    assert "'gone' cannot start: [Errno 2] No such file or directory: '/gone/python'" in error["message"]


def test_a_module_that_cannot_be_preloaded_fails_the_job(run):
    error = run("1", preload=["no_such_module"])["error"]
    assert error["type"] == "ModuleNotFoundError"
    assert "while preloading 'no_such_module'" in error["message"]


@pytest.mark.parametrize("name", ["CVE ID", "class", "1st", "a = 1; b", "\ufb01le"])
def test_a_name_that_cannot_be_a_variable_is_refused(home, tmp_path, name):
    with pytest.raises(InvalidInput, match=f"{name!r} cannot be the name of a variable"):
        injected(home, tmp_path, {name: 1}, "python")


def test_other_languages_get_text_intact_and_files_as_paths_or_refuse(home, tmp_path):
    (tmp_path / "a.txt").write_text("content")
    text = AWKWARD["text"].replace("\0", "")
    source = injected(home, tmp_path, {"text": text, "file": File(tmp_path / "a.txt")}, "bash")
    shown = subprocess.check_output(["bash", "-c", source + '\nprintf %s "$text"; cat "$file"'])
    assert shown.decode() == text + "content"
    assert injected(home, tmp_path, {"a": {"é": "$x"}}, "R").endswith('a = list("é" = "$x")')
    assert injected(home, tmp_path, {"a": "é$x"}, "julia").endswith(r'a = "é\$x"')
    for language, value in [("bash", {}), ("bash", [[1]]), ("R", "\0"), ("matlab", "a\nb")]:
        with pytest.raises(InvalidInput, match=f"'a' cannot be written intact in {language}"):
            injected(home, tmp_path, {"a": value}, language)


def test_stopping_kills_the_whole_tree_and_keeps_the_copy(run, home, tmp_path):
    stop = StopFlag()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, "print('begun')", START_PROCESSES + "time.sleep(170)", stop=stop)
        pids = started_processes(tmp_path)
        assert alive(pids) == pids
        stop.set()
    outcome = running.result()
    assert (outcome["error"]["type"], outcome["log"], alive(pids)) == ("Cancelled", "begun\n", [])
    assert [cell for cell, _ in outcome["cells"]] == [1, 2]
    assert executed(home, outcome).cells[0].outputs[0].text == "begun\n"


def test_a_dead_kernel_is_an_error_and_leaves_no_process(run, tmp_path):
    error = run(START_PROCESSES, "os.kill(os.getpid(), 9)")["error"]
    assert error["type"] == "KernelDied"
    assert "in cell 2 of work.ipynb" in error["message"]
    assert not alive(started_processes(tmp_path))


def test_a_killed_notebook_process_is_a_crash_and_leaves_no_kernel(run, tmp_path):
    outcome = run(START_PROCESSES, "os.kill(os.getppid(), 9)\ntime.sleep(170)")
    assert outcome["crashed"] and "error" not in outcome
    eventually(lambda: not alive(started_processes(tmp_path)))


def test_the_tree_ends_when_the_caller_is_killed(tmp_path):
    script = """
import pathlib, sys
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.actions.notebook import run_notebook
from axiom_nb.model.contents import Notebook
path = pathlib.Path(sys.argv[1])
run_notebook({"id": 1, "inputs": {}}, Notebook.read({"path": str(path)}), Home(path.parent), StopFlag())
"""
    path = write_notebook(tmp_path / "n.ipynb", START_PROCESSES + "time.sleep(170)")
    caller = subprocess.Popen(
        [sys.executable, "-c", script, path], env=os.environ | {"TMPDIR": str(tmp_path)}
    )
    pids = started_processes(tmp_path)
    caller.send_signal(signal.SIGKILL)
    caller.wait()
    eventually(lambda: not alive(pids))
    assert not list(tmp_path.glob("axiom-*"))


def test_under_ipykernel_nothing_from_an_action_reaches_a_cell(run, home):
    define = """
import logging, threading
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.actions.python.runner import PythonAction
logging.basicConfig(format="%(message)s")
together, logs = threading.Barrier(2), []
def act():
    for n in range(2):
        together.wait()
        print("printed"), logging.warning("logged"), display(n)
        together.wait()
def work():
    logs.append(PythonAction(act).run({"id": 1, "name": "act", "inputs": {}}, Home(None), StopFlag())["log"])
(worker := threading.Thread(target=work)).start()
"""
    meet = "together.wait()\nprint('cell')\ntogether.wait();"
    outcome = run(define + meet, meet, "worker.join()\nimport axiom_nb\naxiom_nb.output(logs=logs)")
    assert outcome["output"] == {"logs": ["printed\nlogged\n0\nprinted\nlogged\n1\n"]}
    shown = ["".join(output["text"] for output in cell.outputs) for cell in executed(home, outcome).cells[:2]]
    assert shown == ["cell\n", "cell\n"]
