"""The names of the values that are not variables: `KIND:WHICH`."""

import json

SETTING, ATTRIBUTE, CONTENTS, DATABASE = "setting", "attribute", "contents", "database"


def kind_of(name: str) -> str | None:
    """None for a variable."""
    return name.partition(":")[0] if ":" in name else None


def described(name: str) -> str:
    """As the subject of a sentence."""
    kind, _, which = name.partition(":")
    if kind in (ATTRIBUTE, CONTENTS) and which:
        (owner_kind, *owner), attributes = json.loads(which)
        if owner_kind == "resource":
            owner = [json.loads(owner[0].partition(":")[2])[1]]
        return f"The value of {'.'.join([*owner, *attributes])}"
    if kind == DATABASE and which:
        return "The state of a database connection"
    return f"The state of {which}" if which else f"The variable {name!r}"
