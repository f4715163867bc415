"""The part of the facade that defines sources, and takes their webhooks."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Unpack

from axiom_nb import secrets
from axiom_nb.client import action_types, entries, origins
from axiom_nb.client.action_types import Declaration
from axiom_nb.client.defining import Defined, Defining
from axiom_nb.client.display import Table
from axiom_nb.client.entries import Names, entry
from axiom_nb.client.events import Emitted, Emitting
from axiom_nb.client.results import Result
from axiom_nb.model.data.records import Record
from axiom_nb.model.errors import (
    Conflict,
    InvalidInput,
    InvalidSignature,
    NotFound,
    SourceError,
    require_options,
    require_text,
)
from axiom_nb.model.times import SECOND_US, Duration, positive_duration_us
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol import parameters

# When one of these settings changes, what the source has seen so far says nothing about what is new.
_STARTS_AFRESH = ("since", "path", "key", "existing")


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


class Sources(Defining, Emitting):
    def source(
        self,
        type: Literal["github", "jira", "folder", "query"],
        *,
        name: str | None = None,
        every: Duration | None = "PT1M",
        secret: str | None = None,
        webhook_secret: str | None = None,
        timeout: Duration = "PT30M",
        enabled: bool | None = None,
        replace: bool = False,
        **settings: Any,
    ) -> Defined:
        """Polls GitHub, Jira, a folder or a query, and emits what is new from now on.

        `secret` and `webhook_secret` are the names of secrets. The other settings depend on the type.
        """
        given = {"name": name, "every": every, "secret": secret, "webhook_secret": webhook_secret}
        found = self._source_entry(type, given | settings | {"timeout": timeout}, enabled, None)
        return self._define([found], replace)[0]

    def issue_action(
        self,
        name: str,
        source: str,
        *,
        comment: str | None = None,
        add_labels: Names = None,
        remove_labels: Names = None,
        ref: str | None = None,
        secret: str | None = None,
        replace: bool = False,
        **options: Unpack[Declaration],
    ) -> Defined:
        """An action that comments on and labels an issue of a GitHub or Jira source. It is safe to repeat.

        The issue is the run's subject, unless `ref` says otherwise. All four take `{{inputs.NAME}}`.
        """
        require_options("ax.issue_action", options, Declaration)
        own = action_types.issue(source, comment, add_labels, remove_labels, ref, secret)
        return self._define([entry("action", name, action_types.declared("issue", options, own))], replace)[0]

    def sources(self) -> Table[SourceStatus]:
        """Every source, with its last success and its last error."""
        query = f"SELECT {', '.join(SourceStatus.__annotations__)} FROM sources ORDER BY name"
        rows = Result(self._ask("sql", query=query, params=parameters.packed(None))).records()
        return Table(map(SourceStatus, rows))

    def _receive_github_webhook(self, source: str, headers: Mapping[str, str], body: bytes) -> Emitted | None:
        """None means that it was genuine, and stands for no event of this source.

        Raises NotFound unless the source takes webhooks, InvalidSignature, Conflict while the source is
        paused, and InvalidInput for a body that cannot be read.
        """
        from axiom_nb.sources.github.webhooks import from_webhook, is_signed

        found, header = self._source(source), {name.lower(): value for name, value in headers.items()}
        if not found or not (secret := found["content"].get("webhook_secret")):
            raise NotFound(f"There is no GitHub source {source!r} with a webhook_secret.")
        if not is_signed(body, header.get("x-hub-signature-256", ""), secrets.reveal(self._home, secret)):
            raise InvalidSignature(
                "X-Hub-Signature-256 is missing or wrong. Give the webhook the source's webhook secret."
            )
        if found["paused"]:
            raise Conflict(f"The source {source!r} is paused. Resume it, and deliver the webhook again.")
        event = from_webhook(require_text("The X-GitHub-Event header", header.get("x-github-event")), body)
        watched = [name.lower() for name in found["content"]["inputs"]["repositories"]]
        if event is None or event["repository"].lower() not in watched:
            return None
        return self.emit(**(event | {"source": source}))

    def _source(self, name: str) -> JsonObject | None:
        """Its `content`, and whether it is `paused`."""
        found: JsonObject | None = self._ask("defined", kind="source", name=name)
        return found

    def _source_entry(
        self, type: str, given: dict[str, Any], enabled: bool | None, file: Path | None
    ) -> JsonObject:
        settings = {"every": "PT1M", "timeout": "PT30M"} | given
        name = settings.pop("name", None)
        content = _content(type, settings, file.parent if file else Path.cwd())
        source = entry("source", type if name is None else name, content, file, enabled=enabled)
        for secret in {content["secret"], content["webhook_secret"]} - {None, *secrets.names(self._home)}:
            origins.warn([f"The source {source['name']!r} fails until ax.secrets.set({secret!r}, ...)."])
        if _starts_afresh(self._source(source["name"]), content):
            source["cursor"] = self._cursor_now(source["name"], content)
        return source

    def _cursor_now(self, name: str, content: JsonObject) -> Json:
        """A service says when things happened. In a folder or a table, what is old has to be listed now."""
        from axiom_nb.sources import folder, query

        inputs = content["inputs"]
        try:
            if content["type"] == "folder" and not inputs["existing"]:
                return folder.cursor_now(inputs["path"], inputs["pattern"], inputs["recursive"])
            if content["type"] == "query" and not inputs["existing"]:
                url = content["secret"] and secrets.reveal(self._home, content["secret"])
                return query.cursor_now(
                    inputs["query"], inputs["key"], url or inputs["database"], inputs["folder"]
                )
        except (SourceError, NotFound) as error:
            cause = secrets.mask_of(self._home).text(str(error))
            then = "All that it finds there will be new" if "path" in inputs else "It starts from when it can"
            origins.warn([f"The source {name!r} cannot see what is there now. {cause} {then}."])
        return None


def _content(type: str, settings: dict[str, Any], folder: Path) -> JsonObject:
    """Nothing in it says where the package or the interpreter is, so either may move."""
    from axiom_nb.sources.settings import checked

    every, timeout = settings.pop("every"), settings.pop("timeout")
    secret = entries.secret_name("secret", settings.pop("secret", None))
    webhook_secret = entries.secret_name("webhook_secret", settings.pop("webhook_secret", None))
    inputs = checked(type, settings, folder)
    if type == "jira" and not secret:
        raise InvalidInput("A jira source needs secret=, the name of the secret that holds its token.")
    if webhook_secret and type != "github":
        raise InvalidInput(f"A {type} source takes no webhooks, and so no webhook_secret.")
    if secret and (type == "folder" or inputs.get("database")):
        raise InvalidInput("secret= has no use here. It holds a token, or a URL in place of database=.")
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


def _starts_afresh(old: JsonObject | None, new: JsonObject) -> bool:
    if old is None or old["content"]["type"] != new["type"]:
        return True
    before, after = old["content"]["inputs"], new["inputs"]
    return any(after.get(key) and after[key] != before[key] for key in _STARTS_AFRESH)
