"""The inbox page. It answers tasks through the public API, but the routes here are private to it."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse

from axiom_nb.api.access import Ax, Caller, HomeServices, routes_for
from axiom_nb.api.routes.inbox import Own, viewer
from axiom_nb.widgets.inbox import InboxPage, attachment
from axiom_nb.widgets.view import STATIC

# These hold no data and need no token, which a browser could not send for them.
shell = APIRouter()
contents = routes_for("owner", "person", tag="page")

# Every address is relative, so that a proxy may serve it all under a prefix.
_HTML = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Inbox · Axiom NB</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="inbox/page.css">
<script type="module" src="inbox/page.js"></script>
<main><noscript>The inbox needs JavaScript.</noscript></main>
"""


@shell.get("/")
def lead_to_page() -> RedirectResponse:
    return RedirectResponse("inbox")


@shell.get("/inbox")
def get_page() -> HTMLResponse:
    return HTMLResponse(_HTML)


@shell.get("/inbox/page.js")
def get_script() -> FileResponse:
    return FileResponse(STATIC / "page.js", media_type="text/javascript")


@shell.get("/inbox/page.css")
def get_styles() -> FileResponse:
    return FileResponse(STATIC / "page.css", media_type="text/css")


@contents.get("/inbox/state")
def get_state(
    ax: Ax, caller: Caller, offset: Annotated[int, Query(ge=0)] = 0, task: str | None = None
) -> JSONResponse:
    """The page of tasks at `offset`, or the one that holds `task`."""
    view = InboxPage(ax, **viewer(caller))
    view.turn(view.position(task) if task else offset)
    return JSONResponse(view.state() | {"me": caller.name})


@contents.get("/inbox/tasks/{id}/files/{digest}")
def preview_file(services: HomeServices, task: Own, digest: str) -> JSONResponse:
    return JSONResponse(attachment(task, digest, services.home).preview())
