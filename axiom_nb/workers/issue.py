"""Issue actions: a comment and labels, on an issue that a GitHub or Jira source watches."""

from axiom_nb.model.definitions import digest
from axiom_nb.model.errors import SourceError
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import JsonObject
from axiom_nb.sources.github.api import GitHub
from axiom_nb.sources.github.writing import GitHubIssue
from axiom_nb.sources.jira.api import Jira
from axiom_nb.sources.jira.writing import JiraIssue
from axiom_nb.sources.service import Refused
from axiom_nb.workers.call import PLACEHOLDER, Call, Failed
from axiom_nb.workers.library import Library
from axiom_nb.workers.secrets import reveal


def update_issue(call: Call, library: Library) -> JsonObject:
    content = call.content
    source = library.current("source", content["source"])
    if not source or source["type"] not in ("github", "jira"):
        raise Failed("NotFound", f"There is no GitHub or Jira source {content['source']!r}.", final=True)
    secret, settings = content["secret"] or source["secret"], source["inputs"]
    base_url, token = settings["base_url"], reveal(call.home, secret) if secret else ""
    ref = _filled(call, content["ref"]) if content["ref"] else call.job["subject"]
    service = (
        GitHub(base_url, token) if source["type"] == "github" else Jira(base_url, token, settings["user"])
    )
    try:
        with service, service.reading(ref):
            if isinstance(service, GitHub):
                return _update(call, GitHubIssue(service, ref, settings["repositories"]))
            return _update(call, JiraIssue(service, ref, settings["projects"]))
    except SourceError as error:
        wait_us = round((error.wait or 0) * SECOND_US)
        raise Failed(
            "SourceError", str(error), final=isinstance(error, Refused), retry_after_us=wait_us
        ) from None


def _update(call: Call, issue: GitHubIssue | JiraIssue) -> JsonObject:
    """Labels come first, so that one that is refused leaves no comment behind."""
    text = _filled(call, call.content["comment"] or "")
    if call.content["comment"] and not text.strip():
        raise Failed("InvalidInput", "With its inputs filled in, the comment is blank.", final=True)
    add, remove = (_labels(call, call.content[key]) for key in ("add_labels", "remove_labels"))
    if add or remove:
        issue.label(add, remove)
    if not text or call.stop.is_set():
        return {}
    return issue.comment(text, digest(call.job["idempotency_key"]))


def _labels(call: Call, templates: list[str]) -> list[str]:
    """An input that is a list gives several, and one that is null or blank gives none."""
    labels: list[str] = []
    for template in templates:
        value = call.input(whole["input"]) if (whole := PLACEHOLDER.fullmatch(template)) else None
        labels += map(str, filter(None, value)) if isinstance(value, list) else [_filled(call, template)]
    return [label.strip() for label in labels if label.strip()]


def _filled(call: Call, template: str) -> str:
    return PLACEHOLDER.sub(lambda found: call.text(found["input"]), template)
