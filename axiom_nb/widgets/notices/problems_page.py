"""The page of `axiom-nb serve` that a notice links to. The other end is src/notices/ProblemsPage.tsx."""

from typing import Self

from axiom_nb.services import Services
from axiom_nb.services.operations.diagnoses import diagnose
from axiom_nb.services.read_models import ReadModel
from axiom_nb.services.read_models.operations import Diagnosis, ShownProblem


class ProblemsPageState(ReadModel):
    problems: list[ShownProblem]
    run: Diagnosis | None

    @classmethod
    def read(cls, services: Services, run_id: str | None) -> Self:
        run = services.runs.get(run_id) if run_id else None
        return cls(services.problems.list(), diagnose(services.connection, run, "screen") if run else None)
