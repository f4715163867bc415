"""What a job needs on a machine that cannot see the home."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, TypedDict

from axiom_nb import secrets
from axiom_nb.actions.notebook.files import notebook_of
from axiom_nb.actions.notebook.running import checkpoints_of, notebook_of_segment
from axiom_nb.model.home import Home
from axiom_nb.model.notebook_workflows import SEGMENT_KEY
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
    called: JsonObject
    secrets: dict[str, str]
    # In a home that has secrets, the key to its checkpoints, in hexadecimal. It does not open the secrets.
    checkpoint_key: str | None


def packed(job: Job, content: JsonObject, home: Home, link: Link) -> JobBundle:
    called: JsonObject = {}
    if "code" in content:
        texts = [source["text"] for source in _sources(content["source"], called, link)]
    else:
        segment = job["inputs"].get(SEGMENT_KEY) if "of_workflow" in content else None
        content = content | {
            "notebook": notebook_of_segment(segment, home) if segment else notebook_of(content)
        }
        texts = [cell["source"] for cell in content["notebook"]["cells"]]
    quoted = {name for text in texts for name in re.findall(r"""(?<=["'])[\w.-]+(?=["'])""", text)}
    referred = {name for text in content["environment"].values() for name in secrets.REFERENCE.findall(text)}
    names = referred | quoted.intersection(secrets.names(home))
    cipher = checkpoints_of(job, content, home).cipher() if content.get("checkpoint") else None
    return {
        "job": {**job, "remote": True},
        "content": content,
        "limits": asdict(home.limits),
        "called": called,
        "secrets": {name: secrets.reveal(home, name) for name in names},
        "checkpoint_key": cipher.base_key.hex() if cipher else None,
    }


def _sources(source: Any, called: JsonObject, link: Link) -> Iterator[JsonObject]:
    """Returns the source and every source that it needs, and fills in `called`."""
    yield source
    for setup in source["setups"]:
        yield from _sources(setup["source"], called, link)
    for kind, name in source["references"].values():
        found = link.call(GetDefinition(kind, name)) if kind == "action" and name not in called else None
        if found and found.content.get("gate"):
            called[name] = None
        elif found and "code" in found.content:
            called[name] = found.content["source"]
            yield from _sources(called[name], called, link)
