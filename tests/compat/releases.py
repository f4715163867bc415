"""The releases whose programs and homes must keep working. Their code comes from git history."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


@dataclass(frozen=True)
class Release:
    commit: str
    format: int
    # Scripts that this release runs to write a home. A later release may use an earlier one's.
    project: Path

    def __str__(self):
        return self.commit

    def git(self, command, *arguments):
        done = subprocess.run(["git", "-C", ROOT, command, *arguments], capture_output=True)
        if done.returncode:
            raise RuntimeError(
                f"The release {self.commit} cannot be read from git history. These tests need a full clone: "
                f"run `git fetch --unshallow`. Git said: {done.stderr.decode()}"
            )
        return done.stdout

    def extract(self, folder):
        archive = self.git("archive", self.commit, "axiom_nb", "tests/__init__.py", "tests/graphs.py")
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        return folder

    def pages(self):
        """The text of its README and of each page of its docs, by path."""
        paths = self.git("ls-tree", "-r", "--name-only", self.commit, "README.md", "docs").decode().split()
        return {p: self.git("show", f"{self.commit}:{p}").decode() for p in paths if p.endswith(".md")}


RELEASES = [Release("574be0d", format=1, project=HERE / "format_1")]


def python(code, *arguments, cwd, status=0):
    """Runs Python with the `axiom_nb` that is in the folder `code`, and returns what it printed."""
    environment = {**os.environ, "PYTHONPATH": str(code)}
    environment.pop("AXIOM_HOME", None)
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=170)
    assert done.returncode == status, done.stderr
    return done.stdout
