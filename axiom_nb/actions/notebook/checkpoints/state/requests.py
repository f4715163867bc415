"""The kernel's side of `checkpointer`."""

import json
import sys
from functools import cache
from pathlib import Path
from typing import Any

from axiom_nb.actions.notebook.checkpoints.chunks import Chunks, Cipher
from axiom_nb.actions.notebook.checkpoints.records import Cell
from axiom_nb.actions.notebook.checkpoints.state.restoring import NotRestored, Restoration, ran_again
from axiom_nb.actions.notebook.checkpoints.state.saving import save
from axiom_nb.actions.notebook.checkpoints.state.session import Session


def serve(file: str) -> None:
    """Reads a request from the file, and writes the reply over it."""
    method, request = json.loads(Path(file).read_text())
    try:
        reply = _answer(method, request)
    except NotRestored as error:
        reply = {"error": str(error), "position": error.position}
    except (OSError, MemoryError) as error:
        reply = {"error": f"{type(error).__name__}: {error}."}
    Path(file).write_text(json.dumps(reply))


@cache
def _session() -> Session:
    return Session(sys.modules["IPython"].get_ipython())


def _answer(method: str, request: dict[str, Any]) -> dict[str, object]:
    session = _session()
    if method == "save":
        return {
            "state": save(session, Cell(*request["cell"]), _cells(request["remaining"]), _chunks(request))
        }
    if method == "restore":
        restoration = Restoration(session, request["state"], _cells(request["finished"]), _chunks(request))
        restoration.run(_cells(request["remaining"]), request["is_last"])
    if method == "ran_again":
        ran_again(session, request["position"], request["state"])
    return {}


def _cells(cells: list[Any]) -> list[Cell]:
    return [Cell(*cell) for cell in cells]


def _chunks(request: dict[str, Any]) -> Chunks:
    return Chunks(Path(request["chunks"]), Cipher(Path(request["key_file"])) if request["key_file"] else None)
