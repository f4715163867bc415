"""Decides whether a notebook can go on from its last checkpoint, and words the reason if it cannot."""

from collections.abc import Sequence
from typing import NamedTuple

from axiom_nb.actions.notebook.checkpoints.records import Cell, Checkpoint, Loss, State
from axiom_nb.actions.notebook.checkpoints.usage import EVERYTHING, reached, reads_of_cells


class Obstacle(NamedTuple):
    loss: Loss
    # The first cell that needs what was lost, and the variable through which it does.
    needed_in: Cell
    through: str | None


def lasting_losses(state: State, finished: Sequence[Cell]) -> list[Loss]:
    """The losses that running the `setup` cells again does not make good."""
    return [each for each in state["losses"] if each["remedy"] or not finished[each["position"]].is_setup]


def first_needed(losses: list[Loss], reads: dict[str, list[str]], cells: Sequence[Cell]) -> Obstacle | None:
    if not losses:
        return None
    for cell, names in zip(cells, reads_of_cells([cell.source for cell in cells]), strict=True):
        needs = reached(names, reads)
        losses = [each for each in losses if each["replaced_by"] not in needs]
        for each in sorted(losses, key=lambda each: each["position"]):
            if needs.intersection(each["needed_by"]):
                return Obstacle(each, cell, _through(each, names, reads))
    return None


def _through(loss: Loss, names: set[str], reads: dict[str, list[str]]) -> str | None:
    """Which of a cell's names leads to the loss, unless the problem already says."""
    holders = [name for name in sorted(names) if reached([name], reads).intersection(loss["needed_by"])]
    if any(repr(name) in loss["problem"] for name in holders):
        return None
    return next(filter(str.isidentifier, holders), EVERYTHING if holders == [EVERYTHING] else None)


def first_obstacle(checkpoints: Sequence[Checkpoint], remaining: Sequence[Cell]) -> Obstacle | None:
    """Each `setup` cell runs again on the checkpoint before it, and the remaining cells on the last one."""
    finished = [checkpoint.cell for checkpoint in checkpoints]
    for before, cell in zip(checkpoints, [*finished[1:], None], strict=False):
        if cell is None or cell.is_setup:
            losses = lasting_losses(before.state, finished)
            if found := first_needed(losses, before.state["reads"], [cell] if cell else remaining):
                return found
    return None


def explained(obstacle: Obstacle, checkpoints: Sequence[Checkpoint]) -> str:
    loss, origin = obstacle.loss, checkpoints[obstacle.loss["position"]].cell
    through = f" through {obstacle.through!r}" if obstacle.through else ""
    remedy = loss["remedy"] or (
        f"Tag {origin.name} `setup`, so that it runs again whenever the notebook resumes. "
        "If that cell also does slow work, split it first."
    )
    if obstacle.through == EVERYTHING:
        through = ", or may, since it looks up variables with globals(), eval() or the like"
    need = f"It comes from {origin.name}, and {obstacle.needed_in.name} needs it{through}."
    return f"{loss['problem']}. {need} {remedy}"


def how_to_repeat(position: int, checkpoints: Sequence[Checkpoint], remaining: Sequence[Cell]) -> str:
    """Names the latest cell, not after the one at `position`, from which a fork of the run can go on."""
    cells = [*(checkpoint.cell for checkpoint in checkpoints), *remaining]
    while position and (found := first_obstacle(checkpoints[:position], cells[position:])):
        position = found.loss["position"]
    if not cells[position].number and position:  # A fork cannot name the parameters.
        return how_to_repeat(position - 1, checkpoints, remaining)
    numbers = [str(cell.number) for cell in cells[position : len(checkpoints)] if cell.number]
    first = next(cell for cell in cells[position:] if cell.number)
    fork = f'To go on without a change, call run.fork("{first.name}")'
    if len(numbers) < 2:
        return f"{fork}, which repeats {first.name}." if numbers else f"{fork}."
    return f"{fork}, which repeats cells {', '.join(numbers[:-1])} and {numbers[-1]}."
