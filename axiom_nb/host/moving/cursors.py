"""What a source has seen stays seen when its folder moves."""

from pathlib import Path

from axiom_nb.model.values import JsonObject
from axiom_nb.store.edits import Edit


def carry_over(edit: Edit, name: str, old: JsonObject, new: JsonObject) -> None:
    """`old` and `new` are the source's inputs."""
    from axiom_nb.sources import moved_folder

    if not (cursor := next(iter(edit.read("cursor", name=name)), None)):
        return
    if old.get("folder") != new.get("folder"):
        # A query's keys may be the paths of files. Its next poll knows them under either folder.
        cursor["former_folders"] = [*cursor.get("former_folders", ()), old["folder"]]
    elif old.get("path") != new.get("path"):
        cursor, warning = moved_folder.cursor_after_move(
            cursor, Path(old["path"]), new, edit.read("event_ids", source=name)
        )
        if warning:
            edit.notify(f"The source {name!r} now watches {new['path']}. {warning}")
    edit.write("set_cursor", name=name, value=cursor)
