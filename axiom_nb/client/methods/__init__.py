"""The public methods of `Axiom`, in groups. A group has no state, and each method calls a service."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from axiom_nb.services import Services


class Methods:
    _services: "Services"


def services_of(ax: Methods) -> "Services":
    """How the rest of this package gets from a user's `ax` to its services. It is not public."""
    return ax._services
