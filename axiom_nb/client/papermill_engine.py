"""`papermill --engine axiom`. Papermill imports this for every user, so the rest is loaded only on use."""

from typing import Any

from papermill.engines import NBClientEngine


class AxiomEngine(NBClientEngine):  # type: ignore[misc]
    """Papermill's usual engine, on a kernel that is forked from a warm parent if there is one."""

    @classmethod
    def execute_managed_notebook(cls, nb_man: Any, kernel_name: str, **options: Any) -> Any:
        from papermill.log import logger

        from axiom_nb.actions.notebook.kernels.borrowing import borrowed_kernel
        from axiom_nb.services.homes import find_folder

        with borrowed_kernel(kernel_name, nb_man.nb, options.get("input_path"), find_folder(None)) as kernel:
            logger.info("Axiom NB has %s kernel waiting.", "a" if kernel else "no")
            return super().execute_managed_notebook(nb_man, kernel_name, km=kernel, **options)
