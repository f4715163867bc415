from axiom_nb.workers.notebook.launch import Spares

__all__ = ["Spares"]
