"""Starts the processes that run notebooks, some of them ahead of their jobs. Each is used once."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import orjson

from axiom_nb.model.home import Home
from axiom_nb.model.values import JsonObject
from axiom_nb.model.work import HOME_VARIABLE, JOB_VARIABLE
from axiom_nb.workers.notebook.request import LENT, Plan, Request, Scratch
from axiom_nb.workers.output import LIMITS_VARIABLE, OUTPUT_VARIABLE
from axiom_nb.workers.secrets import KEY_VARIABLE, key_file, resolved

# How many wait at once in one process, and for how long.
_SPARES, _SPARE_S = 4, 600


@dataclass
class Recipe:
    """All that a process and its kernel are started with. Jobs with equal recipes can take the same one."""

    python: str
    plan: Plan
    environment: dict[str, str]

    @classmethod
    def of(cls, content: JsonObject, notebook: JsonObject, home: Home) -> "Recipe":
        python = content.get("python")
        python = python if python and os.path.exists(python) else sys.executable
        plan: Plan = {
            "caller": os.getpid(),
            "path": content["path"],
            "kernel": content.get("kernel") or notebook["metadata"].get("kernelspec", {}).get("name"),
            "preload": content.get("preload") or [],
            "lendable": not content.get("environment"),
        }
        environment = {
            **os.environ,
            "PATH": os.pathsep.join([os.path.dirname(python), *os.get_exec_path()]),
            # As in JupyterLab, the kernel is told which notebook it runs.
            "JPY_SESSION_NAME": content["path"],
            **resolved(home, content.get("environment")),
            KEY_VARIABLE: str(key_file(home)),
            HOME_VARIABLE: str(home.folder.absolute()),
            LIMITS_VARIABLE: orjson.dumps(home.limits).decode(),
        }
        environment.pop(JOB_VARIABLE, None)
        return cls(python, plan, environment)


class Launch:
    """A process that starts its kernel, and then waits for a request."""

    def __init__(self, recipe: Recipe, job: str | None = None) -> None:
        self.recipe = recipe
        self.scratch = scratch = Scratch(Path(tempfile.mkdtemp(prefix=Scratch.PREFIX)))
        scratch.plan.write_bytes(orjson.dumps(recipe.plan))
        scratch.outputs.touch()
        own = {OUTPUT_VARIABLE: str(scratch.outputs), **({JOB_VARIABLE: job} if job else {})}
        with scratch.console.open("wb") as console:
            self.process = subprocess.Popen(
                [recipe.python, "-m", "axiom_nb.workers.notebook.process", scratch.folder],
                bufsize=0,
                cwd=scratch.folder,
                env=recipe.environment | own,
                stdin=subprocess.PIPE,
                stdout=console,
                stderr=console,
                # Interrupting the calling kernel signals its whole process group.
                start_new_session=True,
            )

    def give(self, request: Request) -> None:
        assert self.process.stdin is not None
        self.scratch.request.write_bytes(orjson.dumps(request))
        with suppress(BrokenPipeError):  # It has died, which its outcome will say.
            self.process.stdin.write(b"\n")

    def close(self) -> None:
        from axiom_nb.workers.processes import kill_tree

        with self.process:
            if self.process.poll() is None:
                kill_tree(self.process.pid)
        shutil.rmtree(self.scratch.folder, ignore_errors=True)


class Spares:
    def __init__(self) -> None:
        self._waiting: dict[Launch, threading.Timer] = {}
        self._lock = threading.RLock()

    def take(self, recipe: Recipe) -> Launch | None:
        with self._lock:
            for launch in self._waiting:
                if launch.recipe == recipe and launch.process.poll() is None and launch.scratch.take():
                    self._forget(launch)
                    return launch
        return None

    def has(self, recipe: Recipe) -> bool:
        return any(launch.recipe == recipe for launch in list(self._waiting))

    def keep_up(self, recipe: Recipe) -> None:
        """Jobs come faster than one kernel starts, so from now on two start side by side."""
        with self._lock, suppress(OSError):
            if not self.has(recipe):
                self.add(recipe)

    def add(self, recipe: Recipe) -> None:
        with self._lock:
            launch = Launch(recipe)
            timer = self._waiting[launch] = threading.Timer(_SPARE_S, self._discard, [launch])
            timer.daemon = True
            timer.start()
        threading.Thread(target=self._replace_if_lent, args=[launch], daemon=True).start()
        for oldest in list(self._waiting)[:-_SPARES]:
            self._discard(oldest)

    def clear(self) -> None:
        with self._lock:
            for launch in list(self._waiting):
                self._discard(launch)

    def _replace_if_lent(self, launch: Launch) -> None:
        if launch.process.wait() == LENT:
            with self._lock, suppress(OSError):
                if self._forget(launch):
                    launch.close()
                    self.add(launch.recipe)

    def _forget(self, launch: Launch) -> bool:
        with self._lock:
            if timer := self._waiting.pop(launch, None):
                timer.cancel()
            return timer is not None

    def _discard(self, launch: Launch) -> None:
        """One that is lent is left to its borrower."""
        if self._forget(launch) and launch.scratch.take():
            launch.close()
