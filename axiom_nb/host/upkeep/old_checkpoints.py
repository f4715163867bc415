"""Removes the checkpoints of runs that are gone, or that ended longer ago than the settings allow."""

from axiom_nb.host.between import ask_core, maintain
from axiom_nb.host.writer.loop import Maintenance, Writer
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.settings import kept_us


def remove(home: Home, writer: Writer, stop: StopFlag) -> int:
    """Returns how many files of variables went."""
    if not home.chunks.is_dir():
        return 0
    from axiom_nb.actions.notebook.checkpoints import upkeep

    # The folders are listed first, so that a run which begins meanwhile keeps its own.
    runs, age_us = upkeep.runs_with_checkpoints(home), kept_us(home, "checkpoints")
    now = ask_core(writer, stop, lambda core: core.now)

    def expire_old(maintenance: Maintenance) -> set[str]:
        """The engine is paused, so that no run can be retried between the check and the marking."""
        maintenance.store.fold()
        ends = dict(maintenance.store.read("run_ends", ids=runs))
        for run_id, ended_at in ends.items():
            if age_us is not None and ended_at is not None and ended_at <= now - age_us:
                upkeep.expire(home, run_id)
        return set(ends)

    known = maintain(writer, stop, expire_old)
    writer.storage.check()  # Another home's checkpoints would all seem unused.
    return upkeep.remove_unused(home, set(runs) - known)
