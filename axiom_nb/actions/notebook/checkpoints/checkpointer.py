"""The driver's side: asks the kernel to save or restore, and commits what it saved."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from axiom_nb.actions.notebook.checkpoints.chunks import Cipher
from axiom_nb.actions.notebook.checkpoints.obstacles import explained, first_obstacle, how_to_repeat
from axiom_nb.actions.notebook.checkpoints.records import CannotResume, Cell, Checkpoint, CheckpointFailed
from axiom_nb.actions.notebook.checkpoints.store import Checkpoints
from axiom_nb.actions.notebook.kernels.imports import CHECKPOINTS
from axiom_nb.model.errors import SecretUnreadable
from axiom_nb.model.values import Json

if TYPE_CHECKING:
    from axiom_nb.actions.notebook.kernels.kernel import Kernel

# The order of a set of strings depends on the hash seed, so all the kernels of a run need the same one.
FIXED_HASH_SEED = {"PYTHONHASHSEED": "0"}


class Checkpointer:
    """If the kernel dies or a `setup` cell raises, a method returns early and `kernel.failure` is set."""

    def __init__(self, kernel: "Kernel", store: Checkpoints) -> None:
        self._kernel, self._store = kernel, store
        self._checkpoints: list[Checkpoint] = []
        self._remaining: list[Cell] = []
        # The `setup` cell that is running again, if one is.
        self.rerunning: Cell | None = None

    def resume(self, remaining: Sequence[Cell]) -> None:
        """Brings a new kernel to the state after the last finished cell. Call it before any cell runs."""
        checkpoints = self._checkpoints = self._store.all()
        self._remaining = list(remaining)
        if not remaining:
            return
        if checkpoints and self._store.is_expired:
            raise CannotResume(
                "The notebook's saved variables have been removed, as [checkpoints] keep_days in "
                f"settings.toml asks. {how_to_repeat(0, checkpoints, remaining)}"
            )
        if found := first_obstacle(checkpoints, remaining):
            repeat = how_to_repeat(found.loss["position"], checkpoints, remaining)
            raise CannotResume(f"The notebook cannot resume. {explained(found, checkpoints)} {repeat}")
        self._ask("start", "before the first cell")
        for position, checkpoint in enumerate(checkpoints):
            if checkpoint.cell.is_setup:
                self._restore(position, [checkpoint.cell], is_last=False)
                self._run_again(position)
        self._restore(len(checkpoints), remaining, is_last=True)

    def save(self, cell: Cell, record: Json) -> None:
        """Returns when the kernel's state and `record` are on disk, which makes the cell a finished one."""
        self._remaining = (
            self._remaining[self._remaining.index(cell) + 1 :] if cell in self._remaining else []
        )
        failed = f"The variables could not be saved after {cell.name}"
        try:
            cipher = self._store.cipher()
            with self._store.holding_chunks():
                reply = self._ask(
                    "save",
                    f"while saving the variables after {cell.name}",
                    cell=cell,
                    remaining=self._remaining,
                    **self._where(cipher),
                )
                if "error" in reply:
                    raise CheckpointFailed(f"{failed}: {reply['error']}")
                if reply:
                    position = len(self._checkpoints)
                    self._checkpoints.append(
                        self._store.append(position, cell, record, reply["state"], cipher)
                    )
        except (OSError, SecretUnreadable) as error:
            raise CheckpointFailed(f"{failed}: {error}") from None

    def obstacle(self, remaining: Sequence[Cell]) -> str | None:
        """Why the notebook could not resume with these cells, if it could not."""
        found = first_obstacle(self._checkpoints, remaining)
        return found and f"The notebook could not resume after a wait. {explained(found, self._checkpoints)}"

    def _restore(self, count: int, cells: Sequence[Cell], is_last: bool) -> None:
        """Restores the state after `count` cells. Before a `setup` cell, only what it needs is loaded."""
        if not count:
            return
        checkpoint = self._checkpoints[count - 1]
        reply = self._ask(
            "restore",
            f"while restoring the variables before {cells[0].name}",
            state=checkpoint.state,
            finished=[each.cell for each in self._checkpoints[:count]],
            remaining=cells,
            is_last=is_last,
            **self._where(self._store.cipher(checkpoint.is_encrypted)),
        )
        if "error" in reply:
            repeat = how_to_repeat(reply.get("position", 0), self._checkpoints, self._remaining)
            raise CannotResume(f"The notebook cannot resume. {reply['error']} {repeat}")

    def _run_again(self, position: int) -> None:
        checkpoint = self._checkpoints[position]
        place = f"in {checkpoint.cell.name}"
        self.rerunning = checkpoint.cell
        try:
            self._kernel.run(checkpoint.cell.source, place)
        finally:
            self.rerunning = None
        self._ask("ran_again", place, position=position, state=checkpoint.state)

    def _where(self, cipher: Cipher | None) -> dict[str, str | None]:
        return {
            "chunks": str(self._store.home.chunks.absolute()),
            "key_file": str(cipher.key_file) if cipher else None,
        }

    def _ask(self, method: str, place: str, **arguments: object) -> dict[str, Any]:
        """Both the request and the reply pass through a file. The reply is empty if the kernel has failed."""
        file = self._kernel.scratch.folder / "checkpoint.json"
        file.write_text(json.dumps([method, arguments]))
        try:
            self._kernel.run(f"__import__({CHECKPOINTS!r}, fromlist=['serve']).serve({str(file)!r})", place)
            return {} if self._kernel.failure else dict(json.loads(file.read_text()))
        finally:
            file.unlink()
