"""`axiom_nb.open`, and the one handle that a process has on each home."""

import atexit
import os
import threading
import warnings
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from axiom_nb.actions.current import on_dask_worker
from axiom_nb.client.magic import register_magic
from axiom_nb.client.methods import services_of
from axiom_nb.host import Session
from axiom_nb.host.machines import disk_warning
from axiom_nb.model.errors import AxiomWarning, Conflict, require_choice
from axiom_nb.model.home import Home
from axiom_nb.model.values import VALUES_MODES, ValuesMode
from axiom_nb.platform import interrupts, posix
from axiom_nb.protocol.work import JOB_VARIABLE
from axiom_nb.services import homes, origins
from axiom_nb.stored_code.restoring import home_being_restored

if TYPE_CHECKING:
    from axiom_nb.client.axiom import Axiom
    from axiom_nb.host.clock import Clock

_handles: dict[Path, "Axiom"] = {}
_lock = threading.RLock()

Redirection = Callable[[], "Axiom | None"]
# If this gives a home, `open` returns that whatever it is asked for. The pytest plugin and `apply` set it.
_redirection: Redirection | None = None


def open(
    home: homes.Place | None = None,
    *,
    clock: "Clock | None" = None,
    execute: bool | None = None,
    values: ValuesMode | None = None,
    trust: bool = False,
) -> "Axiom":
    """Opens the folder `home`, else `$AXIOM_HOME`, else the nearest `.axiom/`, else a new one here.

    `":memory:"` stores nothing. With `execute=False` this process runs no action or schedule; that is the
    default inside a notebook that the engine runs. `values` is the mode of what this process defines.
    A process that executes nothing loads stored Python objects only with `trust=True`.
    """
    if values is not None:
        require_choice("values", values, VALUES_MODES)
    if _redirection and (substitute := _redirection()):
        services_of(substitute).values.mode = values or services_of(substitute).values.mode
        return substitute
    if home is None and on_dask_worker():
        raise Conflict("An action on a Dask worker cannot open the home. Return what the run should act on.")
    # A module that is imported to run one of its functions belongs to the home that runs the function.
    if home is None and (restoring := home_being_restored()) in _handles:
        home = restoring
    with _lock, interrupts.deferred():
        _close_stale()
        known, in_job = None, JOB_VARIABLE in os.environ
        if home == homes.IN_MEMORY:
            ax = register(homes.in_memory(), clock)
        elif known := _handles.get(folder := homes.find_folder(home)):
            if clock is not None and clock is not services_of(known).connection.clock:
                raise Conflict(f"This process has {folder} open on another clock. Close it first.")
            ax, execute = known, bool(execute)
        else:
            ax = register(homes.prepare(folder), clock)
        services = services_of(ax)
        services.values.mode = values or services.values.mode
        services.values.trust |= bool(trust)
        if executes := not in_job if execute is None else execute:
            services.execution.start("kernel" if origins.in_kernel() else "process")
    # Warnings about the home do not belong in the output of a notebook that a run executes.
    if not (in_job or services.home.in_memory or (known and not executes)):
        origins.warn(filter(None, [disk_warning(ax.home), *services.upkeep.opening_warnings(executes)]))
    return ax


def redirect(redirection: Redirection | None) -> Redirection | None:
    """Returns the redirection that this one replaces."""
    global _redirection
    earlier, _redirection = _redirection, redirection
    return earlier


def nearest() -> "Axiom":
    """The home that this process opened last, or else the one that `open()` would find. It makes none."""
    if _handles:
        return list(_handles.values())[-1]
    if not (folder := homes.find_folder(None)).is_dir():
        raise Conflict(
            f"There is no home at {folder} to look for the action in. Open one with axiom_nb.open()."
        )
    return open(folder, execute=False)


def _close_stale() -> None:
    """Closes homes that were deleted, moved or replaced, or DuckDB would reuse their old databases."""
    for ax in [ax for ax in list(_handles.values()) if services_of(ax).connection.is_stale()]:
        ax.close()
        # Another thread may have begun to close it, and this waits until that is done.
        services_of(ax).connection.session.close()
        _forget(ax)


def _forget(ax: "Axiom") -> None:
    if _handles.get(ax.home) is ax:
        _handles.pop(ax.home, None)


def register(home: Home, clock: "Clock | None", session: Session | None = None) -> "Axiom":
    session = session or Session(home, clock, meanwhile=_import_rest)
    from axiom_nb.client.axiom import Axiom

    ax = _handles[home.folder] = Axiom(session, clock)
    services_of(ax).functions.follow_cells()
    services_of(ax).connection.on_close(lambda: _forget(ax))
    if shell := origins.shell():
        register_magic(shell, lambda: list(_handles.values()))
    if clock is not None and not services_of(ax).connection.is_hosting:
        message = f"Another process hosts {home.folder}, so its clock is used until this one takes over."
        warnings.warn(message, AxiomWarning, stacklevel=3)
    return ax


def _import_rest() -> None:
    for module in ("axiom_nb.client.axiom", "psutil"):
        import_module(module)


def _close_all() -> None:
    for ax in list(_handles.values()):
        ax.close()


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()
    for ax in _handles.values():
        services_of(ax).after_fork()


atexit.register(_close_all)
posix.after_fork(_after_fork)
