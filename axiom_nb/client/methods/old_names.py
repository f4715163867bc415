"""The private names that other packages used before the services. This goes with its last user."""

from operator import attrgetter
from typing import Any

from axiom_nb.client.methods import Methods
from axiom_nb.protocol.old_names import call_by_name
from axiom_nb.services import origins
from axiom_nb.services.definitions.schedules import ScheduleSettings


def _now(path: str) -> Any:
    return property(attrgetter(f"_services.{path}"))


class OldNames(Methods):
    _home, _library, _session = _now("home"), _now("library"), _now("connection.session")
    _clock, _read, _watch = _now("connection.clock"), _now("connection.read"), _now("connection.watch")
    _on_close, _changes = _now("connection.on_close"), _now("connection.changes")
    _closers, _local_worker = _now("connection._close_listeners"), _now("execution._local")
    _execute, _stop_executing = _now("execution.start"), _now("execution.stop")
    _encode, _decode = _now("values.encode"), _now("values.decode")
    _store, _refresh_notebooks = _now("definitions.store"), _now("definitions.refresh_notebooks")
    _receive_github_webhook = _now("sources.receive_github_webhook")

    @property
    def _values(self) -> Any:
        return self._services.values.mode

    @_values.setter
    def _values(self, mode: Any) -> None:
        self._services.values.mode = mode

    def _ask(self, name: str, /, **args: Any) -> Any:
        self._services.connection.before_request()
        return call_by_name(self._session, name, args)

    def _call(self, name: str, /, **args: Any) -> Any:
        self._services.connection.before_request()
        return call_by_name(self._session, name, args)

    def _define(self, found: Any, replace: bool) -> Any:
        return self._store(found, origins.origin(), replace)

    def _stale_notebook(self, row: Any) -> Any:
        return self._services.definitions.is_stale(row["kind"], row["name"], row["revision"]) or None

    def _schedule_entry(self, given: Any) -> Any:
        settings = {key: value for key, value in given.items() if key != "replace"}
        return self._services.schedules.entry(ScheduleSettings(**settings))
