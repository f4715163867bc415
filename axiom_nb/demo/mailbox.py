"""A mail server for the demo, so that it can send real mail with no account and no network."""

import email.policy
import os
import secrets
import socketserver
import threading
import time
from email.message import EmailMessage
from html import escape
from pathlib import Path
from typing import Self

_NEWEST_SHOWN = 5


class Mailbox:
    """Saves each message that is sent to `address` in a folder. In a notebook it shows the newest."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._server = _Server(Path(folder).absolute())
        threading.Thread(target=self._server.serve_forever, name="axiom-demo-mail", daemon=True).start()
        port = self._server.server_address[1]
        self.address = f"mailto://127.0.0.1:{port}?from={self._server.sender}&to=team@example.com"

    def messages(self) -> list[EmailMessage]:
        """Oldest first."""
        files = sorted(self._server.folder.glob("*.eml"))
        return [email.message_from_bytes(file.read_bytes(), policy=email.policy.default) for file in files]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _repr_html_(self) -> str:
        return "<hr>".join(map(_as_html, self.messages()[-_NEWEST_SHOWN:])) or "<p>No mail yet.</p>"


def _as_html(message: EmailMessage) -> str:
    """A message with an attachment is a report, whose text is too long to repeat here."""
    files = [name for part in message.walk() if part.is_attachment() and (name := part.get_filename())]
    body = message.get_body(["plain"])
    text = f"Attached: {', '.join(files)}" if files or not body else body.get_content()
    heading = f"<b>{escape(message['Subject'])}</b><br><small>To {escape(message['To'])}</small>"
    return f'<p>{heading}</p><p style="white-space: pre-wrap">{escape(text.strip())}</p>'


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Session)
        folder.mkdir(exist_ok=True)
        self.folder = folder
        # Only this sender is accepted, so other users of the machine cannot write into the folder.
        self.sender = f"axiom-{secrets.token_hex(8)}@example.com"


class _Session(socketserver.StreamRequestHandler):
    """As much of SMTP as it takes to receive a message."""

    server: _Server

    def handle(self) -> None:
        self._reply("220 Ready")
        is_sender_known = False
        while (line := self.rfile.readline(1000)) and (command := line[:4].upper()) != b"QUIT":
            if command == b"MAIL":
                is_sender_known = f"<{self.server.sender}>".encode() in line
            if not is_sender_known and command not in (b"EHLO", b"HELO"):
                self._reply("550 Unknown sender")
            elif command == b"DATA":
                self._reply("354 Go on")
                self._receive()
            else:
                self._reply("250 OK")
        if line:
            self._reply("221 Goodbye")

    def _receive(self) -> None:
        lines: list[bytes] = []
        for line in self.rfile:
            if line == b".\r\n":
                file = self.server.folder / f"{time.time_ns()}.part"
                file.write_bytes(b"".join(lines))
                file.rename(file.with_suffix(".eml"))
                self._reply("250 Saved")
                break
            lines.append(line.removeprefix(b"."))

    def _reply(self, text: str) -> None:
        self.wfile.write(f"{text}\r\n".encode())
