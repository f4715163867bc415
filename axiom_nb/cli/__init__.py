"""The `axiom-nb` command. Each module adds a group of commands to the app."""

import os
import sys
import warnings

from axiom_nb.cli import (
    definitions,
    demo,
    events,
    people,
    queries,
    runs,
    schedules,
    secrets,
    serve,
    tokens,
    upkeep,
)
from axiom_nb.cli.app import app
from axiom_nb.cli.printing import note
from axiom_nb.model.errors import AxiomError

__all__ = [
    "definitions",
    "demo",
    "events",
    "main",
    "people",
    "queries",
    "runs",
    "schedules",
    "secrets",
    "serve",
    "tokens",
    "upkeep",
]


def main() -> None:
    warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
    try:
        app(prog_name="axiom-nb")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (AxiomError, OSError) as error:
        note(f"Error: {error}")
        sys.exit(1)
