"""Carries a view to a notebook as a widget, for as long as someone can see it."""

import threading
from typing import Any, ClassVar

import anywidget
import traitlets

from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.dashboard import Dashboard
from axiom_nb.widgets.feed import Feed
from axiom_nb.widgets.view import STATIC, View

# A busy kernel may not hear that a new widget is on screen, so the newest few are taken to be.
PRESUMED_VISIBLE = 4
# How many widgets of one thing may stay open with no output showing them. A moved cell shows its own again.
SPARE_COPIES = 16

# Every open widget, oldest first.
_open: list["LiveWidget"] = []
_bookkeeping = threading.RLock()


class _Bundle(anywidget.AnyWidget):
    """The built front end. It is never displayed: all open widgets share one, so it is sent once."""

    _esm = (STATIC / "views.js").read_text("utf-8")
    _css = (STATIC / "views.css").read_text("utf-8")

    current: ClassVar["_Bundle | None"] = None

    @classmethod
    def acquire(cls) -> "_Bundle":
        if cls.current is None or cls.current.comm is None:
            cls.current = cls()
        return cls.current

    @classmethod
    def release(cls) -> None:
        if bundle := cls.current:
            cls.current = None
            bundle.layout.close()
            bundle.close()


class LiveWidget(anywidget.AnyWidget):
    """The other end is extensions/widgets/src/widget.ts."""

    _esm = """export default {
        render: async (props) => (await props.host.getWidget(props.model.get("_bundle"))).exports.show(props)
    }"""
    _bundle = anywidget.WidgetTrait().tag(sync=True)
    _snapshot = traitlets.Dict().tag(sync=True)

    _view: Dashboard | None = None

    def __init__(self, view: View) -> None:
        dashboard = view if isinstance(view, Dashboard) else Dashboard(view.ax, only=view)
        self._feed = feed = Feed(dashboard, self._show)
        # Whether each output that shows it is on screen; None until a front end has spoken.
        self._outputs: dict[str, bool] | None = None
        with _bookkeeping:
            super().__init__(_snapshot=feed.snapshot, _bundle=_Bundle.acquire())
            self._view = dashboard
            self._forget_home = view.ax._on_close(self.close)
            self.on_msg(LiveWidget._receive)
            _open.append(self)
            spare = [
                w for w in _open if not w._outputs and w._view and w._view.identity == dashboard.identity
            ]
            for widget in spare[:-SPARE_COPIES]:
                widget.close()
            for widget in _open[-PRESUMED_VISIBLE - 1 :]:
                widget._follow_if_seen()

    def close(self) -> None:
        """Removes the widget from its outputs and frees all that it holds."""
        with _bookkeeping:
            if self._view is None:
                return
            self._view = None
            _open.remove(self)
            self._feed.close()
            self._forget_home()
            self.layout.close()
            super().close()
            self._snapshot = self._feed.snapshot = {}
            if not _open:
                _Bundle.release()

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        self._feed.refresh()
        if (view := self._view) and (bundle := super()._repr_mimebundle_(**kwargs)):
            return bundle[0] | {"text/html": view.html(self._snapshot["state"])}
        return None

    def _show(self, snapshot: JsonObject) -> None:
        self._snapshot = snapshot

    def _follow_if_seen(self) -> None:
        outputs = self._outputs
        self._feed.follow(self in _open[-PRESUMED_VISIBLE:] if outputs is None else any(outputs.values()))

    def _receive(self, message: JsonObject, buffers: object) -> None:
        if "presence" not in message:
            self.send(self._feed.receive(message))
            return
        output, presence = message["output"], message["presence"]
        with _bookkeeping:
            self._outputs = (self._outputs or {}) | {output: presence == "visible"}
            if presence == "gone":
                del self._outputs[output]
            self._follow_if_seen()
        if presence == "visible":
            self._feed.refresh()
