"""Where things are in a home."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from axiom_nb.model.limits import DEFAULT_LIMITS, Limits

# A home of this name belongs to the folder that holds it, and moves with that.
PROJECT_HOME = ".axiom"


@dataclass(frozen=True)
class Home:
    folder: Path
    limits: Limits = DEFAULT_LIMITS
    # An in-memory home has a temporary folder and no database file.
    in_memory: bool = False
    # The key to its secrets, where that is not the user's own.
    key_file: Path | None = None

    @property
    def project(self) -> Path | None:
        return self.folder.parent if self.folder.name == PROJECT_HOME else None

    @property
    def database(self) -> Path:
        return self.folder / "history.duckdb"

    @property
    def settings(self) -> Path:
        return self.folder / "settings.toml"

    @cached_property
    def secrets(self) -> Path:
        """Encrypted."""
        return self.folder / "secrets.json"

    @property
    def host_lock(self) -> Path:
        """Not the database itself, whose lock is lost if the host so much as copies the file."""
        return self.folder / "host.lock"

    @property
    def host_address(self) -> Path:
        return self.folder / "host.json"

    @property
    def notebooks(self) -> Path:
        """Executed copies."""
        return self.folder / "notebooks"

    @property
    def files(self) -> Path:
        """Tables and files that are values, named by their content."""
        return self.folder / "files"

    @property
    def checkpoints(self) -> Path:
        """A folder for each run that has saved a notebook's variables."""
        return self.folder / "checkpoints"

    @property
    def chunks(self) -> Path:
        """The bytes of those variables, named by their content."""
        return self.folder / "chunks"

    @property
    def workers(self) -> Path:
        return self.folder / "workers"

    @property
    def workspaces(self) -> Path:
        return self.folder / "workspaces"

    @property
    def attempts(self) -> Path:
        """A folder for each attempt that is under way and has asked for one."""
        return self.folder / "attempts"

    def workspace(self, subject_id: str) -> Path:
        return self.workspaces / subject_id
