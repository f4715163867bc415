"""What is new in repositories. It reads their lists, since the /events feed is short and hours late."""

from collections.abc import Collection, Iterable

from axiom_nb.model.values import JsonObject
from axiom_nb.sources.faults import Faults
from axiom_nb.sources.github import identity
from axiom_nb.sources.github.api import GitHub
from axiom_nb.sources.github.lists import Lists
from axiom_nb.sources.github.repository import Repository
from axiom_nb.sources.items import SourceEvent
from axiom_nb.sources.polling import Trigger
from axiom_nb.sources.service_polls import new_events, overlap_for, read_each
from axiom_nb.sources.settings import GITHUB_GROUPS
from axiom_nb.sources.window import Window


def poll(
    t: Trigger,
    github: GitHub,
    repositories: Iterable[str],
    since: str | None = None,
    overlap: float = 3600,
    watch: Collection[str] = GITHUB_GROUPS,
) -> None:
    """`since` is where a repository begins that the cursor does not have yet. By default that is now."""
    cursors, names = t.cursor or {}, {name.lower(): name for name in repositories}
    known = identity.known_repositories(cursors, t._other_cursor(identity.webhook_cursor(t.name)))

    def read(key: str, faults: Faults) -> tuple[list[SourceEvent], JsonObject]:
        about = identity.look_up(github, names[key], known)
        # The settings may now give the repository by its new name.
        renamed = (each for each in cursors.values() if each["repository"]["id"] == about["id"])
        cursor: JsonObject = cursors.get(key) or next(renamed, {})
        began_us, window = github.now_us, Window.of(cursor, since, github.now_us)
        groups = {group for group in watch if group != "pulls" or about.get("has_pull_requests", True)}
        lists = Lists(Repository(github, about, faults), window, cursor, groups, faults, t._stored)
        events = new_events(t, lists.happenings(), faults)
        following = window.after(began_us, overlap_for(faults, overlap)) | {
            "repository": about,
            "pulls": lists.pulls,
            # An item that could not be read or found is looked for again, for as long as it is in the window.
            "pages": {} if faults.errors or faults.gone else lists.pages.known,
        }
        return [identity.as_first_seen(event, about, key) for event in events], following

    notes = read_each(t, github, names, read)
    t._note(notes._replace(pause_s=github.pause_s))
