"""Against `dask scheduler` and `dask worker` processes, each in a folder of its own."""

import json
import os
import shutil
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import dask
import pandas as pd
import psutil
import pytest

import axiom_nb
from tests.acceptance.lone_actions import attempts, files_holding, run_action
from tests.jobs import START_PROCESSES, alive, eventually, started_processes, write_notebook

ROOT = Path(__file__).parents[3]


def can_hide_folders():
    return bool(shutil.which("unshare")) and not subprocess.call(
        [*HIDING, "/tmp", "true"], stderr=subprocess.DEVNULL
    )


# Runs a command to which one folder looks empty.
HIDING = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']


class Dask:
    def __init__(self, folder, hidden):
        self.folder, self.processes = folder, []
        self.hiding = [*HIDING, hidden] if can_hide_folders() else []
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.address = f"tcp://127.0.0.1:{self.port}"

    def scheduler(self):
        process = self._start("scheduler", f"--port={self.port}")
        eventually(lambda: "Scheduler at" in process.log.read_text())
        return process

    def worker(self, *options, path=ROOT):
        return self._start(
            "worker", self.address, "--no-nanny", "--nthreads=1", "--local-directory=.", *options, path=path
        )

    def _start(self, *words, path=ROOT):
        (folder := self.folder / str(len(self.processes))).mkdir()
        environment = {k: v for k, v in os.environ.items() if not k.startswith("AXIOM_")} | {
            "PYTHONPATH": str(path)
        }
        local = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        with (folder / "log").open("w") as log:
            command = [*self.hiding, sys.executable, "-m", "dask", *words, *local]
            self.processes.append(
                process := subprocess.Popen(command, cwd=folder, env=environment, stderr=log)
            )
        process.log = folder / "log"
        return process

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def homes(tmp_path_factory):
    """What the cluster cannot see, where the system lets a folder be hidden."""
    return tmp_path_factory.mktemp("homes")


@pytest.fixture
def home(homes, tmp_path):
    return homes / tmp_path.name / "home"


@pytest.fixture(scope="module")
def shared(homes, tmp_path_factory):
    cluster = Dask(tmp_path_factory.mktemp("dask"), homes)
    cluster.scheduler()
    cluster.plain, cluster.gpu = cluster.worker(), cluster.worker("--resources=GPU=1")
    yield cluster
    cluster.close()


@pytest.fixture
def own(homes, tmp_path):
    yield (cluster := Dask(tmp_path, homes))
    cluster.close()


@pytest.fixture
def remote(ax, shared):
    ax.use_dask(shared.address)
    return ax


def outcomes(ax):
    return [attempt["outcome"] for attempt in attempts(ax)]


def test_source_and_inputs_travel_out_and_tables_files_and_the_log_travel_back(remote, shared, home):
    @remote.action
    def doubled(table):
        return table * 2

    @remote.action(executor="dask")
    def train(table: pd.DataFrame, weights: axiom_nb.File, home: str):
        print("training", axiom_nb.current_step().subject)
        (path := axiom_nb.current_step().workspace / "model.bin").write_bytes(weights.read_bytes()[::-1])
        return {
            "twice": doubled(table),
            "model": axiom_nb.File(path),
            "pid": os.getpid(),
            "sees": os.path.exists(home),
        }

    (home.parent / "weights").write_bytes(weights := os.urandom(9_000_000))
    inputs = {"table": pd.DataFrame({"n": [1, 2]}), "weights": axiom_nb.File(home.parent / "weights")}
    context = run_action(remote, "train", subject="s", home=str(home), **inputs).context
    assert list(context["twice"]["n"]) == [2, 4] and context["model"].read_bytes() == weights[::-1]
    assert context["pid"] in (shared.plain.pid, shared.gpu.pid) and context["sees"] == (not shared.hiding)
    assert attempts(remote)[0]["log"] == "training s\n"
    eventually(lambda: not list(shared.folder.glob("*/*/*/axiom-*")))


def test_a_result_from_the_cluster_is_cached_until_an_input_or_its_file_changes(remote, shared, tmp_path):
    @remote.action(executor="dask", cache=True)
    def measure(text: axiom_nb.File, times: int):
        return {"length": len(text.read_text()) * times, "pid": os.getpid()}

    found = []
    for text, times in [("ab", 1), ("ab", 1), ("ab", 2), ("abc", 2)]:
        (file := tmp_path / "text").write_text(text)
        found.append(
            run_action(remote, "measure", subject="s", text=axiom_nb.File(file), times=times).context
        )
    assert [each["length"] for each in found] == [2, 2, 4, 6]
    assert {each["pid"] for each in found} <= {shared.plain.pid, shared.gpu.pid}
    assert outcomes(remote) == ["completed", "cached", "completed", "completed"]


def test_resources_pass_through_and_a_client_will_do(ax, shared):
    from distributed import Client

    with Client(shared.address) as client:
        ax.use_dask(client)
    ax.action(lambda: os.getpid(), name="given", executor="dask", resources={"GPU": 1})
    with dask.annotate(resources={"GPU": 1}):
        ax.action(lambda: os.getpid(), name="annotated", executor="dask")
    runs = [(name, run_action(ax, name, wait=False)) for name in ["given", "annotated"] * 3]
    assert {run.wait(120).context[name] for name, run in runs} == {shared.gpu.pid}


def test_a_worker_that_lacks_the_package_fails_the_step_and_says_so(remote, shared, tmp_path):
    (tmp_path / "axiom_nb.py").write_text("raise ModuleNotFoundError('No module named axiom_nb')")
    bare = shared.worker("--resources=BARE=1", path=tmp_path)
    remote.action(lambda: 1, name="nothing", executor="dask", resources={"BARE": 1})
    try:
        assert "needs this version of axiom-nb" in run_action(remote, "nothing").failure_reason
    finally:
        bare.kill()


def test_only_the_secrets_that_an_action_names_travel_and_they_are_masked(remote, shared):
    for name in ("NAMED", "IN_ENVIRONMENT", "OTHER"):
        remote.secrets.set(name, f"value-of-{name}")

    @remote.action(executor="dask", environment={"T": "${secret:IN_ENVIRONMENT}"})
    def leak(other: str):
        step = axiom_nb.current_step()
        print(step.secret("NAMED"), step.environment["T"])
        step.secret(other)

    assert "no secret 'OTHER'" in run_action(remote, "leak", other="OTHER").failure_reason
    assert attempts(remote)[0]["log"] == "*** ***\n"
    assert not files_holding(remote.home, "value-of-") and not files_holding(shared.folder, "value-of-")


def test_a_failing_notebook_travels_back_and_cannot_open_the_home(remote, home):
    path = write_notebook(
        home.parent / "n.ipynb",
        "# parameters\nt = None",
        "print(t.n.sum())",
        "import axiom_nb\naxiom_nb.open()",
    )
    remote.notebook_action("n", path, executor="dask", live=True)
    reason = run_action(remote, "n", t=pd.DataFrame({"n": [1, 2]})).failure_reason
    assert "cannot open the home" in reason and "cell 3 of n.ipynb" in reason
    copy = json.loads((remote.home / attempts(remote)[0]["notebook"]).read_text())
    assert copy["cells"][2]["outputs"][0]["text"] == "3\n"
    assert remote.sql("select count(*) from cells").fetchall() == [(3,)]


def test_a_notebook_workflows_checkpoints_travel_both_ways_and_stay_encrypted(remote, shared, home):
    remote.secrets.set("TOKEN", "value-of-token")
    path = write_notebook(
        home.parent / "n.ipynb",
        "import axiom_nb, uuid\nctx = axiom_nb.context()\nstep = axiom_nb.current_step\n"
        "token, drawn = step().secret('TOKEN'), uuid.uuid4().hex\n(step().folder / 'kept').write_text(drawn)",
        "ctx.ask('Go?', values={'drawn': drawn})",
        "assert step().attempt == 2",
        "axiom_nb.output(found=[drawn, (step().folder / 'kept').read_text(), len(token)])",
    )
    run = remote.start(remote.notebook_workflow("weekly", path, executor="dask", retry=2), subject="case")
    [task] = eventually(lambda: remote.inbox() or run.failure_reason or run.blocked_reason)
    task.complete()
    drawn = task.values["drawn"]
    assert run.wait(120).context.get("found") == [drawn, drawn, 14], run.failure_reason
    assert not files_holding(remote.home, "value-of-") and not files_holding(shared.folder, "value-of-")


def test_a_timeout_kills_a_notebook_on_the_worker_and_its_log_comes_back(remote, clock, home, tmp_path):
    cells = "print('begun')", f"import os; os.chdir({str(tmp_path)!r}){START_PROCESSES}time.sleep(170)"
    remote.notebook_action("n", write_notebook(home.parent / "n.ipynb", *cells), executor="dask", timeout=5)
    run = run_action(remote, "n", wait=False)
    pids = started_processes(tmp_path)
    clock.jump(5)
    assert "timed out" in run.wait(60).failure_reason
    remote.settle(60)
    assert not alive(pids) and attempts(remote)[0]["log"] == "begun\n"


def test_a_notebook_on_a_worker_is_forked_shows_itself_as_it_runs_and_passes_exact_values(remote, tmp_path):
    waits = f"print('begun')\nwhile not os.path.exists({str(tmp_path / 'go')!r}): time.sleep(0.02)"
    gives = "axiom_nb.output(parent=psutil.Process().parent().parent().pid, day=day, same={1: {2}})"
    cells = "import axiom_nb, datetime, os, psutil, time\nday: datetime.date = None", waits, gives
    remote.notebook_action("n", write_notebook(tmp_path / "n.ipynb", *cells), executor="dask", values="exact")
    run = run_action(remote, "n", wait=False, day="2026-03-01")
    [step] = eventually(lambda: [step for step in run.steps if step.log == "begun\n"])
    assert step.cell == 2
    eventually(lambda: "begun\\n" in step.notebook.read_text())
    (tmp_path / "go").touch()
    found = run.wait(60).context
    assert (str(found["day"]), type(found["day"]).__name__, found["same"]) == ("2026-03-01", "date", {1: {2}})
    assert "fork_server" in " ".join(psutil.Process(found["parent"]).cmdline())
    assert not list(remote._services.home.attempts.iterdir())


def hold(folder: str):
    """Notes each start, waits to be cancelled or let go, and notes a cancellation."""
    import os, pathlib, time, axiom_nb  # noqa: E401, I001

    with open(f"{folder}/starts", "a") as starts:
        print(os.getpid(), file=starts)
    while not os.path.exists(f"{folder}/go"):
        if axiom_nb.current_step().cancelled:
            return pathlib.Path(folder, "cancelled").touch()
        time.sleep(0.02)
    return None


def starts(folder):
    return (folder / "starts").read_text().split() if (folder / "starts").exists() else []


def define_hold(ax, **options):
    ax.action(lambda folder: hold(folder), name="hold", executor="dask", **options)


def test_cancelling_reaches_a_function_and_time_in_the_queue_is_no_part_of_a_timeout(remote, clock, tmp_path):
    define_hold(remote, resources={"GPU": 1})
    remote.action(lambda: 1, name="queued", executor="dask", resources={"GPU": 1}, timeout=5)
    first = run_action(remote, "hold", wait=False, folder=str(tmp_path))
    eventually(lambda: starts(tmp_path))
    never, queued = (
        run_action(remote, "hold", wait=False, folder=str(tmp_path)),
        run_action(remote, "queued", wait=False),
    )
    eventually(lambda: queued.waiting_for == ["a Dask worker that has room for it"])
    clock.jump(60)
    never.cancel()
    first.cancel()
    assert queued.wait(120).status == "completed"
    assert (tmp_path / "cancelled").exists() and len(starts(tmp_path)) == 1


def test_a_job_stops_when_the_process_that_sent_it_dies_and_the_settings_name_the_scheduler(
    home, shared, tmp_path
):
    home.mkdir(parents=True)
    (home / "settings.toml").write_text(f'[dask]\naddress = "{shared.address}"\n')
    with axiom_nb.open(home, execute=False) as ax:
        define_hold(ax)
        run = run_action(ax, "hold", wait=False, folder=str(tmp_path))
        program = "import axiom_nb, sys; axiom_nb.open(sys.argv[1]); sys.stdin.read()"
        with subprocess.Popen([sys.executable, "-c", program, home], stdin=subprocess.PIPE) as sender:
            eventually(lambda: starts(tmp_path))
            sender.kill()
        eventually((tmp_path / "cancelled").exists)
        (tmp_path / "go").touch()
        axiom_nb.open(home, execute=True)
        eventually(lambda: run.status == "completed")
        assert outcomes(ax) == ["crashed", "completed"]


def test_a_lost_scheduler_or_last_worker_is_a_crash(ax, own, tmp_path):
    define_hold(ax)
    run = run_action(ax, "hold", wait=False, folder=str(tmp_path))
    ax.settle(60)
    assert "ax.use_dask" in run.blocked_reason
    scheduler, _ = own.scheduler(), own.worker()
    ax.use_dask(own.address)
    eventually(lambda: starts(tmp_path))
    scheduler.kill()
    eventually(lambda: run.status == "blocked" and (tmp_path / "cancelled").exists())
    assert own.address in run.blocked_reason and outcomes(ax) == ["crashed"]

    define_hold(ax, on_crash="fail")
    _, worker = own.scheduler(), own.worker()
    eventually(lambda: len(starts(tmp_path)) == 2)
    worker.kill()
    assert "Indeterminate" in run.wait(60).failure_reason


@pytest.mark.timeout(600)
def test_forty_notebook_steps_finish_on_two_workers_with_one_killed_midway(ax, own, home, tmp_path):
    own.scheduler()
    workers = {worker.pid: worker for worker in (own.worker("--nthreads=2"), own.worker("--nthreads=2"))}
    ax.use_dask(own.address)
    path = write_notebook(
        home.parent / "square.ipynb",
        "# parameters\nn = 0",
        # Step 20 names its worker and hangs, the first time.
        f"import json, os, psutil, time\nhung = {str(tmp_path / 'hung')!r}\n"
        "worker = next(p.pid for p in psutil.Process().parents() if 'dask' in p.cmdline())\n"
        "if n == 20 and not os.path.islink(hung):\n    os.symlink(str(worker), hung)\n    time.sleep(170)\n"
        f"output = {{'square': n * n, 'worker': worker, 'sees': os.path.exists({str(home)!r})}}\n"
        "print(json.dumps(output), file=open(os.environ['AXIOM_OUTPUT'], 'a'), flush=True)",
    )
    ax.notebook_action("square", path, executor="dask")
    runs = [run_action(ax, "square", wait=False, n=n) for n in range(40)]
    runs[19].wait(400)
    eventually((tmp_path / "hung").is_symlink)
    workers[int(os.readlink(tmp_path / "hung"))].kill()
    contexts = [run.wait(170).context for run in runs]
    assert [context["square"] for context in contexts] == [n * n for n in range(40)]
    assert {context["worker"] for context in contexts} == workers.keys()
    assert {context["sees"] for context in contexts} == {not own.hiding}
    done = [attempt for attempt in attempts(ax) if attempt["outcome"] == "completed"]
    assert Counter(attempt["run_id"] for attempt in done) == Counter(run.id for run in runs)
    assert set(outcomes(ax)) == {"completed", "crashed"} and {a["attempt"] for a in attempts(ax)} == {1}
    assert len(list((ax.home / "notebooks").iterdir())) == 40


def test_what_cannot_work_on_dask_is_refused(ax):
    with pytest.raises(axiom_nb.InvalidInput, match="home's handle"):
        ax.action(lambda: ax.emit("a"), name="emits", executor="dask")
    with pytest.raises(axiom_nb.InvalidInput, match="need executor='dask'"):
        ax.action(lambda: 1, name="local", resources={"GPU": 1})
    with pytest.raises(axiom_nb.InvalidInput, match="amounts above zero"):
        ax.action(lambda: 1, name="odd", executor="dask", resources={"GPU": "one"})
    with pytest.raises(axiom_nb.InvalidInput, match="takes an address"):
        ax.use_dask(None)
    with pytest.raises(axiom_nb.InvalidInput, match="cannot be reached"):
        ax.use_dask("nonsense://127.0.0.1:1")


def test_a_gated_action_cannot_be_called_on_a_worker_either(remote):
    @remote.action(gate="Pay?")
    def pay():
        return {"paid": True}

    @remote.action(executor="dask")
    def shortcut():
        return pay()

    assert "'pay' has a gate" in (run_action(remote, "shortcut").failure_reason or "")
