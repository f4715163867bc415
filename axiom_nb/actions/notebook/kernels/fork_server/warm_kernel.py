"""Starts ipykernel in two halves: up to its first thread in the parent, and the rest in each child."""

from __future__ import annotations

import importlib
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .dependencies import Dependencies
from .private_apis import hiding_modules_from_debugger, replaced, search_for_children_only_if
from .supervisor import has_children

# Python optimises a function once it has been called this often.
_REHEARSALS = 8
_HISTORY = "--HistoryManager.hist_file=:memory:"
_CONFIG_FILES = [f"ipython{kind}_config.{end}" for kind in ("", "_kernel") for end in ("py", "json")]
# What a kernel would import as it starts or runs its first cells. Each version has only some of them.
_KERNEL_MODULES = (
    *("ipykernel.debugger", "tornado.platform.asyncio", "IPython.extensions.storemagic", "faulthandler"),
    *("psutil", "concurrent.futures.thread"),
)


class WarmKernel:
    def __init__(self) -> None:
        self._launcher = importlib.import_module("ipykernel_launcher").__file__ or ""
        sys.argv[:] = [self._launcher, _HISTORY]
        self._app: Any = importlib.import_module("ipykernel.kernelapp").IPKernelApp.instance()
        self._base: Any = importlib.import_module("IPython.core.application").BaseIPythonApplication
        self._base.initialize(self._app)
        self._app.init_pdb()
        for name in _KERNEL_MODULES:
            with suppress(ImportError):
                importlib.import_module(name)
        self._shell: Any = importlib.import_module("ipykernel.zmqshell").ZMQInteractiveShell.instance(
            parent=self._app,
            profile_dir=self._app.profile_dir,
            compiler_class=importlib.import_module("ipykernel.compiler").XCachingCompiler,
        )
        self._rehearse()
        os.environ["MPLBACKEND"] = os.environ.get("MPLBACKEND") or "module://matplotlib_inline.backend_inline"

    def _rehearse(self) -> None:
        """What is compiled, cached and optimised on first use is then there for every kernel."""
        sessions = importlib.import_module("jupyter_client.session")
        for _ in range(_REHEARSALS):
            session = sessions.Session(parent=self._app)
            session.deserialize(session.feed_identities(session.serialize(session.msg("status", {})))[1])
            self._shell.transform_cell("%pwd\nx = 1\n")
            self._shell.display_formatter.format(1)

    def check_profile(self, dependencies: Dependencies) -> bool:
        """Whether libraries can be imported ahead. Startup code comes before them, and may affect them."""
        app = self._app
        startup = [Path(folder, "startup") for folder in {app.profile_dir.location, *app.config_file_paths}]
        dependencies.watch(
            *startup, *(Path(f, name) for f in app.config_file_paths for name in _CONFIG_FILES)
        )
        sections = [name for name in app.config if "Kernel" in name and name != "IPKernelApp"]
        if sections or "kernel_class" in app.config.IPKernelApp:
            dependencies.unsafe = "IPython's configuration changes the kernel"
        code = [app.exec_lines, app.exec_files, app.extensions, app.code_to_run, app.matplotlib, app.pylab]
        code += [file for folder in startup for file in folder.glob("*py")]
        if any(code) or (app.exec_PYTHONSTARTUP and os.environ.get("PYTHONSTARTUP")):
            return False
        app.shell = self._shell
        for step in ("init_extensions", "init_code"):
            getattr(app, step)()
            setattr(app, step, lambda: None)
        return True

    @contextmanager
    def as_in_a_cell(self) -> Iterator[None]:
        """Libraries look around as they are imported. pandas, for one, sets its display options by this."""
        stdout: Any = sys.stdout
        encoding = {"encoding": stdout.encoding, "errors": stdout.errors}
        stdout.reconfigure(encoding="UTF-8")
        with self._shell.builtin_trap:
            yield
        stdout.reconfigure(**encoding)

    def run(self, connection_file: str, driver: socket.socket) -> None:
        app, shell = self._app, self._shell
        sys.argv[1:1] = ["-f", connection_file]
        app.connection_file, app.parent_handle = connection_file, os.getppid()
        os.environ["JPY_PARENT_PID"] = str(os.getppid())
        shell.init_environment()
        shell.starting_dir = os.getcwd()
        shell.history_manager.dir_hist[:] = [Path.cwd()]
        if numpy_random := sys.modules.get("numpy.random"):  # Python's own is seeded anew by the fork.
            numpy_random.seed()
        self._initialize()
        with driver:
            driver.sendall(b"ready\n")
        app.start()
        # ipykernel would stop the thread that publishes output while this one still waits for it.
        app.control_thread.join(1)

    def _initialize(self) -> None:
        """ipykernel's own start, less what the parent has done."""
        app = self._app
        init_kernel = app.init_kernel

        def finish_shell() -> None:
            with hiding_modules_from_debugger():
                init_kernel()
            self._shell.kernel = self._shell.parent = app.kernel

        with (
            replaced(self._base, "initialize", lambda *_: None),
            replaced(app, "init_kernel", finish_shell),
        ):
            app.initialize()
        search_for_children_only_if(app.kernel, has_children)
