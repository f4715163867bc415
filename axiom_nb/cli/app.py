"""The app, and the options and argument forms that its commands share."""

from pathlib import Path
from typing import Annotated

import orjson
import typer

import axiom_nb
from axiom_nb.cli.printing import note
from axiom_nb.client import Axiom
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.services import homes

app = typer.Typer(
    help="Durable, event-driven automation for people who work in Jupyter.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

HomeOption = Annotated[
    Path | None, typer.Option("--home", help="The home. Default: $AXIOM_HOME, else the nearest .axiom/.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def opened(home: Path | None) -> Axiom:
    """Opens the home for a command that writes. Only `demo` and `serve` execute steps."""
    return axiom_nb.open(home, execute=False)


def existing(home: Path | None) -> Axiom:
    """Opens the home for a command that needs its contents, and so should not create a new one."""
    if (folder := homes.find_folder(home)).exists():
        return opened(home)
    note(f"There is no home at {folder} yet.")
    return axiom_nb.open(homes.IN_MEMORY, execute=False)


def parsed_json(text: str, what: str) -> Json:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InvalidInput(f"{what} is not JSON: {error.msg}, at column {error.colno}.") from None


def named_values(words: list[str], what: str, *, as_text: bool = False) -> JsonObject:
    """Merges JSON objects and `name=value` words. Unless `as_text`, a value that is valid JSON is parsed."""
    values: JsonObject = {}
    for word in words:
        name, equals, value = word.partition("=")
        if word.lstrip().startswith("{"):
            values |= parsed_json(word, what)
        elif not equals or not name:
            raise InvalidInput(f"{what} is a JSON object or name=value words, and {word!r} is neither.")
        else:
            values[name] = value if as_text else _json_or_text(value)
    return values


def _json_or_text(text: str) -> Json:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text
