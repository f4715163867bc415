"""The part of the facade that deals with a work service: where tasks go, and the results that come back."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from axiom_nb.client.base import Base
from axiom_nb.client.tasks import run_mapping
from axiom_nb.model.errors import InvalidInput, NotFound, require_text
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.casehub import Result, read_result

# A batch is sent again from each result that has a mapping, so it is kept short.
_BATCH = 100


class WorkServices(Base):
    def work_service(self, url: str, *, tenant: str = "default", secret: str | None = None) -> None:
        """Sets where tasks and gates with the delivery `cloudevents` are posted.

        `secret` names one of `ax.secrets`, which is sent as a bearer token.
        """
        url, tenant = _address(url), self._encode(require_text("tenant", tenant), "The tenant")
        if secret is not None and secret not in self.secrets:
            # What was given may be the token itself, so it is not repeated.
            known = ", ".join(self.secrets.names()) or "none yet"
            raise NotFound(
                f"secret= is the name of one of the home's secrets ({known}), and this is none of them. "
                "Store the token with ax.secrets.set(name, token), and give that name."
            )
        self._call("set_work_service", url=url, tenant=tenant, secret=secret)

    def _receive_work_events(self, cloudevents: Iterable[object]) -> dict[str, int]:
        """Applies structured CloudEvents that an authenticated work service sent. The ledger says how.

        If one is no work-item event at all, or is past a limit, none is applied.
        """
        results = [self._storable(read_result(event)) for event in cloudevents]
        done = accepted = 0
        while done < len(results):
            reply = self._call("work_results", results=results[done : done + _BATCH])
            done, accepted = done + reply["done"], accepted + reply["accepted"]
            if reply["mapping"]:
                results[done]["mapped"] = run_mapping(reply["mapping"], self._home.limits)
        return {"accepted": accepted, "duplicates": len(results) - accepted}

    def _storable(self, result: Result) -> JsonObject:
        # Apart, since the data holds the resolution too, and a limit should count it once.
        resolution = self._encode(result.pop("resolution", None), "A work service's resolution")
        return {**self._encode(result, "A work service's event"), "resolution": resolution}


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
