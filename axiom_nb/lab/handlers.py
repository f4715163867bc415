"""The two routes. Each needs Jupyter's own authentication, and the right to execute."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from jupyter_client.jsonutil import json_default
from jupyter_server.auth.decorator import authorized, ws_authenticated
from jupyter_server.base.handlers import APIHandler, JupyterHandler
from jupyter_server.base.websocket import WebSocketMixin
from msgspec import to_builtins
from tornado import web
from tornado.websocket import WebSocketClosedError, WebSocketHandler

from axiom_nb.lab.service import Service
from axiom_nb.model.errors import AxiomError
from axiom_nb.model.remedies import worded
from axiom_nb.model.values import JsonObject
from axiom_nb.services.origins import collected_warnings

if TYPE_CHECKING:
    from axiom_nb.lab.panels import Panel

_Method = Callable[..., Coroutine[Any, Any, None]]
# Whoever can define a schedule or start a run can run code, as with a kernel.
_may_execute: Callable[[_Method], _Method] = authorized(action="execute", resource="axiom_nb")
_MESSAGE_BYTES = 64 * 2**20


class CommandHandler(APIHandler):
    def initialize(self, service: Service) -> None:
        self._service = service

    @web.authenticated
    @_may_execute
    async def post(self, command: str) -> None:
        path, arguments = self.get_query_argument("path", "", strip=False), self.get_json_body() or {}
        try:
            with collected_warnings() as warnings:
                result = await asyncio.to_thread(self._service.perform, command, path, arguments)
            reply = {
                "refusal": None,
                "result": to_builtins(result),
                "warnings": [worded(each, "screen") for each in warnings],
            }
        except AxiomError as error:
            reply = {"refusal": {"message": worded(str(error), "screen")}, "result": None}
        await self.finish(json.dumps(reply))


class PanelSocket(WebSocketMixin, WebSocketHandler, JupyterHandler):
    _panel: "Panel | None" = None

    def initialize(self, service: Service) -> None:
        self._service, self._loop = service, asyncio.get_running_loop()

    @property
    def max_message_size(self) -> int:
        return _MESSAGE_BYTES

    @ws_authenticated
    @_may_execute
    async def get(self, *args: Any, **kwargs: Any) -> None:
        await super().get(*args, **kwargs)

    async def open(self, view: str) -> None:
        super().open()
        path = self.get_query_argument("path", "", strip=False)
        place = None
        with suppress(ValueError):
            place = json.loads(self.get_query_argument("place", "null"))
        try:
            self._panel = await asyncio.to_thread(self._service.panel, view, path, place, self._send)
        except AxiomError as error:
            self._write({"home": {"folder": "", "exists": False, "kept": False, "problem": str(error)}})
        if self.ws_connection is None:  # It was closed meanwhile.
            self.on_close()

    async def on_message(self, message: str | bytes) -> None:
        if self._panel:
            await asyncio.to_thread(self._panel.receive, json.loads(message))

    def on_close(self) -> None:
        if self._panel:
            self._loop.run_in_executor(None, self._service.close, self._panel)

    def _send(self, message: JsonObject) -> None:
        """It may be called from any thread."""
        with suppress(RuntimeError):  # The server's loop has closed.
            self._loop.call_soon_threadsafe(self._write, message)

    def _write(self, message: JsonObject) -> None:
        with suppress(WebSocketClosedError):
            sent = self.write_message(json.dumps(message, default=json_default))
            sent.add_done_callback(lambda done: done.cancelled() or done.exception())
