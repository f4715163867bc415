"""This module has moved. The old name goes with its last user."""

from axiom_nb.services.definitions.catalog import *  # noqa: F403
