"""What a home's database says of itself and of the things outside it, for `axiom-nb doctor`."""

from typing import TypedDict

from axiom_nb.host.moving import stored_paths
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import JsonObject
from axiom_nb.store import Store, checks
from axiom_nb.values import stored_in


class Inventory(TypedDict):
    # The cause for each. If there is any, nothing else is listed.
    unreadable: dict[str, str]
    # A marker for each stored file, by its name.
    files: dict[str, JsonObject]
    notebooks: list[str]
    # Which definitions in use need each.
    paths: dict[str, list[str]]
    interpreters: dict[str, list[str]]
    quarantined: list[str]


def take(home: Home, store: Store, stop: StopFlag) -> Inventory:
    found = Inventory(
        unreadable=checks.unreadable_tables(store, stop),
        files={},
        notebooks=[],
        paths={},
        interpreters={},
        quarantined=[],
    )
    if found["unreadable"]:
        return found
    for value in checks.values_with_files(store, stop):
        found["files"].update((path.name, marker) for marker, path in stored_in(value, home))
    found["notebooks"] = store.read("notebooks_in_use")
    with store.edit() as edit:
        contents, in_use = stored_paths.revisions(edit), stored_paths.in_use(edit)
        found["quarantined"] = edit.read("quarantined")
    for key in sorted(in_use & contents.keys()):

        def note(path: str, *, is_python: bool = False, modules: object = (), name: str = key.name) -> str:
            if name not in (users := found["interpreters" if is_python else "paths"].setdefault(path, [])):
                users.append(name)
            return path

        stored_paths.moved(key, contents[key], note)
    return found
