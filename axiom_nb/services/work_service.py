"""Says where an outside work service takes tasks, and applies the results that it sends back."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from axiom_nb import secrets
from axiom_nb.model.errors import InvalidInput, NotFound, require_text
from axiom_nb.protocol.casehub import Result, read_result
from axiom_nb.protocol.commands import ApplyWorkResults, SetWorkService
from axiom_nb.services.connection import Connection
from axiom_nb.services.events import Counts
from axiom_nb.services.stored_values import StoredValues
from axiom_nb.services.tasks import run_mapping

# The rest of a batch is sent again after each result that needs a mapping, so batches are short.
_BATCH = 100


class WorkService:
    def __init__(self, connection: Connection, values: StoredValues) -> None:
        self._connection, self._encode, self._home = connection, values.encode, connection.home

    def configure(self, url: str, tenant: str, secret: str | None) -> None:
        url, tenant = _address(url), self._encode(require_text("tenant", tenant), "The tenant")
        if secret is not None and secret not in secrets.names(self._home):
            # What was given may be the token itself, so it is not repeated.
            known = ", ".join(secrets.names(self._home)) or "none yet"
            raise NotFound(
                f"secret= is the name of one of the home's secrets ({known}), and this is none of them. "
                "Store the token with ax.secrets.set(name, token), and give that name."
            )
        self._connection.send(SetWorkService(url, tenant, secret))

    def receive(self, cloudevents: Iterable[object]) -> Counts:
        """Applies structured CloudEvents that an authenticated work service sent.

        If one is not a work-item event, or is past a limit, none is applied.
        """
        results = [self._storable(read_result(event)) for event in cloudevents]
        done = accepted = 0
        while done < len(results):
            reply = self._connection.send(ApplyWorkResults(results[done : done + _BATCH]))
            done, accepted = done + reply.done, accepted + reply.accepted
            if reply.mapping:
                results[done]["mapped"] = run_mapping(reply.mapping, self._home.limits)
        return Counts(accepted=accepted, duplicates=len(results) - accepted)

    def _storable(self, result: Result) -> Result:
        # The data holds the resolution too. It is encoded separately so that a limit counts it only once.
        resolution = self._encode(result.pop("resolution", None), "A work service's resolution")
        stored: Result = self._encode(result, "A work service's event") | {"resolution": resolution}
        return stored


def _address(url: str) -> str:
    try:
        parts = urlsplit(require_text("A work service's url", url).strip())
        fits = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        fits = False
    if not fits or not url.strip().isprintable():
        raise InvalidInput("A work service's url is an http or https address, as in https://host/events.")
    if parts.username or parts.password:
        raise InvalidInput("A password in the url would be stored in the clear. Give a token as secret=.")
    return parts.geturl()
