"""Finds out what a Python file or a notebook defines, by running it in a process of its own.

The process, `client/collecting.py`, has a scratch home, so nothing that the file does reaches the real one.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import msgspec

from axiom_nb.model.contents import ScheduleContent
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.home import Home
from axiom_nb.protocol.commands import Entry
from axiom_nb.protocol.work import HOME_VARIABLE, JOB_VARIABLE
from axiom_nb.services import origins
from axiom_nb.services.definitions.entries import content_of
from axiom_nb.values import stored_in

RESULT_FILE = "collected.json"
_OUTPUT_TAIL_CHARS = 2000


class Collected(msgspec.Struct):
    entries: list[Entry] = []
    warnings: list[str] = []
    # If this is set, the file failed, and nothing may be applied.
    error: str | None = None


def is_script(file: Path) -> bool:
    return file.suffix.lower() in (".py", ".ipynb")


def entries_of_script(file: Path, others: Iterable[Path], home: Home, dry_run: bool) -> list[Entry]:
    """`others` are applied with it. If it imports one of them, that file's definitions are left to it."""
    if not file.is_file():
        raise InvalidInput(f"{file} cannot be read: there is no such file.")
    with tempfile.TemporaryDirectory(prefix="axiom-") as folder:
        scratch = Home(Path(folder))
        for source, copy in [(home.settings, scratch.settings), (home.secrets, scratch.secrets)]:
            if source.exists():
                shutil.copy(source, copy)
        collected = _run(file, others, home, scratch)
        origins.warn(f"{file.name}: {warning}" for warning in collected.warnings)
        if collected.error:
            raise InvalidInput(collected.error)
        if not dry_run:
            _copy_files(collected.entries, scratch, home)
    return [entry | {"file": str(file)} for entry in collected.entries]


def _run(file: Path, others: Iterable[Path], home: Home, scratch: Home) -> Collected:
    # Any process that the file starts finds the scratch home too.
    environment = {**os.environ, HOME_VARIABLE: str(scratch.folder)}
    environment.pop(JOB_VARIABLE, None)
    # A file, unlike a pipe, is not kept open by a process that the script leaves running.
    with tempfile.TemporaryFile() as output:
        status = subprocess.run(
            [sys.executable, "-P", "-m", "axiom_nb.client.collecting", home.folder, file, *others],
            cwd=file.parent,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        ).returncode
        if (result := scratch.folder / RESULT_FILE).exists():
            return msgspec.json.decode(result.read_bytes(), type=Collected)
        output.seek(0)
        printed = output.read().decode(errors="replace").strip()[-_OUTPUT_TAIL_CHARS:]
    return Collected(error=f"Its process ended early, with the code {status}. {printed}".strip())


def _copy_files(entries: list[Entry], scratch: Home, home: Home) -> None:
    """Copies the tables and files among a schedule's inputs. Their names are digests of their contents."""
    inputs = [each.inputs for each in map(content_of, entries) if isinstance(each, ScheduleContent)]
    for _, path in stored_in(inputs, scratch):
        if not (target := home.files / path.name).exists():
            home.files.mkdir(exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=home.files, delete=False) as copy, path.open("rb") as source:
                shutil.copyfileobj(source, copy)
                copy.flush()
                os.fsync(copy.fileno())
            os.replace(copy.name, target)
