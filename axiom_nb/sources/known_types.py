"""The types of event that Axiom NB emits itself, and which of them a near miss was meant to be."""

import re

from axiom_nb.model.data.spelling import nearest

_OF_ITEMS = "created closed reopened assigned unassigned labeled unlabeled comment.created"
_GROUPS = {
    "issue": f"{_OF_ITEMS} updated comment.updated comment.deleted",
    "pr": f"{_OF_ITEMS} merged synchronize review_requested review.submitted review.updated "
    "review.dismissed review.comment.created",
    "branch": "created deleted",
    "tag": "created",
    "release": "published",
    "file": "arrived",
    "row": "added",
    "axiom": "run.failed run.blocked firing.failed firing.missed firing.skipped task.opened task.escalated "
    "task.expired",
}
TYPES = {"push", *(f"{group}.{what}" for group, whats in _GROUPS.items() for what in whats.split())}

# What GitHub and Jira call the same things.
_THEIR_WORDS = {
    r"^(jira|github)\.": "",
    r"^pull\.?requests?\b": "pr",
    r"\bopened$": "created",
    r"\bedited$": "updated",
    r"\bcommented$": "comment.created",
    r"\bresolved$": "closed",
}
_ALIKE = 0.8


def meant_by(type: str) -> str | None:
    """Returns the type that was probably meant, or None for a known type and for one that resembles none."""
    if type in TYPES:
        return None
    spelled = ".".join(re.findall(r"[^\W_]+", type.lower()))
    spelled = spelled if spelled.startswith("axiom.") else _in_our_words(spelled)
    # Types are compared part by part, since a long common ending makes `task.created` look like
    # `tag.created`.
    group, _, what = spelled.partition(".")
    if group == "push" and not what:
        return group
    if (known := nearest(group, _GROUPS, _ALIKE)) and (end := nearest(what, _GROUPS[known].split(), _ALIKE)):
        return f"{known}.{end}"
    return None


def _in_our_words(type: str) -> str:
    for theirs, ours in _THEIR_WORDS.items():
        type = re.sub(theirs, ours, type)
    return type
