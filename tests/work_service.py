"""A stand-in for a service that speaks CaseHub's work-item protocol. Run as a script, it is that process.

It keeps each request in a file, so it remembers across a kill. Files beside that one make it misbehave.
"""

import json
import os
import socket
import subprocess
import sys
import threading
import uuid
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

PREFIX = "io.casehub.work.workitem."
TENANT = "acme"


class WorkService:
    """The test's handle on the process."""

    def __init__(self, folder):
        self.folder = folder
        # Holds the port while the process is dead. It never listens, so connections are refused then.
        self._port = socket.socket()
        self._port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self._port.bind(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._port.getsockname()[1]}/events"
        self.forget()
        self.start()

    def start(self):
        command = [sys.executable, "-I", "-S", __file__, self.folder, str(self._port.getsockname()[1])]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE)
        with self._process.stdout as ready:
            assert ready.readline()

    def kill(self):
        self._process.kill()
        self._process.wait()

    def close(self):
        self.kill()
        self._port.close()

    def forget(self):
        (self.folder / "requests").write_text("")
        self.behave("well")

    def behave(self, how):
        """`well`; `down`, which answers 503; or `mute`, which takes an item and never acknowledges it."""
        (self.folder / "next").write_text(how)
        os.replace(self.folder / "next", self.folder / "mood")

    @property
    def requests(self):
        return [json.loads(line) for line in (self.folder / "requests").read_text().split("\n")[:-1]]

    @property
    def items(self):
        """A `create` event makes one item, however often it comes."""
        events = [request["event"] for request in self.requests if request["taken"]]
        return list({(event["source"], event["id"]): event for event in events}.values())

    def send(self, to, event):
        """Has the process post the event, in binary mode. `to` is a server's address and a token."""
        order = {"url": f"{to[0]}/api/v1/cloudevents", "token": to[1], "event": event}
        status, reply = _post(self.url.replace("/events", "/send"), {}, json.dumps(order))
        return status, json.loads(reply)


def result(item, kind, tenant=TENANT, **data):
    """The lifecycle event of an item."""
    id, now = str(uuid.uuid5(uuid.NAMESPACE_URL, item["id"])), "2026-01-05T00:00:00Z"
    about = {"type": PREFIX + kind, "source": f"/workitems/{id}", "subject": id}
    absent = ("actor", "detail", "rationale", "planRef", "outcome", "assigneeId", "resolution")
    state = {"workItemId": id, "status": kind.upper(), "occurredAt": now, "types": []}
    data = about | dict.fromkeys(absent) | state | {"callerRef": item["data"]["callerRef"]} | data
    envelope = {"specversion": "1.0", "id": str(uuid.uuid4()), "time": now, "tenancyid": tenant}
    return about | envelope | {"data": data}


def _post(url, headers, body):
    connection = HTTPConnection((parts := urlsplit(url)).netloc, timeout=90)
    try:
        connection.request("POST", parts.path, body.encode(), headers)
        return (response := connection.getresponse()).status, response.read()
    finally:
        connection.close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, reply = self._deliver(**body) if self.path == "/send" else self._create(body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(reply)

    def _create(self, event):
        mood = Path("mood").read_text()
        with open("requests", "ab", buffering=0) as requests:
            request = {"headers": dict(self.headers), "event": event, "taken": mood != "down"}
            requests.write(f"{json.dumps(request)}\n".encode())
        if mood == "mute":
            threading.Event().wait()
        return 503 if mood == "down" else 202, b""

    def _deliver(self, url, token, event):
        data = json.dumps(event.pop("data"))
        headers = {f"ce-{name}": value for name, value in event.items() if value is not None}
        try:
            return _post(
                url, headers | {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}, data
            )
        except OSError as error:
            return 502, json.dumps(str(error)).encode()

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    allow_reuse_port = True
    request_queue_size = 64


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    server = _Server(("127.0.0.1", int(sys.argv[2])), _Handler)
    print("ready", flush=True)
    server.serve_forever()
