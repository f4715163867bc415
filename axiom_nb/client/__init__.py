"""What users hold: the `Axiom` facade, and handles on runs, tasks and subjects."""

from axiom_nb.client.axiom import Axiom
from axiom_nb.client.methods import services_of
from axiom_nb.client.opening import open
from axiom_nb.client.runs import Run
from axiom_nb.client.subjects import Subject
from axiom_nb.client.tasks import Task
from axiom_nb.services.definitions.documents import validate

__all__ = ["Axiom", "Run", "Subject", "Task", "open", "services_of", "validate"]
