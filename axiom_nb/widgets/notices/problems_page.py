"""The page of `axiom-nb serve` that a notice links to. The other end is src/notices/ProblemsPage.tsx."""

from typing import Self

from axiom_nb.services import Services
from axiom_nb.services.read_models import ReadModel
from axiom_nb.services.read_models.operations import Diagnosis, ShownProblem


class ProblemsPageState(ReadModel):
    problems: list[ShownProblem]
    failure: Diagnosis | None

    @classmethod
    def read(cls, services: Services, run_id: str | None, schedule: str | None) -> Self:
        if run_id and (run := services.runs.get(run_id)):
            return cls(services.problems.list(), services.diagnoses.of_run(run, "screen"))
        failure = services.diagnoses.of_schedule(schedule, "screen") if schedule else None
        return cls(services.problems.list(), failure)
