"""What ships in the package is looked up as it runs, so that a home outlives an upgrade or a move."""

from pathlib import Path

from axiom_nb.model.values import JsonObject
from axiom_nb.sources.polling import SECRET_VARIABLE

NOTEBOOKS = Path(__file__).with_name("notebooks")


def trigger_notebook(source: JsonObject) -> JsonObject:
    """A source, in the form of a scheduled notebook."""
    secret = f"${{secret:{source['secret']}}}" if source["secret"] else ""
    return {"path": str(NOTEBOOKS / f"{source['type']}.ipynb"), "environment": {SECRET_VARIABLE: secret}}
