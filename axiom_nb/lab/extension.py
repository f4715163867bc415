"""What Jupyter Server loads."""

import asyncio
from pathlib import Path

from jupyter_events import EventLogger
from jupyter_server.extension.application import ExtensionApp
from jupyter_server.serverapp import ServerApp

from axiom_nb.lab.activity import Activity
from axiom_nb.lab.choices import Choices
from axiom_nb.lab.handlers import CommandHandler, PanelSocket
from axiom_nb.lab.service import Service


class Extension(ExtensionApp):
    name = "axiom_nb"
    # At static/axiom_nb/. Like Jupyter's own scripts, it is public.
    static_paths = [str(Path(__file__).parents[1] / "widgets" / "static")]  # noqa: RUF012

    def initialize_handlers(self) -> None:
        assert self.serverapp is not None and self.serverapp.event_logger is not None
        root = getattr(self.serverapp.contents_manager, "root_dir", self.serverapp.root_dir)
        self._renaming = asyncio.Lock()
        choices = Choices(Path(self.serverapp.data_dir))
        self._service = Service(Path(root), choices, Activity(self.serverapp), self.log)
        # Jupyter announces what is done to files, whichever of its front ends does it.
        self.serverapp.event_logger.add_listener(
            schema_id=self.serverapp.contents_manager.event_schema_id, listener=self._file_changed
        )
        self.handlers = [
            (r"/axiom-nb/panels/([\w-]+)", PanelSocket, {"service": self._service}),
            (r"/axiom-nb/commands/(\w+)", CommandHandler, {"service": self._service}),
        ]

    async def _file_changed(self, logger: EventLogger, schema_id: str, data: dict[str, str]) -> None:
        if data["action"] == "save":
            await asyncio.to_thread(self._service.file_saved, data["path"])
        elif data["action"] == "rename":
            # One at a time, so that a file that is renamed twice is followed in that order.
            async with self._renaming:
                await asyncio.to_thread(self._service.file_renamed, data["source_path"], data["path"])

    async def _start_jupyter_server_extension(self, serverapp: ServerApp) -> None:
        self._service.start()

    async def stop_extension(self) -> None:
        await asyncio.to_thread(self._service.stop)
