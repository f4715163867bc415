"""Jira Cloud keeps text as a tree, in the Atlassian Document Format. Data Center keeps it as a string."""

from axiom_nb.model.times import to_iso
from axiom_nb.model.values import Json, JsonObject

_ONE_LINE = {"paragraph", "heading", "codeBlock", "taskItem", "decisionItem", "caption"}
_WORDED_ATTRIBUTES = ("text", "shortName", "url", "alt", "title")


def plain(node: Json) -> str | None:
    """Its words, with a line for each paragraph."""
    return node if node is None or isinstance(node, str) else _words(node)


def document(text: str) -> JsonObject:
    # A text node may not be empty.
    lines = [[{"type": "text", "text": line}] if line else [] for line in text.splitlines()]
    return {
        "type": "doc",
        "version": 1,
        "content": [{"type": "paragraph", "content": line} for line in lines],
    }


def _words(node: JsonObject) -> str:
    kind, attributes = node["type"], node.get("attrs") or {}
    if kind == "hardBreak":
        return "\n"
    if kind == "date":
        return to_iso(int(attributes["timestamp"]) * 1000)[:10]
    # A mention, an emoji, a link card, a picture or a folded section has words among its attributes.
    own = str(node.get("text") or next(filter(None, map(attributes.get, _WORDED_ATTRIBUTES)), ""))
    if "content" not in node:
        links = [mark["attrs"]["href"] for mark in node.get("marks") or () if mark["type"] == "link"]
        return own + "".join(f" ({link})" for link in links if link != own)
    between = "" if kind in _ONE_LINE else " | " if kind == "tableRow" else "\n"
    parts = [*([own] if own else []), *map(_words, node["content"])]
    return ("- " if kind == "listItem" else "") + between.join(parts)
