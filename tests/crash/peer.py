"""A real process that runs the Python it is sent, as a kernel does. Run as a module, it is that process."""

import ast
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from queue import SimpleQueue

PATIENCE_S = 90
ROOT = Path(__file__).parents[2]


class Raised(Exception):
    """The peer's code raised: `Type: message`."""


class Peer:
    def __init__(self, folder):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "tests.crash.peer"],
            cwd=ROOT,
            env={**os.environ, "AXIOM_TEST_FOLDER": str(folder), "AXIOM_HOME": str(folder / "home")},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.pid = self.process.pid
        self._replies = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def __call__(self, code):
        """The value of the code's last expression."""
        return self.begin(code).result()

    def begin(self, code):
        print(json.dumps(code), file=self.process.stdin, flush=True)
        return self

    def result(self):
        succeeded, value = self._replies.get(timeout=PATIENCE_S)
        if not succeeded:
            raise Raised(value)
        return value

    @property
    def answered(self):
        return not self._replies.empty()

    @property
    def hosts(self):
        return self("ax._services.connection.session.hosting")

    def signal(self, number):
        self.process.send_signal(number)

    def suspend(self):
        self.signal(signal.SIGSTOP)
        os.waitpid(self.pid, os.WUNTRACED)

    def kill(self):
        self.process.kill()
        self.exit()

    def exit(self):
        """As a script that reaches its end."""
        self.process.stdin.close()
        return self.process.wait(PATIENCE_S)

    def _listen(self):
        with self.process.stdout as lines:
            for line in lines:
                self._replies.put(json.loads(line))
        self._replies.put([False, "The process has ended."])


def eventually(condition, patience_s=PATIENCE_S):
    deadline = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not come true in time"
        time.sleep(0.01)
    return value


def serve():
    import axiom_nb
    from tests.crash import work

    signal.signal(signal.SIGINT, signal.default_int_handler)
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    names = {"axiom_nb": axiom_nb, "work": work, "os": os, "time": time}
    for line in sys.stdin:
        try:
            tree = ast.parse(json.loads(line))
            last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else None
            exec(compile(tree, "<peer>", "exec"), names)
            reply = [True, last and eval(compile(ast.Expression(last), "<peer>", "eval"), names)]
        except (Exception, KeyboardInterrupt) as error:
            reply = [False, f"{type(error).__name__}: {error}"]
        print(json.dumps(reply, default=str), file=replies, flush=True)


if __name__ == "__main__":
    serve()
