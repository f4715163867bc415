"""Loads a checkpoint's variables for a person to look at: `step.variables()` and "Open at the failed cell".

A checkpoint is loaded only in the environment that saved it. From any other, a process of that environment
loads it and hands over the plain data.
"""

import io
import json
import os
import pickle
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

from axiom_nb import secrets
from axiom_nb.actions.notebook.checkpoints.chunks import Chunks
from axiom_nb.actions.notebook.checkpoints.pickling.loader import python_here
from axiom_nb.actions.notebook.checkpoints.pickling.pickler import pickled
from axiom_nb.actions.notebook.checkpoints.pickling.saving import Saving
from axiom_nb.actions.notebook.checkpoints.records import Checkpoint, State, Summary
from axiom_nb.actions.notebook.checkpoints.state.session import Session
from axiom_nb.actions.notebook.checkpoints.state.viewing import Viewer
from axiom_nb.actions.notebook.checkpoints.store import Checkpoints
from axiom_nb.actions.notebook.kernels.launch import STANDALONE, standalone_environment
from axiom_nb.model.errors import AxiomWarning, NotFound
from axiom_nb.model.home import Home
from axiom_nb.secrets.masking import Mask

_HAND_OVER = "import sys, axiom_nb.actions.notebook.checkpoints.state.viewing as v; v.hand_over(sys.argv[1])"


def variables(store: Checkpoints, count: int | None) -> dict[str, Any]:
    namespace: dict[str, Any] = {}
    if checkpoint := _checkpoint(store, count):
        viewer = _load(store, checkpoint, namespace)
        if missing := _what_is_missing(viewer):
            warnings.warn(missing, AxiomWarning, stacklevel=4)
    return namespace


def loading_code(store: Checkpoints, count: int) -> str:
    checkpoint, lines = store.last(count), []
    if checkpoint and checkpoint.state["python"][1] != sys.prefix:
        paths = {name: text for name, text in standalone_environment({}).items() if name != "PYTHONPATH"}
        lines += ["import os, sys", f"sys.path.append({str(STANDALONE)!r})", f"os.environ.update({paths!r})"]
    where = (
        str(store.home.folder.absolute()),
        str(secrets.key_file(store.home)),
        store.run_id,
        store.step,
        count,
    )
    return "\n".join([*lines, f"from {__name__} import load_variables", "", f"load_variables{where!r}"])


def load_variables(home: str, key_file: str, run_id: str, step: str, count: int) -> None:
    """Scratch copies of notebooks call this by name. It also restores the imports and the options."""
    store = Checkpoints(Home(Path(home), key_file=Path(key_file)), run_id, step)
    if not (checkpoint := _checkpoint(store, count)):
        print("No cell had finished, so there are no variables to load.")
        return
    shell, state = sys.modules["IPython"].get_ipython(), checkpoint.state
    viewer = _load(store, checkpoint, shell.user_ns, Session(shell) if _is_here(state) else None)
    print(
        f"Loaded the variables as they were after {checkpoint.cell.name}. {_what_is_missing(viewer)}".strip()
    )


def _checkpoint(store: Checkpoints, count: int | None) -> Checkpoint | None:
    if store.is_expired:
        raise NotFound(
            "The run's variables have been removed, as [checkpoints] keep_days in settings.toml asks."
        )
    return store.last(count)


def _is_here(state: State) -> bool:
    return tuple(state["python"][1:]) == python_here()[1:]


def _load(
    store: Checkpoints, checkpoint: Checkpoint, namespace: dict[str, Any], session: Session | None = None
) -> Viewer:
    mask, state = secrets.mask_of(store.home), checkpoint.state
    viewer = Viewer(store.chunks(store.cipher(checkpoint.is_encrypted)), state, namespace)
    if session:
        viewer.restore_surroundings(session, lambda text: mask.text(text) != text)
    values = viewer.load() if _is_here(state) else _from_its_environment(viewer)
    for name, value in values.items():
        if mask and _holds_secret(value, namespace, mask):
            viewer.left_out[name] = "it holds a secret"
        else:
            namespace[name] = value
    return viewer


def _what_is_missing(viewer: Viewer) -> str:
    reasons = [f"{name} ({why})" for name, why in viewer.left_out.items() if not name.startswith("_")]
    return f"These variables were left out: {', '.join(reasons)}." if reasons else ""


def _holds_secret(value: object, namespace: dict[str, Any], mask: Mask) -> bool:
    """Its pickle and every one of its buffers is searched."""
    saving = _Searching(namespace, references={id(namespace): ("namespace",)})
    saving.mask = mask
    try:
        return mask.is_in_object(io.BytesIO(pickled([value], saving).small)) or saving.has_found
    except Exception:  # It holds one of a library's own objects, such as `os.environ`.
        return True


class _Searching(Saving):
    mask: Mask
    has_found = False

    def keep(self, data: memoryview, row_bytes: int = 0) -> list[tuple[str, int]]:
        self.has_found = self.has_found or self.mask.is_in_object(io.BytesIO(data))
        return [("", len(data))]


def _from_its_environment(viewer: Viewer) -> dict[str, Any]:
    """What is not plain data comes as its `Summary`."""
    state, python = viewer.state, viewer.state["python"][0]
    with tempfile.TemporaryDirectory(prefix="axiom-variables-") as name:
        folder, chunks = Path(name), viewer.chunks
        if chunks.cipher:  # That environment may have no library to decrypt with.
            chunks = Chunks(folder / "chunks", None)
            for digest in state["chunks"]:
                chunks.write({digest: viewer.chunks.content(digest)})
        (folder / "request.json").write_text(json.dumps([str(chunks.folder), state]))
        try:
            command, environment = [python, "-P", "-c", _HAND_OVER, name], {**os.environ}
            done = subprocess.run(
                command, env=environment | standalone_environment(environment), capture_output=True, text=True
            )
        except OSError as error:
            raise NotFound(f"Only {python} may load these variables, and it cannot start: {error}.") from None
        if done.returncode:
            raise NotFound(f"{python} could not load the variables: {done.stderr.strip()[-2000:]}")
        plain, viewer.left_out = pickle.loads((folder / "reply.pickle").read_bytes())
    values: dict[str, Any] = {
        each[0]: Summary(*each) for each in state["summaries"] if each[0] not in viewer.left_out
    }
    for variable, content in plain.items():
        try:
            values[variable] = pickle.loads(content)
        except Exception:
            continue
    return values
