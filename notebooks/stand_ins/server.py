"""A JSON server on a free port of loopback."""

import json
import re
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Reply:
    # Bytes are sent as they are.
    body: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: object
    status: int = 0


class Server:
    def __init__(self, now=lambda: datetime.now(UTC)):
        self.now, self.requests, self.routes, self._mishaps = now, [], [], []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def once(self, pattern, mishap):
        """The next request whose line matches gets this reply, or what a function makes of the true one."""
        self._mishaps.append((pattern, mishap))

    def answer(self, request):
        for pattern, handler in self.routes:
            if found := re.fullmatch(pattern, f"{request.method} {request.path}"):
                reply = handler(request, *map(unquote, found.groups()))
                return reply if isinstance(reply, Reply) else Reply(reply)
        return Reply({"message": "Not Found"}, 404)

    def reply_to(self, request, line):
        due = next((each for each in self._mishaps if re.search(each[0], line)), None)
        if due is None:
            return self.answer(request)
        self._mishaps.remove(due)
        return due[1] if isinstance(due[1], Reply) else due[1](self.answer(request))

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        server, address = self.server.stand_in, urlsplit(self.path)
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        request = Request(self.command, address.path, dict(parse_qsl(address.query)), self.headers, sent)
        server.requests.append(request)
        reply = server.reply_to(request, f"{self.command} {self.path}")
        request.status, body = reply.status, b"" if reply.body is None else reply.body
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response_only(reply.status)
        usual = {"content-type": "application/json", "date": format_datetime(server.now(), usegmt=True)}
        for name, value in (usual | {"content-length": len(body)} | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_DELETE = respond
