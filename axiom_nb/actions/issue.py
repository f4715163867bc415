"""Issue actions: a comment and labels, on an issue that a GitHub or Jira source watches."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from axiom_nb import secrets
from axiom_nb.actions.call import PLACEHOLDER, Call, Failed
from axiom_nb.actions.library import Library
from axiom_nb.actions.runner import GetSetting, JsonRunner
from axiom_nb.model.contents import Content, SourceContent
from axiom_nb.model.definitions import digest
from axiom_nb.model.errors import InvalidInput, SourceError, require_names, require_text
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import JsonObject
from axiom_nb.secrets.storage import reveal
from axiom_nb.sources.github.api import GitHub
from axiom_nb.sources.github.identity import known_repositories, webhook_cursor
from axiom_nb.sources.github.writing import GitHubIssue
from axiom_nb.sources.jira.api import Jira
from axiom_nb.sources.jira.writing import JiraIssue
from axiom_nb.sources.service import Refused


class _Update(Content, frozen=True, kw_only=True):
    source: str
    comment: str | None = None
    add_labels: list[str]
    remove_labels: list[str]
    ref: str | None = None
    secret: str | None = None


class IssueRunner(JsonRunner):
    def settings(self, get: GetSetting, folder: Path) -> JsonObject:
        return issue_settings(*map(get, ["source", "comment", "addLabels", "removeLabels", "ref", "secret"]))

    def output(self, call: Call) -> object:
        assert call.library is not None
        return _update_issue(call, _Update.read(call.content), call.library)


def issue_settings(
    source: object, comment: str | None, add: object, remove: object, ref: str | None, secret: str | None
) -> JsonObject:
    content = {
        "source": require_text("source", source),
        "comment": None if comment is None else require_text("comment", comment),
        "add_labels": require_names("the labels to add", add),
        "remove_labels": require_names("the labels to remove", remove),
        "ref": None if ref is None else require_text("ref", ref),
        "secret": secrets.require_name("secret", secret),
    }
    if not (comment or content["add_labels"] or content["remove_labels"]):
        raise InvalidInput("An issue action needs a comment, labels to add, or labels to remove.")
    return content


def _update_issue(call: Call, update: _Update, library: Library) -> JsonObject:
    ref = _filled(call, update.ref) if update.ref else call.job["subject"]
    add, remove = _labels(call, update.add_labels), _labels(call, update.remove_labels)
    if (text := update.comment and _filled(call, update.comment)) is not None and not text.strip():
        raise Failed("InvalidInput", "With its inputs filled in, the comment is blank.", final=True)
    with _issue(call, update, library, ref) as issue:
        # Labels come first, so that a refused label leaves no comment behind.
        if add or remove:
            issue.label(add, remove)
        if not text or call.stop.is_set():
            return {}
        return issue.comment(text, digest(call.job["idempotency_key"]))


@contextmanager
def _issue(call: Call, update: _Update, library: Library, ref: str) -> Iterator[GitHubIssue | JiraIssue]:
    source = library.current("source", name := update.source)
    if not isinstance(source, SourceContent) or source.type not in ("github", "jira"):
        raise Failed("NotFound", f"There is no GitHub or Jira source {name!r}.", final=True)
    secret, settings = update.secret or source.secret, source.inputs
    base_url, token = settings["base_url"], reveal(call.home, secret) if secret else ""
    try:
        if source.type == "github":
            with GitHub(base_url, token) as github, github.reading(ref):
                known = known_repositories(library.cursor(name), library.cursor(webhook_cursor(name)))
                yield GitHubIssue(github, ref, settings["repositories"], known)
        else:
            with Jira(base_url, token, settings["user"]) as jira, jira.reading(ref):
                yield JiraIssue(jira, ref, settings["projects"])
    except SourceError as error:
        final, wait_us = isinstance(error, Refused), round((error.wait or 0) * SECOND_US)
        raise Failed("SourceError", str(error), final=final, retry_after_us=wait_us) from None


def _labels(call: Call, templates: list[str]) -> list[str]:
    """An input that is a list gives several, and one that is null or blank gives none."""
    labels: list[str] = []
    for template in templates:
        value = call.input(whole["input"]) if (whole := PLACEHOLDER.fullmatch(template)) else None
        labels += map(str, filter(None, value)) if isinstance(value, list) else [_filled(call, template)]
    return [label.strip() for label in labels if label.strip()]


def _filled(call: Call, template: str) -> str:
    return PLACEHOLDER.sub(lambda found: call.text(found["input"]), template)
