"""Gives a forked run the checkpoints of the run that it came from."""

from axiom_nb.actions.notebook.checkpoints import CannotResume, Checkpoints
from axiom_nb.model import remedies
from axiom_nb.model.notebook_workflows import Segment


def require_checkpoints(store: Checkpoints, segment: Segment) -> None:
    """Raises `CannotResume` if they are gone. Otherwise the notebook would silently run from its top."""
    if store.note() is not None or store.last():
        return
    if (fork := segment.get("fork")) and fork["cell"] > 1:
        source = Checkpoints(store.home, fork["run_id"])
        if source.note() is None:
            raise CannotResume(
                f"The saved variables of the run {fork['run_id']}, from which this one was forked, are gone."
            )
        numbers = [checkpoint.cell.number for checkpoint in source.all()]
        earlier = [count for count, number in enumerate(numbers, 1) if number and number < fork["cell"]]
        store.copy_from(source, max(earlier, default=0))
        # Marks the fork as begun, even if no cell above had any code.
        store.write_note({})
    elif segment["cell"] is not None:
        raise CannotResume(
            f"The run is in cell {segment['cell']}, but its saved variables are gone from the home. "
            f"Put them back from a backup, or {remedies.START_OVER}."
        )
