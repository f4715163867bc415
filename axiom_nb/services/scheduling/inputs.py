"""A schedule's inputs as the fields of a form. The form shows their JSON form, and loads no stored object."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress

from axiom_nb.actions.notebook.parameters.assignments import is_tagged, statements_of
from axiom_nb.actions.notebook.parameters.statements import will_run
from axiom_nb.model.contents import Content, FunctionContent, GraphContent
from axiom_nb.model.data.fields import Field
from axiom_nb.model.data.markers import MARKER, is_wrapper, json_form
from axiom_nb.model.data.names import matched_names
from axiom_nb.model.definitions import TimeInput
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.platform.interpreter import literal_eval
from axiom_nb.services import origins
from axiom_nb.services.definitions.notebook_workflows import parameters_of
from axiom_nb.services.read_models.schedules import InputText, Parameter
from axiom_nb.values import encode, scalars

_SHOWN_CHARS, _DEFAULT_CHARS = 20_000, 80
_SHORTENED = " … (shortened)"
_KINDS = {
    **dict.fromkeys(["string", "str"], "text"),
    **dict.fromkeys(["number", "integer", "int", "float"], "number"),
    **dict.fromkeys(["boolean", "bool"], "boolean"),
}


def notebook_parameters(notebook: JsonObject) -> list[Parameter]:
    """The variables that the cells tagged `parameters` set, or else the plain values of the first cell."""
    tagged, found = [cell for cell in notebook["cells"] if is_tagged(cell)], {}
    plain = {field["name"] for field in parameters_of(notebook)}
    for statement in statements_of(tagged or list(filter(will_run, notebook["cells"]))[:1]):
        match statement.node:
            case ast.AnnAssign(target=ast.Name(id=name), annotation=annotation, value=value):
                found[name] = _parameter(name, ast.unparse(annotation), value)
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                found[name] = _parameter(name, None, value)
    return [parameter for name, parameter in found.items() if tagged or name in plain]


def workflow_parameters(workflow: Content) -> list[Parameter]:
    """A graph's or a function's declared inputs."""
    fields: list[Field] = workflow.inputs if isinstance(workflow, FunctionContent) else []
    if isinstance(workflow, GraphContent):
        starts = [node.get("config") or {} for node in workflow.nodes if node["type"] == "start"]
        fields = starts[0].get("inputs") or []
    return list({field["name"]: _of_field(field) for field in fields if field.get("name")}.values())


def as_texts(stored: JsonObject, parameters: list[Parameter]) -> list[InputText]:
    kinds = {each.name: each.kind for each in parameters}
    return [
        InputText(name, _text(json_form(value), kinds.get(name, "any"))) for name, value in stored.items()
    ]


class EditedInputs:
    """What was typed, beside what was stored. `faults` has a sentence for each input that will not do."""

    def __init__(self, typed: list[InputText], stored: JsonObject, parameters: list[Parameter]) -> None:
        self._stored = stored
        self.faults: dict[str, str] = {}
        # An input that was left alone is None here, and `with_stored_types` puts its value back.
        self.values: JsonObject = {}
        self.times: dict[str, TimeInput] = {}
        self._untouched: set[str] = set()
        shown = {each.name: each.text for each in as_texts(stored, parameters)}
        kinds = {each.name: each.kind for each in parameters}
        for each in (each for each in typed if each.name or each.text or each.time):
            name, text = each.name.strip(), each.text
            if not name:
                self.faults[name] = "Give this value a name."
            elif name in self.values or name in self.times:
                self.faults[name] = f"{name!r} is given twice."
            elif each.time:
                self.times[name] = each.time
            elif shown.get(name) == text:
                self._untouched.add(name)
                self.values[name] = None
            else:
                try:
                    self.values[name] = _value(text, kinds.get(name, "any"))
                except ValueError as fault:
                    self.faults[name] = str(fault)
        self.names = [*self.values, *self.times]
        given = {*self.names, *self.faults, *matched_names(dict.fromkeys(self.names), list(kinds)).values()}
        self.faults |= {
            p.name: "This needs a value." for p in parameters if p.required and p.name not in given
        }

    def with_stored_types(self, home: Home) -> Iterator[tuple[str, Json]]:
        """The inputs that keep a stored value or its type. It warns of each that loses its type."""
        for name, value in self.values.items():
            old = self._stored.get(name)
            if name in self._untouched:
                yield name, old
            elif same_type := _of_same_type(old, value, home):
                yield name, same_type
            elif f'"{MARKER}"' in json.dumps(old):
                origins.warn(
                    [f"The input {name!r} had a type that JSON lacks, and is now the value as typed."]
                )


def _parameter(name: str, annotation: str | None, value: ast.expr | None) -> Parameter:
    default: object = None
    with suppress(ValueError, TypeError):
        default = literal_eval(value) if value else None
    shown = default if isinstance(default, str) else value and ast.unparse(value)
    kind = _KINDS.get(annotation or type(default).__name__, "any")
    return Parameter.from_row(
        {"name": name, "kind": kind, "required": value is None, "default": shown and shown[:_DEFAULT_CHARS]}
    )


def _of_field(field: Field) -> Parameter:
    kind, default = _KINDS.get(field.get("type") or "", "any"), field.get("defaultValue")
    return Parameter.from_row(
        {
            "name": field["name"],
            "kind": kind,
            "required": bool(field.get("required")) and default is None,
            "default": None if default is None else _text(json_form(default), kind)[:_DEFAULT_CHARS],
            "description": field.get("description"),
        }
    )


def _text(value: Json, kind: str) -> str:
    """Text is shown without quotes, unless it would then be read back as something else."""
    text = json.dumps(value, ensure_ascii=False)
    with suppress(ValueError):
        text = value if isinstance(value, str) and _value(value, kind) == value else text
    return text if len(text) <= _SHOWN_CHARS else text[:_SHOWN_CHARS] + _SHORTENED


def _value(text: str, kind: str) -> Json:
    if text.endswith(_SHORTENED):
        raise ValueError("This value is too long to be edited here. Replace it whole, or leave it as it was.")
    if kind == "text":
        return text
    value: Json = text
    # Notebook authors write Python as readily as JSON.
    for read in (json.loads, literal_eval):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            value = json.loads(json.dumps(read(text.strip()), allow_nan=False))
            break
    else:
        if text.lstrip()[:1] in ("[", "{"):
            raise ValueError("This is not a complete list or mapping. Put it in quotes if it is text.")
    if kind == "number" and type(value) not in (int, float):
        raise ValueError("This must be a number, such as 12 or 0.5.")
    if kind == "boolean" and not isinstance(value, bool):
        raise ValueError("This must be true or false.")
    # Python reads `1,000` as two numbers.
    return text if isinstance(value, list) and text.lstrip()[0] not in "[(" else value


def _of_same_type(old: Json, value: Json, home: Home) -> Json:
    """A date that is changed to another stays a date, and so does any value that is shown as its own text."""
    if is_wrapper(old) and isinstance(value, str) and old.get("text") == old["json"]:
        with suppress(LookupError, TypeError, ValueError, ArithmeticError):
            return encode(scalars.read(old["type"], value), "The input", home, exact=True)
    return None
