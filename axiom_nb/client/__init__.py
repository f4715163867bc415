"""What users hold: the `Axiom` facade, and handles on runs, tasks and subjects."""

from axiom_nb.client.axiom import Axiom
from axiom_nb.client.documents import validate
from axiom_nb.client.opening import open
from axiom_nb.client.runs import Run
from axiom_nb.client.subjects import Subject
from axiom_nb.client.tasks import Task

__all__ = ["Axiom", "Run", "Subject", "Task", "open", "validate"]
