"""The Jupyter Server extension. It serves the JupyterLab extension, whose source is in extensions/lab."""


def _jupyter_server_extension_points() -> list[dict[str, object]]:
    from axiom_nb.lab.extension import Extension

    return [{"module": __name__, "app": Extension}]
