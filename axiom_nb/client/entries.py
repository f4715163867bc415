"""This module has moved. The old name goes with its last user."""

from axiom_nb.services.definitions.entries import *  # noqa: F403
