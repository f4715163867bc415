"""Jira Cloud keeps text as a tree, in the Atlassian Document Format. Data Center keeps it as a string."""

from axiom_nb.model.values import Json, JsonObject

_ONE_LINE = {"paragraph", "heading", "codeBlock", "taskItem", "decisionItem", "caption"}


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
    if "content" not in node:
        # A mention, an emoji or a link card has its words among its attributes.
        return str(node.get("text") or attributes.get("text") or attributes.get("url") or "")
    between = "" if kind in _ONE_LINE else " | " if kind == "tableRow" else "\n"
    return ("- " if kind == "listItem" else "") + between.join(map(_words, node["content"]))
