"""Defines sources, reports on them, and takes their webhooks."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from axiom_nb import secrets
from axiom_nb.model import remedies
from axiom_nb.model.contents import SourceContent
from axiom_nb.model.data.records import Record
from axiom_nb.model.errors import (
    Conflict,
    CursorMoved,
    InvalidInput,
    InvalidSignature,
    NotFound,
    SourceError,
    require_text,
)
from axiom_nb.model.times import SECOND_US, positive_duration_us
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.commands import CommitTrigger, Entry
from axiom_nb.protocol.queries import GetCursor
from axiom_nb.services import origins
from axiom_nb.services.connection import Connection
from axiom_nb.services.definitions import entries
from axiom_nb.services.definitions.catalog import Definitions
from axiom_nb.services.events import Emitted, Events
from axiom_nb.services.queries import Queries
from axiom_nb.services.triggers import stored_times
from axiom_nb.sources.types import TYPES

# When one of these settings changes, what the source has seen so far says nothing about what is new.
_RESET_THE_CURSOR = ("since", "path", "key", "existing")
_NO_TOKEN = (
    "The source {!r} has no token, and GitHub allows 60 requests an hour without one. Between polls it "
    "will wait about eight minutes for each repository. Give it a secret that holds a token to poll sooner."
)


class SourceStatus(Record):
    name: str
    type: str
    enabled: bool
    # Whether its latest poll failed. The last error stays when a later poll succeeds.
    failing: bool
    last_success_at: datetime | None
    last_error: str | None
    last_error_at: datetime | None
    next_poll_at: datetime | None


class Sources:
    def __init__(
        self, connection: Connection, definitions: Definitions, events: Events, queries: Queries
    ) -> None:
        self._definitions, self._events, self._queries = definitions, events, queries
        self._connection, self._home = connection, connection.home

    def entry(
        self, type: str, given: dict[str, Any], enabled: bool | None, file: Path | None = None
    ) -> Entry:
        """Checks the settings, and returns what `Definitions.define` takes."""
        settings = {"every": "PT1M", "timeout": "PT30M"} | given
        name = settings.pop("name", None)
        content = SourceContent.read(_content(type, settings, file.parent if file else Path.cwd()))
        source = entries.entry(
            "source", type if name is None else name, content.stored, file, enabled=enabled
        )
        for secret in set(filter(None, [content.secret, content.webhook_secret])) - {
            *secrets.names(self._home)
        }:
            origins.warn([f"The source {source['name']!r} fails {remedies.UNTIL_SECRET(secret)}"])
        if type == "github" and content.every_us and not content.secret:
            origins.warn([_NO_TOKEN.format(source["name"])])
        if self.starts_afresh(source):
            source["cursor"] = self._first_cursor(source["name"], content)
        return source

    def starts_afresh(self, source: Entry) -> bool:
        """Whether storing the entry should give the source a new cursor."""
        old = self._definitions.newest("source", source["name"])
        return old is None or _needs_new_cursor(
            old.content.as_a(SourceContent), SourceContent.read(source["content"])
        )

    def statuses(self) -> list[SourceStatus]:
        query = f"SELECT {', '.join(SourceStatus.__annotations__)} FROM sources ORDER BY name"
        return [SourceStatus(row) for row in self._queries.sql(query).records()]

    def receive_github_webhook(self, source: str, headers: Mapping[str, str], body: bytes) -> Emitted | None:
        """Returns None for a genuine delivery that stands for no event of this source.

        Raises `NotFound` unless the source takes webhooks, `InvalidSignature`, `Conflict` while the source
        is paused, and `InvalidInput` for a body that cannot be read.
        """
        from axiom_nb.sources.github.identity import known_repositories, webhook_cursor
        from axiom_nb.sources.github.webhooks import for_source, from_webhook, is_signed

        found = self._definitions.newest("source", source)
        header = {name.lower(): value for name, value in headers.items()}
        if not found or not (secret := (content := found.content.as_a(SourceContent)).webhook_secret):
            raise NotFound(f"There is no GitHub source {source!r} with a webhook_secret.")
        if not is_signed(body, header.get("x-hub-signature-256", ""), secrets.reveal(self._home, secret)):
            raise InvalidSignature(
                "X-Hub-Signature-256 is missing or wrong. Give the webhook the source's webhook secret."
            )
        if found.paused:
            raise Conflict(f"The source {source!r} is paused. Resume it, and deliver the webhook again.")
        event = from_webhook(require_text("The X-GitHub-Event header", header.get("x-github-event")), body)
        polled, hooked = (self._connection.send(GetCursor(name)) for name in (source, webhook_cursor(source)))
        known, watched = (
            known_repositories(polled.value, hooked.value),
            content.inputs["repositories"],
        )
        stored = partial(stored_times, self._connection, source)
        if event is None or not (meant := for_source(event, body, watched, known, stored)):
            return None
        event, entry = meant
        if entry and (seen := (hooked.value or {}) | entry) != hooked.value:
            with suppress(CursorMoved):  # Another delivery came first. The next one stores this repository.
                self._connection.send(CommitTrigger(hooked.name, hooked.moves, seen, []))
        options: Any = {**event, "source": source}
        return self._events.emit(options.pop("type"), options.pop("payload", None), options)

    def _first_cursor(self, name: str, content: SourceContent) -> Json:
        """A cursor past what exists already, for a type of source that cannot tell old from new by time."""
        first_cursor, inputs = TYPES[content.type].first_cursor, content.inputs
        if first_cursor is None or inputs.get("existing"):
            return None
        try:
            return first_cursor(inputs, content.secret and secrets.reveal(self._home, content.secret))
        except (SourceError, NotFound) as error:
            cause = secrets.mask_of(self._home).text(str(error))
            then = "All that it finds there will be new" if "path" in inputs else "It starts from when it can"
            origins.warn([f"The source {name!r} cannot see what is there now. {cause} {then}."])
            return None


def _content(type: str, settings: dict[str, Any], folder: Path) -> JsonObject:
    """The content names neither the package's folder nor the interpreter, so either may move."""
    from axiom_nb.sources.settings import checked

    every, timeout = settings.pop("every"), settings.pop("timeout")
    secret = secrets.require_name("secret", settings.pop("secret", None))
    webhook_secret = secrets.require_name("webhook_secret", settings.pop("webhook_secret", None))
    inputs = checked(require_text("A source's type", type), settings, folder)
    if TYPES[type].secret == "required" and not secret:
        raise InvalidInput(f"A {type} source {remedies.JIRA_SECRET} that holds its token.")
    if webhook_secret and type != "github":
        raise InvalidInput(f"A {type} source takes no webhooks, and so no webhook_secret.")
    if secret and (TYPES[type].secret == "none" or inputs.get("database")):
        raise InvalidInput(remedies.SECRET_UNUSED())
    if (every_us := None if every is None else positive_duration_us("every", every)) and every_us < SECOND_US:
        raise InvalidInput(f"every must be a second at least, not {every!r}.")
    if (timeout_us := positive_duration_us("timeout", timeout)) <= inputs.get("quiet", 0) * SECOND_US:
        raise InvalidInput("A poll waits for quiet, so its timeout must be longer than that.")
    return {
        "type": type,
        "inputs": inputs,
        "every_us": every_us,
        "timeout_us": timeout_us,
        "secret": secret,
        "webhook_secret": webhook_secret,
    }


def _needs_new_cursor(old: SourceContent, new: SourceContent) -> bool:
    before, after = old.inputs, new.inputs
    return old.type != new.type or any(
        after.get(key) and after[key] != before.get(key) for key in _RESET_THE_CURSOR
    )
