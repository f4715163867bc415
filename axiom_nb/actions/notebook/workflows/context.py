"""`ctx` in the kernel of a notebook workflow. It has no state of its own, so checkpoints save none."""

import os
import sys
from functools import cached_property, lru_cache, partial
from pathlib import Path
from random import Random
from typing import Any, cast

import orjson

from axiom_nb.actions.notebook.protocol import Scratch
from axiom_nb.actions.notebook.workflows.cell_body import CellBody
from axiom_nb.actions.output import OUTPUT_VARIABLE
from axiom_nb.model.errors import Conflict
from axiom_nb.replay.context import Context

_SIDE_BY_SIDE = "A cell takes one step at a time. To run steps side by side, write a function workflow."
# What only a function workflow's `ctx` has, and what to do instead.
_NOT_IN_CELLS = {
    **dict.fromkeys(["start", "all_match", "any_match", "none_match"], _SIDE_BY_SIDE),
    "migrate_version": "run.upgrade() moves a run to the notebook as it is now.",
    "resolve": "Make the component in a cell that is tagged `setup`.",
}


class NotebookContext:
    """It passes each use on to the `Context` of the cell that is running then."""

    def _current(self) -> Context:
        scratch = Scratch(Path(os.environ[OUTPUT_VARIABLE]).parent)
        return _context_of(scratch.folder, scratch.cell.read_bytes())

    def _call(self, name: str, /, *arguments: object, **keywords: object) -> object:
        return getattr(self._current(), name)(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name in _NOT_IN_CELLS:
            raise Conflict(f"A notebook has no ctx.{name}. {_NOT_IN_CELLS[name]}")
        if name.startswith("_") or not hasattr(Context, name):
            raise AttributeError(f"ctx has no {name!r}.", name=name, obj=self)
        if not callable(method := getattr(Context, name)):
            return getattr(self._current(), name)
        # A name such as `ask = ctx.ask` may be used in a later cell, or in a later kernel.
        call = partial(self._call, name)
        call.__doc__ = method.__doc__
        return call

    def __dir__(self) -> list[str]:
        return [name for name in dir(Context) if not name.startswith("_") and name not in _NOT_IN_CELLS]

    def __reduce__(self) -> tuple[Any, ...]:
        return restored, ()

    def __repr__(self) -> str:
        return repr(self._current())


class _CellContext(Context):
    _body: CellBody

    @property
    def step_names(self) -> list[str]:
        return [*self._body.state["step_names"], *(step.name for step in self._body.steps.values())]

    def contains_step(self, name: str) -> bool:
        """A step goes by its own name, and by that name within its cell, as in "cell 3/ask"."""
        return any(name in (full, full.partition("/")[2]) for full in self.step_names)

    @cached_property
    def _random(self) -> Random:
        self._body.require_turn()
        return Random(f"{self._body.opening['seed']}/{self._body.state['position']}")


_CONTEXT = NotebookContext()


def context() -> Context:
    """The `ctx` of the notebook workflow that this kernel is running."""
    outputs = os.environ.get(OUTPUT_VARIABLE)
    if not outputs or not Scratch(Path(outputs).parent).cell.exists():
        raise Conflict(
            "axiom_nb.context() is for a notebook that runs as a workflow, and this one runs as an action or "
            "a trigger. Define it with ax.notebook_workflow."
        )
    return cast(Context, _CONTEXT)


def restored() -> object:
    """Checkpoints name this function. Outside a run it gives the `ctx` of a notebook that is run by hand."""
    return sys.modules["axiom_nb"].context()


@lru_cache(maxsize=1)
def _context_of(scratch: Path, state: bytes) -> Context:
    return _CellContext(CellBody(Scratch(scratch), orjson.loads(state)), restored=False)
