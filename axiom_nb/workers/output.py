"""How a notebook hands over its outputs."""

import base64
import io
import os
from pathlib import Path

import orjson

from axiom_nb.model.errors import Conflict, InvalidInput
from axiom_nb.model.home import Home
from axiom_nb.model.limits import Limits
from axiom_nb.model.values import JsonObject
from axiom_nb.model.work import HOME_VARIABLE
from axiom_nb.workers.current import running_step
from axiom_nb.workers.values import encode

# Names a file to which a kernel in any language can append its outputs, one JSON object on each line.
OUTPUT_VARIABLE = "AXIOM_OUTPUT"
LIMITS_VARIABLE = "AXIOM_LIMITS"
_SCRAP = "application/scrapbook.scrap."


def output(**values: object) -> None:
    """Sets outputs of the notebook action that is running, and displays them. By hand, it only displays."""
    if running_step.get():
        raise Conflict("axiom_nb.output() is for notebooks. A Python action returns its outputs.")
    if path := os.environ.get(OUTPUT_VARIABLE):
        line = orjson.dumps(encode(values, "The output", home_of_job()), option=orjson.OPT_APPEND_NEWLINE)
        with open(path, "ab") as file:
            file.write(line)
    from IPython.display import display

    display(values)  # type: ignore[no-untyped-call]


def home_of_job() -> Home:
    return Home(Path(os.environ[HOME_VARIABLE]), Limits(**orjson.loads(os.environ[LIMITS_VARIABLE])))


def collected_outputs(notebook: JsonObject, home: Home) -> JsonObject:
    """What an executed notebook glued with scrapbook, and then what it gave to `output`."""
    values = {
        scrap["name"]: _unglued(scrap)
        for cell in notebook["cells"]
        for shown in cell.get("outputs", ())
        for kind, scrap in shown.get("data", {}).items()
        if kind.startswith(_SCRAP)
    }
    with open(os.environ[OUTPUT_VARIABLE], "rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                values |= {**orjson.loads(line.strip() or b"{}")}
            except (orjson.JSONDecodeError, TypeError):
                raise InvalidInput(f"Line {number} of ${OUTPUT_VARIABLE} is not a JSON object.") from None
    outputs: JsonObject = encode(values, "The output", home)
    return outputs


def _unglued(scrap: JsonObject) -> object:
    if scrap["encoder"] != "pandas":
        return scrap["data"]
    import pandas

    return pandas.read_parquet(io.BytesIO(base64.b64decode(scrap["data"])))
