"""The inbox page. It answers tasks through the public API, but the routes here are private to it."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse
from msgspec import to_builtins

from axiom_nb.api.access import Ax, Caller, routes_for
from axiom_nb.api.routes.inbox import Own, viewer
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.inbox import InboxPage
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


@shell.get("/inbox/")
def drop_final_slash() -> RedirectResponse:
    return RedirectResponse("../inbox")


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
    ax: Ax,
    caller: Caller,
    task: str | None = None,
    at_list: bool = False,
    offset: Annotated[int | None, Query(ge=0)] = None,
    search: str = "",
    show: str = "open",
    workflow: str = "",
    run: str = "",
) -> JSONResponse:
    """`task` is the one in view. With no `offset`, the list is at the page that has it."""
    place: JsonObject = {"task": task, "at_list": at_list, "offset": offset}
    place |= {"search": search, "show": show, "workflow": workflow, "run": run}
    return JSONResponse(to_builtins(InboxPage(ax, **viewer(caller), owner_name=caller.name, **place).state()))


@contents.get("/inbox/tasks/{id}")
def get_contents(ax: Ax, task: Own) -> JSONResponse:
    return JSONResponse(to_builtins(InboxPage(ax).contents(task.row.id)))


@contents.get("/inbox/tasks/{id}/files/{digest}")
def preview_file(ax: Ax, task: Own, digest: str, name: str | None = None) -> JSONResponse:
    return JSONResponse(InboxPage(ax).preview(task.row.id, digest, name))
