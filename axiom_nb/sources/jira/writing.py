"""Comments on and labels an issue in Jira. Doing either again changes nothing."""

import re
from collections.abc import Sequence

from axiom_nb.model.values import JsonObject
from axiom_nb.sources.jira import events
from axiom_nb.sources.jira.api import Jira
from axiom_nb.sources.jira.rich_text import document
from axiom_nb.sources.service import Refused


class JiraIssue:
    def __init__(self, jira: Jira, ref: str, projects: Sequence[str]) -> None:
        found = re.fullmatch(r"(.+)/browse/((\w+)-[0-9]+)", ref)
        if not (found and found[3] in projects and found[1] == jira.site):
            raise Refused(f"{ref!r} is not the address of an issue in {', '.join(projects)}.")
        self._jira, self._key, self._path = jira, found[2], f"{jira.api}/issue/{found[2]}"

    def comment(self, text: str, key: str) -> JsonObject:
        """The comment that carries `key`, which is posted if there is none."""
        jira, path, marker = self._jira, f"{self._path}/comment", {"key": "axiom-nb", "value": {"key": key}}
        comments = jira.every(path, "comments", expand="properties")
        earlier = next((raw for raw in comments if _has(raw, marker)), None)
        body = document(text) if jira.is_cloud else text
        raw = earlier or jira.write("POST", path, {"body": body, "properties": [marker]})
        return {"commentId": str(raw["id"]), "commentUrl": events.comment(jira.site, self._key, raw)["url"]}

    def label(self, add: Sequence[str], remove: Sequence[str]) -> None:
        edits = [{"add": name} for name in add] + [{"remove": name} for name in remove]
        self._jira.write("PUT", self._path, {"update": {"labels": edits}})


def _has(comment: JsonObject, marker: JsonObject) -> bool:
    return any(marker.items() <= each.items() for each in comment.get("properties") or ())
