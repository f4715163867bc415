"""The list of what needs a person now."""

from pydantic import Field

from axiom_nb.api.access import HomeServices, routes_for
from axiom_nb.api.shapes import Given, Listing, Text
from axiom_nb.model.operations.problems import ProblemKind
from axiom_nb.services.read_models.operations import ShownProblem

reading = routes_for("owner", "monitor", tag="problems")
changing = routes_for("owner", tag="problems")


class Dismissal(Given):
    """The fields of a problem as it was listed. Failures that came after it stay."""

    kind: ProblemKind
    name: Text
    run_id: Text | None = None
    due_at: Text | None = Field(None, examples=["2026-03-01T07:00:00Z"])


@reading.get("/problems")
def list_problems(services: HomeServices) -> Listing[ShownProblem]:
    return Listing[ShownProblem](items=services.problems.list())


@changing.post("/problems/dismiss", status_code=204)
def dismiss_problem(services: HomeServices, problem: Dismissal) -> None:
    services.problems.dismiss(problem.kind, problem.name, problem.run_id, problem.due_at)


@changing.post("/runs/{id}/dismiss", status_code=204)
def dismiss_run(services: HomeServices, id: str) -> None:
    """Takes one failed run off the list of problems."""
    services.problems.dismiss_run(id)
