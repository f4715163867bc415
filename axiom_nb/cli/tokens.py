"""Commands about the tokens of the HTTP API."""

from typing import Annotated

import typer

from axiom_nb.cli.app import HomeOption, JsonOption, app, existing, opened
from axiom_nb.cli.people import Groups
from axiom_nb.cli.printing import note, print_json, print_rows, say
from axiom_nb.client import services_of
from axiom_nb.client.tokens import NewToken, page_address
from axiom_nb.model.people.tokens import TokenRole

token = typer.Typer(help="Make, list and revoke the tokens of the HTTP API.", no_args_is_help=True)
app.add_typer(token, name="token")


@token.command()
def make(
    role: TokenRole,
    name: Annotated[str | None, typer.Argument(help="Whose it is. A person's token needs this.")] = None,
    groups: Groups = None,
    expires_in: Annotated[str | None, typer.Option(help="A duration such as P7D. Default: never.")] = None,
    link: Annotated[
        str | None, typer.Option(metavar="URL", help="Print a link to the inbox page of the server at URL.")
    ] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a token, and print its secret. It cannot be shown again."""
    if link is not None:
        page_address(link, role)
    with opened(home) as ax:
        record, secret = services_of(ax).tokens.make(role, name, groups, expires_in)
    made = NewToken(record, secret)
    if as_json:
        print_json(record | {"secret": made.secret, "link": link and made.link(link)})
    else:
        note(f"Made the token {made.id} for {record.name}. It cannot be shown again.")
        say(made.link(link) if link else made.secret)


@token.command("list")
def list_tokens(home: HomeOption = None, as_json: JsonOption = False) -> None:
    """List the tokens that have neither expired nor been revoked."""
    with existing(home) as ax:
        print_rows(ax.tokens.list(), as_json, "There are no tokens.")


@token.command()
def revoke(
    which: Annotated[str, typer.Argument(help="A token's id, or a name for all the tokens that carry it.")],
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Revoke a token. A running server refuses it from now on."""
    with existing(home) as ax:
        revoked = ax.tokens.revoke(which)
    if as_json:
        print_json(revoked)
    for each in () if as_json else revoked:
        say(f"Revoked the token {each.id} of {each.name}.")
