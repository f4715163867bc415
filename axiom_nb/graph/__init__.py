"""Workflows written as JSON graphs: reading them, validating them and deciding their runs. No I/O."""

from typing import TYPE_CHECKING

from axiom_nb.exports import on_first_use

if TYPE_CHECKING:
    from axiom_nb.graph.decider import GraphDecider
    from axiom_nb.graph.problems import Problem
    from axiom_nb.graph.validation import require_valid, unwrap, validate
else:
    __getattr__ = on_first_use(
        __name__,
        GraphDecider="decider",
        Problem="problems",
        require_valid="validation",
        unwrap="validation",
        validate="validation",
    )

__all__ = ["GraphDecider", "Problem", "require_valid", "unwrap", "validate"]
