"""What a home's database says of itself and of the things outside it, for `axiom-nb doctor`."""

from axiom_nb.host.moving import stored_paths
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.protocol.host_requests import Inventory
from axiom_nb.store import Store, checks
from axiom_nb.values import stored_in


def take(home: Home, store: Store, stop: StopFlag) -> Inventory:
    found = Inventory(checks.unreadable_tables(store, stop))
    if found.unreadable:
        return found
    for value in checks.values_with_files(store, stop):
        found.files.update((path.name, marker) for marker, path in stored_in(value, home))
    found.notebooks = store.read("notebooks_in_use")
    with store.edit() as edit:
        contents, in_use = stored_paths.revisions(edit), stored_paths.in_use(edit)
        found.quarantined = edit.read("quarantined")
    for key in sorted(in_use & contents.keys()):

        def note(path: str, *, is_python: bool = False, modules: object = (), name: str = key.name) -> str:
            if name not in (users := (found.interpreters if is_python else found.paths).setdefault(path, [])):
                users.append(name)
            return path

        stored_paths.moved(key, contents[key], note)
    return found
