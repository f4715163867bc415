"""Checks the settings of a notice or of the heartbeat, and makes the entry that the catalog takes."""

from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from axiom_nb import secrets
from axiom_nb.model import remedies
from axiom_nb.model.contents import NoticeContent
from axiom_nb.model.definitions import Definition
from axiom_nb.model.errors import InvalidInput, require_choice, require_names, require_text, unknown
from axiom_nb.model.home import Home
from axiom_nb.model.operations.notices import DEFAULT_OCCASIONS, HEARTBEAT, OCCASIONS
from axiom_nb.model.times import Duration, positive_duration_us
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.commands import Entry
from axiom_nb.services import origins
from axiom_nb.services.definitions import entries
from axiom_nb.settings import base_url

USUAL_INTERVAL = "PT5M"

_SHORTEST_HEARTBEAT_US = 100_000
_KEYS = {
    "notice": ("name", "address", "on", "workflows", "summary_after", "enabled"),
    "heartbeat": ("heartbeat", "every", "enabled"),
}


def notice(
    home: Home,
    name: object,
    address: object,
    on: entries.Names = DEFAULT_OCCASIONS,
    workflows: object = None,
    summary_after: Duration = USUAL_INTERVAL,
    enabled: bool | None = None,
) -> Entry:
    occasions = require_names("on", DEFAULT_OCCASIONS if on is None else on)
    for occasion in occasions:
        require_choice("What a notice tells of", occasion, OCCASIONS)
    if not occasions:
        raise InvalidInput(f"A notice must tell of at least one of these: {', '.join(OCCASIONS)}.")
    content = {
        "address": _checked_address(home, address),
        "on": [occasion for occasion in OCCASIONS if occasion in occasions],
        "workflows": None if workflows is None else _checked_names(workflows),
        "summary_after_us": positive_duration_us("The time before a summary", summary_after),
    }
    if "task" in occasions and not base_url(home):
        origins.warn([f"Approvers get no link until base_url is set under [server] in {home.settings}."])
    return entries.entry("notice", name, content, enabled=enabled)


def heartbeat(
    home: Home, url: object, every: Duration = USUAL_INTERVAL, enabled: bool | None = None
) -> Entry:
    if (every_us := positive_duration_us("The heartbeat's interval", every)) < _SHORTEST_HEARTBEAT_US:
        raise InvalidInput(f"The heartbeat's interval must be at least a tenth of a second, not {every!r}.")
    url = _secret_text("The heartbeat's URL", url)
    if (full := _resolved(home, url, "The heartbeat cannot be sent")) is not None and not _is_web_url(full):
        raise InvalidInput("The heartbeat's URL must begin with http:// or https://, and name a host.")
    return entries.entry("heartbeat", HEARTBEAT, {"url": url, "every_us": every_us}, enabled=enabled)


def from_document(home: Home, given: JsonObject, file: Path) -> Entry:
    """`given` is a file's JSON object, with its keys in snake case."""
    kind = "heartbeat" if "heartbeat" in given else "notice"
    for key in given.keys() - _KEYS[kind]:
        raise InvalidInput(str(unknown("key", key, _KEYS[kind], f"A {kind} has {', '.join(_KEYS[kind])}.")))
    settings = {key: value for key, value in given.items() if value is not None}
    if kind == "heartbeat":
        entry = heartbeat(home, settings.pop("heartbeat", None), **settings)
    else:
        entry = notice(home, settings.pop("name", None), settings.pop("address", None), **settings)
    return entry | {"file": str(file)}


def watchable_names(defined: Iterable[Definition]) -> list[str]:
    """What a notice can be limited to."""
    watchable = (each for each in defined if each.kind in ("workflow", "schedule", "source"))
    return sorted({name for each in watchable for name in (each.name, each.alias) if name})


def unknown_names(notice: Entry, defined: Iterable[Definition]) -> list[str]:
    """A misspelt name would silence the notice. It is only a warning, since it may be defined later."""
    known = watchable_names(defined)
    advice = f"The notice {notice['name']!r} tells of it once it is defined."
    missing = (name for name in NoticeContent.read(notice["content"]).workflows or () if name not in known)
    return [str(unknown("workflow, schedule or source", name, known, advice)) for name in missing]


def _checked_names(workflows: object) -> list[str]:
    several = workflows if isinstance(workflows, Iterable) and not isinstance(workflows, str) else [workflows]
    if not (names := require_names("workflows", [entries.name_of(each) for each in several])):
        raise InvalidInput("The notice is limited to no workflow at all. Name one, or let it cover them all.")
    return sorted(set(names))


def _checked_address(home: Home, given: object) -> str:
    from axiom_nb.actions.reports.texts import recipients

    address = _secret_text("A notice's address", given)
    if _resolved(home, address, "The notice cannot be sent") is not None:
        recipients(home, address)
    return address


def _secret_text(what: str, given: object) -> str:
    """The error does not quote the value, which may hold a password."""
    try:
        return require_text(what, given).strip()
    except InvalidInput:
        raise InvalidInput(f"{what} must be one piece of text that is not blank.") from None


def _resolved(home: Home, text: str, consequence: str) -> str | None:
    """None, with a warning, if one of its secrets has yet to be stored."""
    for name in sorted(set(secrets.REFERENCE.findall(text)) - set(secrets.names(home))):
        origins.warn([f"{consequence} {remedies.UNTIL_SECRET(name)}"])
        return None
    return secrets.resolved(home, {"text": text})["text"].strip()


def _is_web_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(
            parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
        )
    except ValueError:
        return False
