"""Carries a view to a notebook as a widget, for as long as someone can see it."""

import threading
from datetime import UTC, datetime
from typing import Any, ClassVar
from uuid import uuid4

import anywidget
import traitlets

from axiom_nb.model.values import JsonObject
from axiom_nb.services.origins import in_kernel
from axiom_nb.widgets.dashboard import Dashboard
from axiom_nb.widgets.feed import Feed
from axiom_nb.widgets.terminal import plain_text
from axiom_nb.widgets.text import utc
from axiom_nb.widgets.view import STATIC, View

# A busy kernel may not hear that a new widget is on screen, so the newest few are taken to be.
PRESUMED_VISIBLE = 4
# How many widgets of one thing may stay open with no output showing them. A moved cell shows its own again.
SPARE_COPIES = 16

_WIDGET = "application/vnd.jupyter.widget-view+json"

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
    # Marks the table that stands in for it, which the front end hides.
    _table_class = traitlets.Unicode().tag(sync=True)
    # The browser keeps typed text under this name, which is the same when the cell runs in a new kernel.
    _scope = traitlets.Unicode().tag(sync=True)
    # Lets the front end ask a kernel whether it still has this widget.
    _comm_id = traitlets.Unicode().tag(sync=True)

    _view: Dashboard | None = None

    def __init__(self, view: View) -> None:
        dashboard = view if isinstance(view, Dashboard) else Dashboard(view.ax, only=view)
        self._feed = feed = Feed(dashboard, self._show)
        # Whether each output that shows it is on screen; None until a front end has spoken.
        self._outputs: dict[str, bool] | None = None
        with _bookkeeping:
            id = uuid4().hex
            super().__init__(
                model_id=id,
                _comm_id=id,
                _table_class=f"ax-{id}",
                _scope=f"{view.ax.home} {view.kind}",
                _snapshot=feed.snapshot,
                _bundle=_Bundle.acquire(),
            )
            self._view = dashboard
            self._forget_home = view.services.connection.on_close(self.close)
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
            self._snapshot = self._feed.snapshot = self._feed.state = {}
            if not _open:
                _Bundle.release()

    def __repr__(self) -> str:
        return plain_text(self._table()) if self._view else f"<{type(self).__name__}, closed>"

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        if self._view is None:
            return None
        table, widget = self._table(), {"version_major": 2, "version_minor": 1, "model_id": self.model_id}
        return {_WIDGET: widget, "text/html": table, "text/plain": plain_text(table)}

    def _ipython_display_(self) -> None:
        """With its kernel gone, JupyterLab shows none of a widget's output. So the table is a second one."""
        from IPython.display import publish_display_data

        if bundle := self._repr_mimebundle_():
            widget, shown_at = bundle.pop(_WIDGET), utc(datetime.now(UTC).isoformat())
            note = f"<p><small>As it was at {shown_at}. Run the cell for the live view.</small></p>"
            bundle["text/html"] = f'<div class="{self._table_class}">{bundle["text/html"]}{note}</div>'
            for output in [{_WIDGET: widget, "text/plain": ""}, bundle] if in_kernel() else [bundle]:
                publish_display_data(output)  # type: ignore[no-untyped-call]

    def _table(self) -> str:
        self._feed.refresh()
        return view.html(self._feed.state) if (view := self._view) else ""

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
