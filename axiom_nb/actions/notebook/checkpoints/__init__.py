"""Saves a kernel's state after each cell, and restores it in a new kernel.

`store` and `chunks` keep checkpoints in the home, and `checkpointer` asks a kernel to save or restore.
In the kernel, `state` finds what must be saved and `pickling` turns it into bytes. `usage` works out what
later cells need, so that `obstacles` can refuse to resume without it.
"""

from typing import TYPE_CHECKING

from axiom_nb.exports import on_first_use

if TYPE_CHECKING:
    from axiom_nb.actions.notebook.checkpoints.checkpointer import FIXED_HASH_SEED, Checkpointer
    from axiom_nb.actions.notebook.checkpoints.records import (
        CannotResume,
        Cell,
        Checkpoint,
        CheckpointFailed,
        Summary,
    )
    from axiom_nb.actions.notebook.checkpoints.store import Checkpoints
else:
    __getattr__ = on_first_use(
        __name__,
        FIXED_HASH_SEED="checkpointer",
        Checkpointer="checkpointer",
        CannotResume="records",
        Cell="records",
        Checkpoint="records",
        CheckpointFailed="records",
        Summary="records",
        Checkpoints="store",
    )

__all__ = [
    "FIXED_HASH_SEED",
    "CannotResume",
    "Cell",
    "Checkpoint",
    "CheckpointFailed",
    "Checkpointer",
    "Checkpoints",
    "Summary",
]
