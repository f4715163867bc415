"""Keeps a view current in a Jupyter front end, for as long as someone can see it."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anywidget
import traitlets

from axiom_nb.model.errors import AxiomError, HomeError, InvalidAnswer
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.view import View

if TYPE_CHECKING:
    from collections.abc import Callable

# A busy kernel may not hear that a new widget is on screen, so the newest few are taken to be.
PRESUMED_VISIBLE = 4
# How many widgets of one thing may stay open with no output showing them. A moved cell shows its own again.
SPARE_COPIES = 16

# Every open widget, oldest first.
_open: list["LiveWidget"] = []
_bookkeeping = threading.RLock()


def static(name: str) -> tuple[str, str]:
    """A built front end: its script and its style sheet."""
    folder = Path(__file__).with_name("static")
    return (folder / f"{name}.js").read_text("utf-8"), (folder / f"{name}.css").read_text("utf-8")


class LiveWidget(anywidget.AnyWidget):
    """The other end is extensions/widgets/src/shared/widget.tsx."""

    _state = traitlets.Dict().tag(sync=True)
    # Why the state could not be brought up to date.
    _problem = traitlets.Unicode().tag(sync=True)

    _view: View | None = None

    def __init__(self, view: View) -> None:
        super().__init__(_state=view.state())
        self._view = view
        self._refreshing = threading.Lock()
        # Whether each output that shows it is on screen; None until a front end has spoken.
        self._outputs: dict[str, bool] | None = None
        self._unwatch: Callable[[], None] | None = None
        self._forget_home = view.ax._on_close(self.close)
        self.on_msg(LiveWidget._receive)
        with _bookkeeping:
            _open.append(self)
            spare = [w for w in _open if not w._outputs and w._view and w._view.identity == view.identity]
            for widget in spare[:-SPARE_COPIES]:
                widget.close()
            for widget in _open[-PRESUMED_VISIBLE - 1 :]:
                widget._watch_if_seen()

    def close(self) -> None:
        """Removes the widget from its outputs and frees all that it holds."""
        with _bookkeeping:
            if self._view is None:
                return
            self._view = None
            _open.remove(self)
            self._watch_if_seen()
        self._forget_home()
        self.layout.close()
        super().close()
        self._state = {}

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        self._refresh()
        if (view := self._view) and (bundle := super()._repr_mimebundle_(**kwargs)):
            return bundle[0] | {"text/html": view.html(self._state)}
        return None

    def _watch_if_seen(self) -> None:
        seen = self in _open[-PRESUMED_VISIBLE:] if self._outputs is None else any(self._outputs.values())
        if self._view and seen:
            self._unwatch = self._unwatch or self._view.ax._watch(self._refresh)
        elif self._unwatch:
            self._unwatch()
            self._unwatch = None

    def _refresh(self) -> None:
        with self._refreshing:
            if view := self._view:
                try:
                    self._state, self._problem = view.state(), ""
                except AxiomError as error:
                    self._problem = f"This view is out of date. {error}"

    def _receive(self, message: JsonObject, buffers: object) -> None:
        if "presence" in message:
            self._note_presence(message["view"], message["presence"])
            return
        refusal: JsonObject | None = {"message": "That went wrong in the kernel. Its log has the cause."}
        try:
            refusal = self._perform(message["command"], message["args"])
            self._refresh()
        finally:
            self.send({"id": message["id"], "refusal": refusal})

    def _note_presence(self, output: str, presence: str) -> None:
        with _bookkeeping:
            self._outputs = (self._outputs or {}) | {output: presence == "visible"}
            if presence == "gone":
                del self._outputs[output]
            self._watch_if_seen()
        if presence == "visible":
            self._refresh()

    def _perform(self, command: str, arguments: JsonObject) -> JsonObject | None:
        try:
            if self._view is None:
                raise HomeError("The widget is closed. Run its cell again.")
            self._view.perform(command, arguments)
        except AxiomError as error:
            faults = error.fields if isinstance(error, InvalidAnswer) else {}
            return {"message": str(error), "fields": faults}
        return None
