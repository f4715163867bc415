"""Runs cells in real, forked kernels: plainly, or with checkpoints and a SIGKILL where a test wants one."""

import json
import os
import shutil
import signal
import sys
import textwrap
from contextlib import contextmanager, suppress

import nbformat
from nbclient import NotebookClient

from axiom_nb.actions.notebook.checkpoints import FIXED_HASH_SEED, Cell, Checkpointer, Checkpoints
from axiom_nb.actions.notebook.kernels.imports import CHECKPOINTS
from axiom_nb.actions.notebook.kernels.kernel import Kernel
from axiom_nb.actions.notebook.kernels.launch import NATIVE, kernel_spec, standalone_environment
from axiom_nb.actions.notebook.kernels.library_service import LibraryService
from axiom_nb.actions.notebook.kernels.parents import ParentKey, lease_parent
from axiom_nb.actions.notebook.protocol import Scratch
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.platform import folders

RUN_ID = "00000000-0000-4000-a000-000000000000"
PLAIN = ["axiom_nb", CHECKPOINTS]
NUMPY = [*PLAIN, "numpy", "numpy.random"]
SCIENCE = [*NUMPY, "pandas", "matplotlib.pyplot", "sklearn.ensemble", "sklearn.pipeline"]
# Every checkpoint has a new chunk, since IPython's history is in it.
_DIE_IN_CHECKPOINT = """__import__('sys').addaudithook(
    lambda event, arguments, os=__import__('os'):
    event == 'os.rename' and '.draft-' in str(arguments[0]) and os.kill(os.getpid(), 9)
)"""


def cells_of(text):
    """Cells are parted by a line of `---`. One that begins with `# setup` has that tag."""
    sources = [part.strip() for part in textwrap.dedent(text).split("\n---\n")]
    return [Cell(number, source, source.startswith("# setup")) for number, source in enumerate(sources, 1)]


def together(named):
    """One notebook, whose first cell has the first cell of each case, and so on."""
    parts = {f"=== {name}": cells_of(text) for name, text in named.items()}
    cells = (
        "\n".join(f"print({title!r})\n{each[n].source}" for title, each in parts.items()) for n in range(3)
    )
    return "\n---\n".join(cells)


class Notebook:
    def __init__(self, folder, text, imported=PLAIN, files=(), python=sys.executable):
        self.cells, self.folder, self._imported, self._python = (
            cells_of(text),
            folder / "project",
            imported,
            python,
        )
        self.store, self._files = Checkpoints(Home(folder / "home"), RUN_ID), dict(files)
        self.store.home.folder.mkdir(parents=True, exist_ok=True)
        # The number of each cell that began, and the variables that a test adds to the next kernel.
        self.begun, self.environment = [], {}
        self._new_project()

    def uninterrupted(self):
        """What each cell shows in a kernel that knows nothing of checkpoints."""
        with self.kernel() as kernel:
            shown = [kernel.show(cell) for cell in self.cells]
        self._new_project()
        self.begun.clear()
        return shown

    def killed_after_each_cell(self):
        while len(self.store.all()) < len(self.cells):
            self.run(1)
        assert self.begun == [cell.number for cell in self.cells]
        return self.shown

    def killed_in_each_checkpoint(self):
        """Each cell runs twice, since its first kernel dies just before a file of its checkpoint is whole."""
        for position, cell in enumerate(self.cells):
            with self.kernel() as kernel:
                kernel.checkpointer.resume(self.cells[position:])
                shown = kernel.show(cell)
                kernel.kernel.run(_DIE_IN_CHECKPOINT, "before the checkpoint")
                kernel.checkpointer.save(cell, shown)
                assert kernel.kernel.failure["type"] == "KernelDied"
            assert len(self.store.all()) == position
            self.run(1)
        assert self.begun == [cell.number for cell in self.cells for _ in range(2)]
        return self.shown

    def run(self, count=None):
        """Resumes in a new kernel, runs that many cells or all the rest, and kills the kernel."""
        remaining = self.cells[len(self.store.all()) :]
        with self.kernel() as kernel:
            kernel.checkpointer.resume(remaining)
            for cell in remaining[:count]:
                assert not kernel.kernel.failure, kernel.kernel.failure
                kernel.checkpointer.save(cell, kernel.show(cell))
            assert not kernel.kernel.failure, kernel.kernel.failure
            self.obstacle = kernel.checkpointer.obstacle(remaining[count:] if count else [])
        return self.shown

    @property
    def stored_bytes(self):
        return folders.size_bytes(self.store.home.folder)

    @property
    def shown(self):
        return [checkpoint.record for checkpoint in self.store.all()]

    @contextmanager
    def kernel(self):
        environment = {k: v for k, v in os.environ.items() if k != "PYTEST_CURRENT_TEST"} | FIXED_HASH_SEED
        if self._python != sys.executable:
            environment |= standalone_environment(environment)
        key = ParentKey([self._python], environment, [], self._imported, None)
        scratch = Scratch()
        with lease_parent(key, self.store.home.folder, str(self.folder / "work.ipynb")) as parent:
            parent.wait(StopFlag())
            own = {"AXIOM_OUTPUT": str(scratch.outputs), **self.store.environment, **self.environment}
            request = {
                "scratch": str(scratch.folder),
                "path": str(self.folder / "work.ipynb"),
                "kernel_name": NATIVE,
                "kernel_spec": kernel_spec(NATIVE, self._python, {}),
                "environment": environment | own,
                "parent": str(parent.socket),
                "preload": [],
            }
            service, running = LibraryService(scratch), _Running(Kernel(request), self)
            try:
                yield running
            finally:
                running.kill()
                running.kernel.kill()
                service.close()
                running.kernel.close()
                shutil.rmtree(scratch.folder)

    def _new_project(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        for name, text in {"work.ipynb": "", **self._files}.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(textwrap.dedent(text))


class _Running:
    def __init__(self, kernel, notebook):
        self.kernel, self._notebook = kernel, notebook
        kernel.start()
        self._client = NotebookClient(nbformat.v4.new_notebook(), km=kernel.manager, shell_timeout_interval=1)
        kernel.connect(self._client)
        self.checkpointer = Checkpointer(kernel, notebook.store)

    def show(self, cell):
        """Runs the cell, and gives all that it showed as text. A picture is given as its encoded bytes."""
        self._notebook.begun.append(cell.number)
        self._client.nb.cells = [node := nbformat.v4.new_code_cell(cell.source)]
        self._client.execute_cell(node, 0)
        texts = {"stdout": "", "stderr": "", "data": ""}
        for output in node.outputs:
            texts[output.get("name", "data")] += output.get("text") or f"{json.dumps(output.data)}\n"
        return "".join(texts.values())

    def kill(self):
        if self.kernel.manager.pid and not getattr(self, "_is_killed", False):
            self._is_killed = True
            with suppress(ProcessLookupError):
                os.kill(self.kernel.manager.pid, signal.SIGKILL)
