"""Everything that can be done with an open home. The client, views, HTTP API and command line all use it.

A service checks its arguments, sends typed messages from `protocol/`, and returns typed results.
Each is given only the parts that it needs. To add one, write its module and add a line to `home_services.py`.
"""

from typing import TYPE_CHECKING

from axiom_nb.exports import on_first_use

if TYPE_CHECKING:
    from axiom_nb.services.home_services import Services
else:
    __getattr__ = on_first_use(__name__, Services="home_services")

__all__ = ["Services"]
