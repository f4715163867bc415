"""Starts ipykernel in two halves: up to its first thread in the parent, and the rest in each child."""

from __future__ import annotations

import gc
import importlib
import os
import random
import socket
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from .dependencies import OURS, Dependencies
from .supervisor import has_children

_HISTORY = "--HistoryManager.hist_file=:memory:"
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
        # What these compile and make on first use is then there for every kernel.
        self._shell.transform_cell("%pwd\nx = 1\n")
        self._shell.display_formatter.format(1)
        os.environ["MPLBACKEND"] = os.environ.get("MPLBACKEND") or "module://matplotlib_inline.backend_inline"

    def import_ahead(
        self, dependencies: Dependencies, preload: list[str], imports: list[str], tested: dict[str, list[str]]
    ) -> None:
        """`tested` has the libraries that are safe to fork, each with what it imports on first use."""
        dependencies.forget_lookups()
        dependencies.watch(
            *(file for _, file in _files_of(set(sys.modules)) if not dependencies.is_installed(file))
        )
        if self._runs_startup_code(dependencies):
            return  # The user's startup code comes before any import, and may affect it.
        self._app.shell = self._shell
        for step in ("init_extensions", "init_code"):
            getattr(self._app, step)()
            setattr(self._app, step, lambda: None)
        with self._as_in_a_cell():
            self._import_all([*preload, *imports], dependencies, tested)
        if matplotlib := sys.modules.get("matplotlib"):
            _watch_matplotlib(matplotlib, dependencies)

    @contextmanager
    def _as_in_a_cell(self) -> Iterator[None]:
        """Libraries look around as they are imported. pandas, for one, sets its display options by this."""
        stdout: Any = sys.stdout
        encoding = {"encoding": stdout.encoding, "errors": stdout.errors}
        stdout.reconfigure(encoding="UTF-8")
        with self._shell.builtin_trap:
            yield
        stdout.reconfigure(**encoding)

    def _import_all(self, names: list[str], dependencies: Dependencies, tested: dict[str, list[str]]) -> None:
        for name in names:
            if not self._import(name, dependencies, is_tested=name.split(".")[0].split(":")[0] in tested):
                break
            dependencies.imported.append(name)
        loaded = [
            lates for libraries, lates in tested.items() if set(libraries.split()) <= sys.modules.keys()
        ]
        for name in [late for lates in loaded for late in lates]:
            with suppress(Exception):
                importlib.import_module(name)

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
        app, ipkernel = self._app, sys.modules["ipykernel.ipkernel"]
        init_kernel = app.init_kernel

        def finish_shell() -> None:
            # For its debugger, ipykernel would look into every module, and so copy their pages.
            with _replaced(ipkernel, "sys", SimpleNamespace(**{**vars(sys), "modules": {}})):
                init_kernel()
            self._shell.kernel = self._shell.parent = app.kernel

        with (
            _replaced(self._base, "initialize", lambda *_: None),
            _replaced(app, "init_kernel", finish_shell),
        ):
            app.initialize()
        # As it exits, it would read the state of every process on the machine to look for children.
        search = getattr(app.kernel, "_process_children", list)
        app.kernel._process_children = lambda: search() if has_children() else []

    def _runs_startup_code(self, dependencies: Dependencies) -> bool:
        app = self._app
        folders = [*app.config_file_paths, app.profile_dir.startup_dir]
        folders += [os.path.join(folder, "startup") for folder in app.config_file_paths]
        configs = ("ipython_config", "ipython_kernel_config")
        dependencies.watch(
            *(f"{f}/{c}.{e}" for f in app.config_file_paths for c in configs for e in ("py", "json"))
        )
        dependencies.watch(*folders[len(app.config_file_paths) :])
        if any(name not in ("IPKernelApp", "HistoryManager") for name in app.config if "Kernel" in name):
            dependencies.unsafe = "IPython's configuration changes the kernel"
        if "kernel_class" in app.config.IPKernelApp:
            dependencies.unsafe = "IPython's configuration changes the kernel"
        files = [f for folder in folders[len(app.config_file_paths) :] for f in Path(folder).glob("*py")]
        code = [app.exec_lines, app.exec_files, app.extensions, app.code_to_run, app.matplotlib, app.pylab]
        return bool(files or any(code) or (app.exec_PYTHONSTARTUP and os.environ.get("PYTHONSTARTUP")))

    def _import(self, name: str, dependencies: Dependencies, is_tested: bool) -> bool:
        """`scipy:stats` is `from scipy import stats`. The project's own modules are left to each kernel."""
        module, _, member = name.partition(":")
        top = module.partition(".")[0]
        if top not in sys.modules and not dependencies.is_library(top):
            return False
        before, shown = set(sys.modules), []
        show, warnings.showwarning = warnings.showwarning, lambda *warning, **_: shown.append(warning)
        generators = 0 if is_tested else _generators()
        dependencies.listed_variables = False
        try:
            __import__(module, fromlist=[member] if member else [])
        except BaseException as error:
            dependencies.unsafe = f"importing {module} raised {type(error).__name__}"
        warnings.showwarning = show
        for new, file in _files_of(set(sys.modules) - before):
            is_ours = new.partition(".")[0] in OURS
            if not is_ours and not dependencies.is_installed(file):
                dependencies.unsafe = f"{module} imports {new}, which is not an installed library"
            if is_ours or not is_tested or "." not in new:
                dependencies.watch(file)
        if shown:
            dependencies.unsafe = f"importing {module} gave a warning, which the notebook should show"
        if not is_tested and dependencies.listed_variables:
            dependencies.unsafe = f"{module} copies the environment as it is imported"
        if not is_tested and _generators() > generators:
            dependencies.unsafe = f"{module} keeps a random state of its own"
        return not dependencies.unsafe


@contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    yield
    setattr(owner, name, original)


def _files_of(modules: set[str]) -> Iterator[tuple[str, str]]:
    for name in modules:
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
        if isinstance(file, str) and os.path.isabs(file):
            yield name, file


def _generators() -> int:
    """How many random states there are, apart from the two global ones that each kernel seeds anew."""
    kinds: list[type] = [random.Random]
    shared = [random.random.__self__]  # type: ignore[attr-defined]
    if numpy_random := sys.modules.get("numpy.random"):
        kinds += [numpy_random.RandomState, numpy_random.Generator]
        shared.append(numpy_random.mtrand._rand)
    found = [each for each in gc.get_objects() if issubclass(type(each), tuple(kinds))]
    return sum(not isinstance(each, random.SystemRandom) and each not in shared for each in found)


def _watch_matplotlib(matplotlib: Any, dependencies: Dependencies) -> None:
    """It reads its settings, styles and list of fonts as it is imported."""
    folder, named = Path(matplotlib.get_configdir()), os.environ.get("MATPLOTLIBRC")
    files = [folder / "matplotlibrc", folder / "stylelib", *folder.glob("stylelib/*"), "matplotlibrc"]
    files += [named, f"{named}/matplotlibrc"] if named and os.path.isfile(named) else []
    files += [f"{named}/matplotlibrc"] if named else []
    files += Path(matplotlib.get_cachedir()).glob("fontlist*.json")
    dependencies.watch(*map(str, files))
