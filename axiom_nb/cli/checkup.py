"""Checks a home, its files, its disk and its interpreters, and says what to do about each fault."""

import os
import shutil
import subprocess
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from axiom_nb import secrets, values
from axiom_nb.client import opening, services_of
from axiom_nb.host.attaching import address
from axiom_nb.host.machines import disk_warning
from axiom_nb.model import remedies
from axiom_nb.model.errors import AxiomError, AxiomWarning
from axiom_nb.model.home import Home
from axiom_nb.model.limits import MIB
from axiom_nb.protocol.host_requests import Inventory
from axiom_nb.services import Services

# DuckDB's checkpoint may need several times the 64 MB of its write-ahead log.
_MIN_FREE_BYTES = 256 * MIB
_SHOWN = 10
_INTERPRETER_TIMEOUT_S = 60
_BLOCKED = "SELECT blocked_reason, count(*) FROM runs WHERE status = 'blocked' GROUP BY ALL ORDER BY 2 DESC"


class Finding(NamedTuple):
    part: Literal["disk", "database", "files", "definitions", "interpreters", "secrets", "runs"]
    level: Literal["ok", "warning", "problem"]
    message: str


def check(folder: Path) -> Iterator[Finding]:
    yield from _disk(folder)
    try:
        with warnings.catch_warnings(action="ignore", category=AxiomWarning):
            ax = opening.open(folder, execute=False)
        with ax:
            yield from _opened(services_of(ax))
    except AxiomError as error:
        yield Finding("database", "problem", str(error))


def _disk(folder: Path) -> Iterator[Finding]:
    if warning := disk_warning(folder):
        yield Finding("disk", "warning", warning)
    free = shutil.disk_usage(folder).free
    if not os.access(folder, os.W_OK):
        yield Finding("disk", "problem", f"{folder} cannot be written to. Check its owner and its disk.")
    elif free < _MIN_FREE_BYTES:
        advice = "Commits fail when it is full. Make room, or remove old history with `axiom-nb prune`."
        yield Finding("disk", "problem", f"Only {free / 1e6:,.0f} MB is free. {advice}")
    else:
        yield Finding("disk", "ok", f"{free / 1e9:,.1f} GB is free.")


def _opened(services: Services) -> Iterator[Finding]:
    for notice in services.upkeep.opening_warnings(executes=False):
        is_loss = "fewer commits" in notice
        yield Finding("database", "problem", notice) if is_loss else Finding("definitions", "warning", notice)
    found = services.upkeep.inventory()
    if unreadable := found.unreadable:
        from axiom_nb.store.connecting import WAYS_BACK

        cause = next(iter(unreadable.values()))
        yield Finding("database", "problem", f"{', '.join(unreadable)} cannot be read: {cause} {WAYS_BACK}")
        return
    host = "" if services.connection.is_hosting else f" It is open in {address.look_up(services.home)}."
    yield Finding("database", "ok", f"Every table can be read.{host}")
    yield from _files(services.home, found)
    yield from _definitions(found)
    for python, users in found.interpreters.items():
        yield _interpreter(python, _listed(users))
    yield from _secrets(services.home)
    for reason, count in services.queries.sql(_BLOCKED).fetchall()[:_SHOWN]:
        yield Finding("runs", "warning", f"{count:,} blocked: {reason}")


def _files(home: Home, found: Inventory) -> Iterator[Finding]:
    faults = []
    for name, marker in found.files.items():
        try:
            values.verify(marker, home.files / name)
        except values.UnreadableValue as error:
            faults.append(str(error))
    yield from (Finding("files", "problem", fault) for fault in faults[:_SHOWN])
    if faults[_SHOWN:]:
        yield Finding("files", "problem", f"{len(faults) - _SHOWN:,} more are missing or altered.")
    elif not faults:
        yield Finding("files", "ok", f"All {len(found.files):,} stored files are as they were written.")
    if missing := [path for path in found.notebooks if not (home.folder / path).exists()]:
        message = (
            f"Executed notebooks are missing: {_listed(missing)}. No run needs them, and a backup has them."
        )
        yield Finding("files", "warning", message)


def _definitions(found: Inventory) -> Iterator[Finding]:
    for path, users in found.paths.items():
        if not os.path.exists(path):
            message = (
                f"{path} is missing, and is used by {_listed(users)}. Put it back, or define them again."
            )
            yield Finding("definitions", "warning", message)
    for name in found.quarantined:
        message = f"{name!r} has killed its process, so it runs apart. {remedies.FIX_OR_RESUME(name)}"
        yield Finding("definitions", "warning", message)


def _interpreter(python: str, users: str) -> Finding:
    if not os.path.exists(python):
        advice = "The next process that opens the home to execute puts its own in its place."
        return Finding("interpreters", "problem", f"{python} is gone, and {users} needs it. {advice}")
    if python != sys.executable and (fault := _why_unusable(python)):
        advice = f"Run `{python} -m pip install --upgrade axiom-nb`, or define {users} again."
        return Finding("interpreters", "problem", f"{python} cannot run {users}: {fault}. {advice}")
    return Finding("interpreters", "ok", f"{python} can run {users}.")


def _why_unusable(python: str) -> str | None:
    script = (
        "from axiom_nb.host.attaching.address import PROTOCOL; import sys; "
        f"sys.exit(PROTOCOL != {address.PROTOCOL} and 'it has another version of Axiom NB' or None)"
    )
    try:
        done = subprocess.run(
            [python, "-c", script],
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_INTERPRETER_TIMEOUT_S,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return (said or f"it exited with {done.returncode}") if done.returncode else None


def _secrets(home: Home) -> Iterator[Finding]:
    try:
        if revealed := [secrets.reveal(home, name) for name in secrets.names(home)]:
            yield Finding("secrets", "ok", f"All {len(revealed):,} can be decrypted.")
    except AxiomError as error:
        yield Finding("secrets", "problem", str(error))


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _SHOWN:,} more" if names[_SHOWN:] else ""
    return ", ".join(map(repr, names[:_SHOWN])) + more
