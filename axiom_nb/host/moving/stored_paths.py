"""Where definitions hold paths, and how they are rewritten without becoming new revisions."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from axiom_nb.model.contents import ActionContent, SourceContent, code_in, notebook_in, read_content
from axiom_nb.model.definitions import digest
from axiom_nb.model.values import JsonObject
from axiom_nb.store.edits import Edit
from axiom_nb.stored_code import code_of, relocated


class Key(NamedTuple):
    kind: str
    name: str
    revision: int


class Move(Protocol):
    def __call__(self, path: str, *, is_python: bool = False, modules: tuple[str, ...] = ()) -> str:
        """The path to use from now on. `modules` are those that are imported from it."""


def moved(key: Key, stored: JsonObject, move: Move) -> JsonObject:
    """The content as defining it at the new paths would give it."""
    content = read_content(key.kind, stored)
    if isinstance(content, ActionContent) and (cache := content.cache):
        patterns = [move(each) if each.startswith("/") else each for each in cache["depends_on"]]
        stored = stored | {"cache": cache | {"folder": move(cache["folder"]), "depends_on": patterns}}
    if code := code_in(content):
        (python, folder), folders = code.place, code.source["folders"]
        source = relocated(
            code.source, lambda path: move(path, modules=tuple(m for m in folders if folders[m] == path))
        )
        return stored | {
            "place": [move(python, is_python=True), move(folder)],
            "source": source,
            "code": code.digest if source == code.source else code_of(key.kind, key.name, source),
        }
    if notebook := notebook_in(content):
        definer = notebook.python and move(notebook.python, is_python=True)
        # One that was asked for by name never gives way to the opener's.
        chosen = {"interpreter": move(notebook.interpreter)} if notebook.interpreter else {}
        return stored | {"path": move(notebook.path), "python": definer} | chosen
    if isinstance(content, SourceContent):
        inputs = content.inputs
        names = [name for name in ("path", "database", "folder") if str(inputs.get(name)).startswith("/")]
        return stored | {"inputs": inputs | {name: move(inputs[name]) for name in names}}
    return stored


def paths_of(key: Key, content: JsonObject) -> list[str]:
    """Those of its own files, with the modules that it imports and without its interpreter."""
    found: list[str] = []

    def note(path: str, *, is_python: bool = False, modules: tuple[str, ...] = ()) -> str:
        found.extend([] if is_python else [path, *(f"{path}/{module}.py" for module in modules)])
        return path

    moved(key, content, note)
    return found


def revisions(edit: Edit) -> dict[Key, JsonObject]:
    return {Key(kind, name, number): content for kind, name, number, content in edit.read("all_revisions")}


def in_use(edit: Edit) -> set[Key]:
    """The newest revisions, and those of active runs."""
    return {Key(*row) for row in edit.read("revisions_in_use")}


def split_origin(origin: str) -> tuple[str, str]:
    """An origin is a path, or words that end in one, as in "a notebook in /work"."""
    words, slash, rest = origin.partition("/")
    return (words, slash + rest) if not words or words.endswith(" in ") else (origin, "")


def rewrite(
    edit: Edit,
    old: dict[Key, JsonObject],
    new: dict[Key, JsonObject],
    move_origin: Callable[[str], str] = str,
) -> None:
    """An approval is for a digest, so it follows the content to its new one."""
    digests = {key: [digest(old[key]), digest(new[key])] for key in new if new[key] != old[key]}
    for key in digests:
        edit.write("set_revision", **key._asdict(), content=new[key])
    for row in edit.read("all_definitions"):
        changes = {}
        for column in ("origin", "file"):
            words, path = split_origin(row[column] or "")
            changes[column] = words + move_origin(path) if path else row[column]
        if pair := digests.get(Key(row["kind"], row["name"], row["revision"])):
            pair[0], changes["digest"] = row["digest"], pair[1]
        if row | changes != row:
            edit.write("set_definition", **(row | changes))
    if digests:
        edit.write("keep_approvals", digests=list(digests.values()))
