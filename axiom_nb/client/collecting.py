"""The process in which `apply` runs one Python file or notebook, to collect what it defines.

Every `axiom_nb.open()` here returns a scratch home in memory, which takes definitions and nothing else.
"""

import os
import sys
import tokenize
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn, TypeVar, cast

import msgspec

from axiom_nb.client import opening
from axiom_nb.client.axiom import Axiom
from axiom_nb.client.methods import services_of
from axiom_nb.client.secrets import Secrets
from axiom_nb.host import Session
from axiom_nb.model.contents import SubscriptionContent, code_in
from axiom_nb.model.errors import Conflict, InvalidInput
from axiom_nb.model.home import Home
from axiom_nb.protocol.commands import Define, Entry, NewRevisions
from axiom_nb.protocol.host_requests import BackUp, DeleteRuns, Prune
from axiom_nb.protocol.messages import Command, Message
from axiom_nb.services import homes, origins
from axiom_nb.services.definitions.entries import content_of
from axiom_nb.services.definitions.scripts import RESULT_FILE, Collected

_R = TypeVar("_R")

# The file does not run as `__main__`, so that its `if __name__ == "__main__":` block is left out.
_MODULE_NAME = "__apply__"
# The tag with which nbclient and nbconvert leave a cell out.
_SKIP_TAG = "skip-execution"


def _refuse() -> NoReturn:
    raise Conflict(
        "A file that is applied may only define things. Move this call under "
        f'`if __name__ == "__main__":`, or in a notebook give its cell the tag {_SKIP_TAG}.'
    )


class _CollectingSession(Session):
    def __init__(self, home: Home, other_files: list[str]) -> None:
        super().__init__(home, None)
        self._other_files = other_files
        self.collected: dict[tuple[str, str], Entry] = {}

    def call(self, message: Message[_R], /) -> _R:
        if isinstance(message, Define):
            return cast(_R, self._collect(message.checked_copy()))
        if isinstance(message, Command | BackUp | DeleteRuns | Prune):
            _refuse()
        return super().call(message)

    def _collect(self, command: Define) -> NewRevisions:
        if command.dry_run or command.remove:
            _refuse()
        # Functions are looked up again as they are completed. The other kinds may name a workflow of
        # another file, which the scratch home would refuse.
        functions = [entry for entry in command.entries if entry["kind"] in ("action", "workflow")]
        super().call(Define(functions, replace=True))
        is_ours = not any(
            self._is_importing_another(frame) for frame, _ in traceback.walk_stack(sys._getframe())
        )
        for entry in command.entries if is_ours else ():
            own = self.collected.get(("subscription", entry["name"]))
            is_new_workflow = entry["kind"] == "workflow" and not entry.pop("amend", None)
            if is_new_workflow and own and SubscriptionContent.read(own["content"]).of_workflow:
                del self.collected["subscription", entry["name"]]
            entry.pop("amend", None)
            self.collected[entry["kind"], entry["name"]] = entry
        return NewRevisions([1] * len(command.entries), [])

    def _is_importing_another(self, frame: Any) -> bool:
        code = frame.f_code
        return code.co_name == "<module>" and os.path.realpath(code.co_filename) in self._other_files


class _ReadOnlySecrets(Secrets):
    def set(self, name: str, value: str) -> None:
        _refuse()

    def delete(self, name: str) -> None:
        _refuse()


class _ScratchAxiom(Axiom):
    def __init__(self, session: Session, real_home: Path) -> None:
        super().__init__(session, None)
        self._real_home = real_home
        self._services.definitions.hides_addresses = False

    @property
    def home(self) -> Path:
        """A file may build other paths from this one, so it is the home that the file is applied to."""
        return self._real_home

    @property
    def secrets(self) -> Secrets:
        return _ReadOnlySecrets(self._services.home)

    def use_dask(self, scheduler: Any) -> None:
        """This concerns only the process that calls it, which here executes nothing."""

    def close(self) -> None:
        """The home must outlast the file's own `with` block."""


def collect(scratch: Home, real_home: Path, file: Path, other_files: list[str]) -> Collected:
    session = _CollectingSession(scratch, other_files)
    ax = _ScratchAxiom(session, real_home)
    opening.redirect(lambda: ax)
    sys.path.insert(0, str(file.parent))
    sys.argv = [str(file)]
    with origins.collected_warnings() as warnings:
        try:
            _run_script(file) if file.suffix.lower() == ".py" else _run_notebook(file, ax)
            services_of(ax).functions.store_changes()
            entries = list(session.collected.values())
            _require_stored_source(entries)
        except BaseException as error:
            return Collected(error=_described(error, file))
    return Collected(entries, list(dict.fromkeys(warnings)))


def _run_script(file: Path) -> None:
    module = sys.modules[_MODULE_NAME] = ModuleType(_MODULE_NAME)
    module.__file__ = str(file)
    with tokenize.open(file) as source:
        exec(compile(source.read(), file, "exec", dont_inherit=True), vars(module))


def _run_notebook(file: Path, ax: Axiom) -> None:
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    from axiom_nb.actions.notebook import read_notebook

    class Shell(InteractiveShell):
        def enable_gui(self, gui: object = None) -> None:
            """`%matplotlib` calls this. There is no screen."""

    cells = read_notebook(file)["cells"]
    config = Config(HistoryManager={"enabled": False})
    shell: Any = Shell.instance(config=config, ast_node_interactivity="none")
    services_of(ax).functions.follow_cells()
    for number, cell in enumerate(cells, 1):
        if cell["cell_type"] == "code" and _SKIP_TAG not in cell.get("metadata", {}).get("tags", ()):
            result = shell.run_cell("".join(cell["source"]), store_history=True)
            if error := result.error_before_exec or result.error_in_exec:
                raise InvalidInput(f"Cell {number}: {type(error).__name__}: {error}")


def _require_stored_source(entries: list[Entry]) -> None:
    """A function without stored source runs only in the process that defined it, and this one is ending."""
    for entry in entries:
        if (code := code_in(content_of(entry))) and (why := code.why_not_portable):
            raise InvalidInput(f"The {entry['kind']} {entry['name']!r} cannot be stored. {why}")


def _described(error: BaseException, file: Path) -> str:
    lines = [
        line
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename == str(file)
    ]
    if not lines and isinstance(error, InvalidInput):
        return str(error)
    return f"{f'Line {lines[-1]}: ' if lines else ''}{type(error).__name__}: {error}"


if __name__ == "__main__":
    folder = homes.find_folder(None)
    scratch = Home(folder, homes.limits_in(Home(folder)), in_memory=True)
    collected = collect(scratch, Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
    (folder / RESULT_FILE).write_bytes(msgspec.json.encode(collected))
    # An ordinary exit would wait for any thread that the file has started.
    os._exit(0)
