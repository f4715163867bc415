"""Carries a notebook's checkpoints to a Dask worker, and brings each new one back while the notebook runs."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from axiom_nb.actions.notebook.checkpoints import Checkpoints
from axiom_nb.actions.notebook.checkpoints.chunks import make_folder, write_durably
from axiom_nb.actions.notebook.kernels.fork_server.dependencies import stamp
from axiom_nb.platform import folders

# The stamp of each file, by its path from the home's folder. A checkpoint comes after its parts.
Listing = dict[str, list[int] | None]


def listing_of(store: Checkpoints) -> Listing:
    folder = store.home.folder.absolute()
    return {str(path.relative_to(folder)): stamp(str(path)) for path in store.files()}


class CheckpointTransfer:
    """Makes this home's checkpoints follow those in the worker's temporary home."""

    def __init__(
        self,
        store: Checkpoints,
        list_remote: Callable[[], Listing],
        read_remote: Callable[[str], Iterator[bytes]],
    ) -> None:
        self._store, self._list_remote, self._read_remote = store, list_remote, read_remote
        self._known: Listing = {}

    def send(self, send_file: Callable[[Path], None]) -> None:
        with self._store.holding_chunks():
            for name in listing_of(self._store):
                send_file(self._store.home.folder / name)
        self._known = self._list_remote()

    def fetch(self, is_last: bool = False) -> None:
        """While the notebook runs, it fetches only when a cell has finished."""
        # The worker may remove a file meanwhile. The next round then has the new list.
        with suppress(*(() if is_last else (FileNotFoundError,))), self._store.holding_chunks():
            listing = self._list_remote()
            if not is_last and _records(listing) == _records(self._known):
                return
            for name in sorted(self._known.keys() - listing.keys(), reverse=True):
                if self._is_own(name):
                    (self._store.home.folder / name).unlink(missing_ok=True)
            for name, version in listing.items():
                path = self._store.home.folder / name
                if (self._known.get(name) != version) if self._is_own(name) else not path.exists():
                    make_folder(path.parent)
                    write_durably(path, self._read_remote(name))
                    folders.sync(path.parent)
            self._known = listing

    def _is_own(self, name: str) -> bool:
        """The other files are named by their content, and may be shared with other runs."""
        return (self._store.home.folder / name).is_relative_to(self._store.home.checkpoints)


def _records(listing: Listing) -> Listing:
    return {name: version for name, version in listing.items() if name.endswith(".checkpoint")}
