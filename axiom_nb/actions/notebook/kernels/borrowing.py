"""Forks a kernel for plain papermill, from the parent of a process that has the home open."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from jupyter_client.manager import KernelManager

from axiom_nb.actions.notebook.kernels import imports
from axiom_nb.actions.notebook.kernels.forked import ForkedKernelManager, manager_options
from axiom_nb.actions.notebook.kernels.parents import CAN_FORK, ParentFolder, all_parents, depends_on_folder
from axiom_nb.actions.notebook.kernels.private_apis import interpreter_of
from axiom_nb.actions.notebook.protocol import Scratch


@contextmanager
def borrowed_kernel(name: str, notebook: Any, path: object, home: Path) -> Iterator[Any]:
    """None if no parent has the state that papermill's own kernel would reach."""
    found = _best_parent(KernelManager(kernel_name=name), notebook, str(path), home) if CAN_FORK else None
    if not found:
        yield None
        return
    scratch, (parent, preload) = Scratch(), found
    manager = ForkedKernelManager(kernel_name=name, **manager_options(scratch, is_native=True))
    try:
        try:
            manager.fork(str(parent.socket), scratch, os.getcwd(), os.environ)
            manager.wait_until_listening()
        except (OSError, RuntimeError):
            yield None
            return
        client = manager.blocking_client()
        try:
            for module in preload:
                client.execute(f"__import__({module!r})", silent=True, reply=True)
            yield manager
        finally:
            manager.end(client)
            client.stop_channels()
    finally:
        shutil.rmtree(scratch.folder, ignore_errors=True)


def _best_parent(
    usual: KernelManager, notebook: Any, path: str, home: Path
) -> tuple[ParentFolder, list[str]] | None:
    """The one that has imported the most, and what is left to preload."""
    spec, folder, offers = usual.kernel_spec, os.getcwd(), []
    if spec is None or spec.env or "ipykernel_launcher" not in spec.argv:
        return None
    python, ahead = interpreter_of(usual), imports.imports_ahead(notebook)
    for parent in all_parents():
        with suppress(OSError, ValueError, psutil.Error):  # It is still starting, or has just gone.
            about = json.loads(parent.about.read_bytes())
            is_own = about["path"] == os.path.realpath(path)
            if about["command"][0] != python or not (is_own or about["home"] == str(home)):
                continue
            if about["folder"] != folder and depends_on_folder(folder, os.environ):
                continue
            if not (facts := parent.facts) or parent.is_stale():
                continue
            allowed = {*ahead, *imports.preloads(notebook, about["preload"])}
            had = psutil.Process(about["pid"]).environ()
            if allowed.issuperset(facts["imported"]) and parent.suits(folder, had, os.environ):
                left = [name for name in about["preload"] if is_own and name not in facts["imported"]]
                offers.append((len(facts["imported"]), is_own, parent, left))
    if not offers:
        return None
    *_, parent, left = max(offers, key=lambda offer: offer[:2])
    return parent, left
