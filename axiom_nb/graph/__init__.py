"""Workflows written as JSON graphs: reading them, validating them and deciding their runs. No I/O."""

from axiom_nb.graph.decider import GraphDecider
from axiom_nb.graph.problems import Problem
from axiom_nb.graph.validation import require_valid, unwrap, validate

__all__ = ["GraphDecider", "Problem", "require_valid", "unwrap", "validate"]
