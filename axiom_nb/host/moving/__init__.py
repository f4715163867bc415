"""A project that has been copied, renamed or restored: the paths in its home follow it."""

from typing import TYPE_CHECKING

from axiom_nb.exports import on_first_use

if TYPE_CHECKING:
    from axiom_nb.host.moving.relocation import outside_warnings, relocate, replace_interpreters, uses
else:
    __getattr__ = on_first_use(
        __name__,
        outside_warnings="relocation",
        relocate="relocation",
        replace_interpreters="relocation",
        uses="relocation",
    )

__all__ = ["outside_warnings", "relocate", "replace_interpreters", "uses"]
