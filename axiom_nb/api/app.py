"""The application: every route, and what all responses share."""

from typing import Any

from fastapi import FastAPI
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from axiom_nb.api import monitoring, page
from axiom_nb.api.errors import explain_errors
from axiom_nb.api.routes import ROUTERS
from axiom_nb.client import Axiom

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; font-src data:; "
        # A report's frame inherits this policy, and its styles are in the report.
        "style-src 'self' 'unsafe-inline'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_CREDENTIALS = {
    "token": {
        "type": "http",
        "scheme": "bearer",
        "description": "From `axiom-nb token make`. Each operation lists the roles that may call it.",
    },
    "signature": {
        "type": "apiKey",
        "in": "header",
        "name": "X-Hub-Signature-256",
        "description": "GitHub's signature of the body, made with the source's webhook secret.",
    },
}


class App(FastAPI):
    def __init__(self, ax: Axiom | None = None) -> None:
        """Without `ax`, the app can only produce its OpenAPI document."""
        super().__init__(
            title="Axiom NB",
            version="1",
            # FastAPI's own routes need no token, and its pages load from a CDN.
            openapi_url=None,
            redirect_slashes=False,
            generate_unique_id_function=lambda route: route.name,
        )
        self.state.ax = ax
        # A function for each open stream, which ends it.
        self.state.stream_closers = set()
        self.state.health = monitoring.Health()
        explain_errors(self)
        for router in ROUTERS:
            self.include_router(router, prefix="/api/v1")
        for router in (page.shell, page.contents, monitoring.public, monitoring.metrics, monitoring.page):
            self.include_router(router, include_in_schema=False)
        self.add_middleware(_Middleware)

    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["securitySchemes"] = _CREDENTIALS
        return document


class _Middleware:
    """Adds the security headers to every response, and routes on the path as it was sent."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        # If the path were decoded before routing, a %2F in a name would split it.
        scope["path"] = scope["raw_path"].decode("latin-1")
        await self._app(scope, receive, send_with_headers)
