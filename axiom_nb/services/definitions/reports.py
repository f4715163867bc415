"""Checks the `report` setting of a notebook action."""

from collections.abc import Mapping
from string import Formatter
from urllib.parse import urlsplit

from axiom_nb import secrets
from axiom_nb.model import remedies
from axiom_nb.model.contents import ActionContent, report_addresses
from axiom_nb.model.errors import InvalidInput, require_choice, require_names, require_text
from axiom_nb.model.home import Home
from axiom_nb.model.values import JsonObject
from axiom_nb.services import origins

# True, or any of `title`, `code` and `to`.
ReportSettings = bool | Mapping[str, object] | None


def report_settings(report: ReportSettings) -> JsonObject:
    """What the setting adds to an action's content."""
    if report is None or report is False:
        return {}
    if not isinstance(given := {} if report is True else report, Mapping):
        raise InvalidInput(f"report is True, or a dict such as {{'title': 'Sales'}}, not {report!r}.")
    for key in given:
        require_choice("A report's setting", key, ["title", "code", "to"])
    if not isinstance(code := given.get("code") or False, bool):
        raise InvalidInput(f"A report's code is true or false, not {code!r}.")
    title = None if given.get("title") is None else _title(given["title"])
    addresses = list(dict.fromkeys(each.strip() for each in require_names("to", given.get("to"))))
    return {"report": {"title": title, "code": code, "to": addresses}}


def check_addresses(action: ActionContent, home: Home) -> None:
    """Refuses an action whose report could not be sent. Each attempt checks again, since secrets change."""
    for number, address in enumerate(report_addresses(action), 1):
        from axiom_nb.actions.reports.addresses import services

        if unset := set(secrets.REFERENCE.findall(address)) - set(secrets.names(home)):
            origins.warn([f"The report cannot be sent {remedies.UNTIL_SECRET(unset.pop())}"])
            continue
        try:
            services(home, address)
            has_password = urlsplit(address).password and not secrets.REFERENCE.search(address)
        except ValueError as error:
            shown = repr(address) if "://" not in address else f"{number} ({address.partition(':')[0]}://…)"
            raise InvalidInput(f"The report's address {shown} {error}.") from None
        if has_password:
            origins.warn(
                [f"The report's address {number} is stored with its password. Use ${{secret:NAME}}."]
            )


def _title(given: object) -> str:
    title = require_text("A report's title", given)
    try:
        names = [name for _, name, _, _ in Formatter().parse(title) if name is not None]
    except ValueError as error:
        raise InvalidInput(f"The report's title {title!r} is wrong: {error}. Write a brace twice.") from None
    for name in names:
        if not name.isidentifier():
            raise InvalidInput(f"The report's title has {{{name}}}, which is not the name of a parameter.")
    return title
