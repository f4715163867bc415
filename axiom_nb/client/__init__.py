"""What users hold: the `Axiom` facade, and handles on runs, tasks and subjects."""

from typing import TYPE_CHECKING

from axiom_nb.client.opening import open
from axiom_nb.exports import on_first_use

if TYPE_CHECKING:
    from axiom_nb.client.axiom import Axiom
    from axiom_nb.client.methods import services_of
    from axiom_nb.client.runs import Run
    from axiom_nb.client.subjects import Subject
    from axiom_nb.client.tasks import Task
    from axiom_nb.services.definitions.documents import validate
else:
    __getattr__ = on_first_use(
        __name__,
        Axiom="axiom",
        services_of="methods",
        Run="runs",
        Subject="subjects",
        Task="tasks",
        validate=".services.definitions.documents",
    )

__all__ = ["Axiom", "Run", "Subject", "Task", "open", "services_of", "validate"]
