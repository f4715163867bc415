"""Keeps a function as text, with what it uses, so that another process can run it."""

from axiom_nb.stored_code.capturing import capture
from axiom_nb.stored_code.loaded import observe_imports
from axiom_nb.stored_code.pinning import pinned
from axiom_nb.stored_code.restoring import restore
from axiom_nb.stored_code.setting_up import run_setup
from axiom_nb.stored_code.stored import code_of, relocated
from axiom_nb.stored_code.stored_modules import admit_earlier_modules
from axiom_nb.stored_code.versions import differences, is_current

__all__ = [
    "capture",
    "code_of",
    "differences",
    "is_current",
    "pinned",
    "relocated",
    "restore",
    "run_setup",
]

observe_imports()
admit_earlier_modules()
