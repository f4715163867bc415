"""Named SQL, kept in the files under sql/."""

import re
from pathlib import Path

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
