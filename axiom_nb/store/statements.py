"""Named SQL, kept in the files under sql/."""

import re
from pathlib import Path

import orjson

from axiom_nb.model.values import JsonObject

SQL = Path(__file__).parent / "sql"


def named(*files: str) -> dict[str, str]:
    """Each `-- name: x` line begins a statement. `{x}` in a later one stands for it, as a subquery."""
    statements: dict[str, str] = {}
    for file in files:
        _, *parts = re.split(r"^-- name: (\w+)\n", (SQL / file).read_text("utf-8"), flags=re.MULTILINE)
        for name, text in zip(parts[::2], parts[1::2], strict=True):
            for earlier in statements.keys() & re.findall(r"\{(\w+)\}", text):
                text = text.replace(f"{{{earlier}}}", f"({statements[earlier].rstrip(';')})")
            statements[name] = text.strip()
    return statements


def bound(statement: str, params: JsonObject) -> JsonObject:
    """The parameters that the statement uses, with lists and dicts as JSON text."""
    used = {name: params[name] for name in re.findall(r"\$([a-z_]+)", statement)}
    return {k: orjson.dumps(v).decode() if isinstance(v, list | dict) else v for k, v in used.items()}
