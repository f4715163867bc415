"""A project that has been copied, renamed or restored: the paths in its home follow it."""

from axiom_nb.host.moving.relocation import outside_warnings, relocate, replace_interpreters, uses

__all__ = ["outside_warnings", "relocate", "replace_interpreters", "uses"]
