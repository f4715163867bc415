"""Local servers that give scripted replies: any HTTP service, and a model behind OpenAI's chat API."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

# As a reply: say nothing until the server closes.
SILENCE = object()


class Service(ThreadingHTTPServer):
    """Each reply is a body, or (status, headers, body). The last is given again and again."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.replies, self.requests, self.closing = [{}], [], threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        server, body = self.server, self.rfile.read(int(self.headers.get("content-length", 0)))
        server.requests.append(
            SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body)
        )
        reply = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
        if reply is SILENCE:
            server.closing.wait()
            return
        status, headers, body = reply if isinstance(reply, tuple) else (200, {}, reply)
        if not isinstance(body, bytes):
            headers, body = {"Content-Type": "application/json"} | headers, json.dumps(body).encode()
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass


def says(text, reason="stop"):
    return _completion({"content": text}, reason)


def calls(tool, /, **arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    call = {"id": f"call-{tool}", "type": "function", "function": function}
    return _completion({"content": None, "tool_calls": [call]}, "tool_calls")


def _completion(message, reason):
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1767571200,
        "model": "scripted",
        "choices": [{"index": 0, "message": {"role": "assistant"} | message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100},
    }
