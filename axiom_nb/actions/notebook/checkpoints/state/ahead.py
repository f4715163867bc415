"""A warm parent imports this last, so that each of its kernels need not look through all the libraries."""

from axiom_nb.actions.notebook.checkpoints.state.library_modules import library_modules

library_modules().note_new()
