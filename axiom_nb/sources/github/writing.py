"""Comments on and labels an issue or a pull request on GitHub. Doing either again changes nothing."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from axiom_nb.model.values import JsonObject
from axiom_nb.sources.github import identity
from axiom_nb.sources.github.api import GitHub
from axiom_nb.sources.service import Refused, is_gone


class GitHubIssue:
    def __init__(
        self, github: GitHub, ref: str, repositories: Sequence[str], known: dict[str, JsonObject]
    ) -> None:
        found = re.fullmatch(r"(.+/[^/]+/[^/]+)/(?:issues|pull)/([0-9]+)", ref.lower())
        if not (found and (repository := _watched(github, found[1], repositories, known))):
            raise Refused(
                f"{ref!r} is not the address of an issue or pull request in {', '.join(repositories)}."
            )
        self._github, self._path = github, f"/repos/{repository['full_name']}/issues/{found[2]}"

    def comment(self, text: str, key: str) -> JsonObject:
        """The comment that carries `key`, which is posted if there is none."""
        path, marker = f"{self._path}/comments", f"<!-- axiom-nb {key} -->"
        earlier = next((raw for raw in self._github.every(path) if marker in (raw.get("body") or "")), None)
        raw = earlier or self._github.write("POST", path, {"body": f"{text}\n\n{marker}"})
        return {"commentId": str(raw["id"]), "commentUrl": raw["html_url"]}

    def label(self, add: Sequence[str], remove: Sequence[str]) -> None:
        if add:
            self._github.write("POST", f"{self._path}/labels", {"labels": add})
        for name in remove:
            try:
                # A dot by itself would be read as a step in the path, which then means all labels.
                self._github.write(
                    "DELETE", f"{self._path}/labels/{quote(name, safe='').replace('.', '%2E')}"
                )
            except Refused as refusal:
                if refusal.status != 404:
                    raise
                # The label is gone already, unless it is the issue that is missing.
                self._github.get(self._path)


def _watched(
    github: GitHub, address: str, names: Sequence[str], known: dict[str, JsonObject]
) -> JsonObject | None:
    """The watched repository that has this address now, or had it before it was renamed."""
    likely = [
        name
        for name in names
        if address.endswith(f"/{name.lower()}")
        or (name.lower() in known and address in identity.addresses(known[name.lower()]))
    ]
    for name in likely or names:
        try:
            repository = identity.look_up(github, name, known)
        except Refused as refusal:
            if likely or not is_gone(refusal):
                raise
            continue
        as_named = repository["html_url"].removesuffix(repository["full_name"]) + name
        if address in identity.addresses(repository) | {as_named.lower()}:
            return repository
    return None
