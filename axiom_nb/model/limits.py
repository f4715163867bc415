"""The bounds on what a home accepts."""

from dataclasses import dataclass

from axiom_nb.model.errors import LimitExceeded

MIB = 1024 * 1024


@dataclass(frozen=True)
class Limits:
    value_bytes: int = 4 * MIB
    context_bytes: int = 16 * MIB
    json_depth: int = 100
    expression_depth: int = 100
    expression_bytes: int = 16 * 1024
    graph_nodes: int = 10_000
    moves: int = 10_000
    event_chain: int = 100
    # How deep runs may be nested, each the child of the one before.
    child_depth: int = 20
    log_bytes: int = MIB
    # Steps that are ready to run. Past this many, a producer is kept waiting rather than refused.
    backlog: int = 20_000
    # The same, in the bytes of their inputs.
    backlog_bytes: int = 256 * MIB
    # What one query returns.
    result_bytes: int = 1024 * MIB
    # What the joins, sorts and groups of a user's query take in the host.
    query_memory_bytes: int = 768 * MIB
    # One HTTP request: its body, and the events in a batch.
    request_bytes: int = 16 * MIB
    request_events: int = 5000

    def exceeded(self, limit: str, what: str) -> LimitExceeded:
        """The error for `what`, a phrase such as "The payload is 5,000,000 bytes"."""
        return LimitExceeded(
            f"{what}, past the limit {limit} = {getattr(self, limit):,}. "
            "It can be raised under [limits] in the home's settings.toml."
        )


DEFAULT_LIMITS = Limits()
