"""How a notebook hands over its outputs."""

import base64
import io
import os
from pathlib import Path

import orjson

from axiom_nb.actions.current import running_step
from axiom_nb.model.errors import Conflict, InvalidInput
from axiom_nb.model.home import Home
from axiom_nb.model.limits import Limits
from axiom_nb.model.values import JsonObject, checked_size
from axiom_nb.protocol.work import HOME_VARIABLE, JOB_VARIABLE
from axiom_nb.values import MARKER, encode, encode_output

# Names a file to which a kernel in any language can append its outputs, one JSON object on each line.
OUTPUT_VARIABLE = "AXIOM_OUTPUT"
LIMITS_VARIABLE, VALUES_VARIABLE = "AXIOM_LIMITS", "AXIOM_VALUES"
_SCRAP = "application/scrapbook.scrap."


def output(**values: object) -> None:
    """Sets outputs of the notebook action that is running, and displays them. By hand, it only displays."""
    if running_step.get():
        raise Conflict("axiom_nb.output() is for notebooks. A Python action returns its outputs.")
    if path := os.environ.get(OUTPUT_VARIABLE):
        home = Home(Path(os.environ[HOME_VARIABLE]), Limits(**orjson.loads(os.environ[LIMITS_VARIABLE])))
        first_rules = orjson.loads(os.environ[JOB_VARIABLE]).get("first_rules", False)
        exact = os.environ.get(VALUES_VARIABLE) == "exact"
        stored, change = encode_output(values, "The output", home, exact=exact, first_rules=first_rules)
        with open(path, "ab") as file:
            file.write(orjson.dumps({MARKER: "outputs", "stored": stored, "change": change}) + b"\n")
    from IPython.display import display

    display(values)  # type: ignore[no-untyped-call]


def collected_outputs(
    notebook: JsonObject, file: Path, home: Home, exact: bool
) -> tuple[JsonObject, str | None]:
    """What a notebook glued with scrapbook and then what it gave to `output`, and the first conversion."""
    glued = {
        scrap["name"]: _unglued(scrap)
        for cell in notebook["cells"]
        for shown in cell.get("outputs", ())
        for kind, scrap in shown.get("data", {}).items()
        if kind.startswith(_SCRAP)
    }
    outputs, change = encode_output(glued, "The output", home, exact=exact)
    with file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                values = {**orjson.loads(line.strip() or b"{}")}
            except (orjson.JSONDecodeError, TypeError):
                raise InvalidInput(f"Line {number} of ${OUTPUT_VARIABLE} is not a JSON object.") from None
            if values.get(MARKER) == "outputs":
                outputs, change = outputs | values["stored"], change or values["change"]
            else:
                outputs |= encode(values, "The output", home)
    checked_size(outputs, "The output", home.limits)
    return outputs, change


def _unglued(scrap: JsonObject) -> object:
    if scrap["encoder"] != "pandas":
        return scrap["data"]
    import pandas

    return pandas.read_parquet(io.BytesIO(base64.b64decode(scrap["data"])))
