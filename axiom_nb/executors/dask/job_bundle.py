"""What a job needs on a machine that cannot see the home."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from typing import TypedDict

from axiom_nb import secrets
from axiom_nb.actions.notebook.files import notebook_of
from axiom_nb.actions.notebook.running import checkpoints_of, notebook_of_segment
from axiom_nb.model.contents import ActionContent, Executable
from axiom_nb.model.home import Home
from axiom_nb.model.notebook_workflows import SEGMENT_KEY
from axiom_nb.model.stored_source import StoredSource
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.link import Link
from axiom_nb.protocol.queries import GetDefinition
from axiom_nb.protocol.work import Job


class JobBundle(TypedDict):
    job: Job
    content: JsonObject
    limits: JsonObject
    # The stored source of the Python actions that the job calls as plain functions, by name. A gated one is
    # None.
    called: dict[str, StoredSource | None]
    secrets: dict[str, str]
    # In a home that has secrets, the key to its checkpoints, in hexadecimal. It does not open the secrets.
    checkpoint_key: str | None


def packed(job: Job, content: Executable, home: Home, link: Link) -> JobBundle:
    called: dict[str, StoredSource | None] = {}
    stored, texts, cipher = content.stored, [], None
    if content.code:
        texts = [source["text"] for source in _sources(content.code.source, called, link)]
    elif settings := content.notebook:
        segment = job["inputs"].get(SEGMENT_KEY) if settings.of_workflow else None
        notebook = notebook_of_segment(segment, home) if segment else notebook_of(settings)
        stored, texts = stored | {"notebook": notebook}, [cell["source"] for cell in notebook["cells"]]
        cipher = checkpoints_of(job, settings, home).cipher() if settings.checkpoint else None
    quoted = {name for text in texts for name in re.findall(r"""(?<=["'])[\w.-]+(?=["'])""", text)}
    referred = {name for text in content.environment.values() for name in secrets.REFERENCE.findall(text)}
    names = referred | quoted.intersection(secrets.names(home))
    return {
        "job": {**job, "remote": True},
        "content": stored,
        "limits": asdict(home.limits),
        "called": called,
        "secrets": {name: secrets.reveal(home, name) for name in names},
        "checkpoint_key": cipher.base_key.hex() if cipher else None,
    }


def _sources(
    source: StoredSource, called: dict[str, StoredSource | None], link: Link
) -> Iterator[StoredSource]:
    """Returns the source and every source that it needs, and fills in `called`."""
    yield source
    for setup in source["setups"]:
        yield from _sources(setup["source"], called, link)
    for kind, name in source["references"].values():
        found = link.call(GetDefinition("action", name)) if kind == "action" and name not in called else None
        action = ActionContent.read(found.content) if found else None
        if action and action.gate:
            called[name] = None
        elif action and action.code:
            called[name] = action.code.source
            yield from _sources(action.code.source, called, link)
