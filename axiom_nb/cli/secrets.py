"""Commands about secrets. A value is never an argument, since other users can see arguments."""

import sys
from typing import Annotated

import typer

from axiom_nb.cli.app import HomeOption, JsonOption, app, existing, opened
from axiom_nb.cli.printing import print_rows, say
from axiom_nb.model.errors import InvalidInput

secret = typer.Typer(help="Store, list and delete secrets.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(secret, name="secret")

Name = Annotated[str, typer.Argument(help="The secret's name.")]


@secret.command("set", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def set_secret(context: typer.Context, name: Name, home: HomeOption = None) -> None:
    """Store a secret. Its value is asked for, or read from standard input."""
    if context.args or "=" in name:
        raise InvalidInput("Give only the name. The value is asked for, or read from standard input.")
    if sys.stdin.isatty():
        value = typer.prompt(f"Value of {name}", hide_input=True, err=True)
    else:
        value = sys.stdin.buffer.read().decode(errors="surrogateescape").removesuffix("\n").removesuffix("\r")
    with opened(home) as ax:
        ax.secrets.set(name, value)
    say(f"Stored {name}.")


@secret.command("list")
def list_secrets(home: HomeOption = None, as_json: JsonOption = False) -> None:
    """List the names of the secrets."""
    with existing(home) as ax:
        print_rows([{"name": name} for name in ax.secrets.names()], as_json, "There are no secrets.")


@secret.command("delete")
def delete_secret(name: Name, home: HomeOption = None) -> None:
    """Delete a secret."""
    with existing(home) as ax:
        ax.secrets.delete(name)
