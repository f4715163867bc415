"""Drives a stock Firefox by WebDriver BiDi. Playwright needs its own build, which Debian lacks."""

import json
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from itertools import count

import websocket

from tests.browser.helpers.labs import PATIENCE_S

# WebDriver's codes for keys that are not characters.
KEYS = {
    "Tab": "\ue004",
    "Enter": "\ue007",
    "Shift": "\ue008",
    "Control": "\ue009",
    "Escape": "\ue00c",
    "ArrowDown": "\ue015",
}
_FIND = """(selector, text) => [...document.querySelectorAll(selector)].find(
    (each) => each.checkVisibility() && getComputedStyle(each).pointerEvents !== "none"
        && !each.disabled && !each.closest("[inert]") && each.textContent.includes(text)
)"""


class BrowserError(Exception):
    """Firefox refused a command, or a script threw."""


class Firefox:
    """One tab. Clicks and keys are real input events."""

    def __init__(self, socket):
        self._socket, self._ids = socket, count()
        self._call("session.new", capabilities={})
        # The first tab never has the focus, and JupyterLab finds its current document by focus events.
        self._tab = self._call("browsingContext.create", type="tab")["context"]
        self._call("browsingContext.setViewport", context=self._tab, viewport={"width": 1400, "height": 900})

    def goto(self, url):
        self._call("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def reload(self):
        self._call("browsingContext.reload", context=self._tab, wait="complete")

    def evaluate(self, expression):
        """Awaits a promise. Gives the value if it is a string, a number or a boolean."""
        return self._evaluate(expression).get("value")

    def wait_for(self, expression):
        """Until it is truthy. An error in it, such as reading a property of null, counts as not yet."""
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            with suppress(BrowserError):
                if self.evaluate(f"Boolean({expression})"):
                    return
            time.sleep(0.1)
        raise AssertionError(f"{expression} never held. The page: {self.evaluate('document.body.innerText')}")

    def find(self, selector, text=""):
        """Waits for a visible and enabled element that matches the CSS selector and contains the text."""
        expression = f"({_FIND})({json.dumps(selector)}, {json.dumps(text)})"
        self.wait_for(expression)
        return expression

    def click(self, selector, text=""):
        found = self.find(selector, text)
        self.evaluate(f"{found}.scrollIntoView({{ block: 'nearest' }})")
        origin = {"type": "element", "element": {"sharedId": self._evaluate(found)["sharedId"]}}
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}, *presses])

    def type(self, text):
        self._act("key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")])

    def press(self, chord):
        """Such as "Enter" or "Control+s"."""
        keys = [KEYS.get(key, key) for key in chord.split("+")]
        downs = [{"type": "keyDown", "value": key} for key in keys]
        self._act("key", downs + [{"type": "keyUp", "value": key} for key in reversed(keys)])

    def _act(self, device, actions):
        # In a window that lacks the focus, Tab still moves but Enter presses no button.
        if not self.evaluate("document.hasFocus()"):
            self._call("browsingContext.activate", context=self._tab)
        source = {"type": device, "id": device, "actions": actions}
        self._call("input.performActions", context=self._tab, actions=[source])

    def _evaluate(self, expression):
        target = {"context": self._tab}
        outcome = self._call("script.evaluate", expression=expression, target=target, awaitPromise=True)
        if outcome["type"] == "exception":
            raise BrowserError(outcome["exceptionDetails"]["text"])
        return outcome["result"]

    def _call(self, method, **params):
        """No event is subscribed to, so the next message is the reply."""
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        reply = json.loads(self._socket.recv())
        if reply["type"] == "error":
            raise BrowserError(f"{method}: {reply['message']}")
        return reply["result"]


@contextmanager
def firefox_tab(program, profile):
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    with (log := profile / "firefox.log").open("w") as output:
        process = subprocess.Popen([*command, "about:blank"], stdout=output, stderr=output)
    try:
        deadline, address = time.monotonic() + PATIENCE_S, profile / "WebDriverBiDiServer.json"
        while not (address.exists() and address.read_text().rstrip().endswith("}")):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        url = f"ws://127.0.0.1:{json.loads(address.read_text())['ws_port']}/session"
        with closing(websocket.create_connection(url, PATIENCE_S, suppress_origin=True)) as socket:
            yield Firefox(socket)
    finally:
        process.terminate()
        process.wait(PATIENCE_S)
