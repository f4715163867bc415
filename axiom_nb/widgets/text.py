"""Users' values and text, cut to size and made safe to show."""

import json
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from html import escape
from itertools import islice

from markdown_it import MarkdownIt

from axiom_nb.model.values import Json
from axiom_nb.services.read_models import as_datetime

# Queries cut each stored value to this many characters and one more, which shows that it was cut.
VALUE_CHARS = 20_000
LINE_CHARS = 300
_ENTRIES = 50
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


_MARKDOWN = _Markdown("js-default", {"html": False}).disable("image")


def markdown_html(source: str | None, whole: bool = False) -> str:
    """Raw HTML stays text, an image becomes a link to it, and links open beside the notebook."""
    html: str = _MARKDOWN.render((source or "") if whole else clipped(source or "", VALUE_CHARS))
    return html.replace("<a href=", '<a target="_blank" rel="noopener noreferrer" href=')


def clipped(text: str, chars: int = LINE_CHARS) -> str:
    return text if len(text) <= chars else f"{text[:chars]}…"


def ends(text: str, chars: int) -> str:
    """Keeps the start and a longer piece of the end, which is the newest part of a log."""
    return text if len(text) <= chars else f"{text[: chars // 4]}\n…\n{text[-(chars - chars // 4) :]}"


def plain(printed: str) -> str:
    """As a terminal would leave it: with no colour codes, and only the last drawing of a progress bar."""
    lines = _COLOUR_CODES.sub("", printed).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)


def as_text(value: Json, indent: int | None = None) -> str:
    return value if isinstance(value, str) else json.dumps(value, indent=indent, ensure_ascii=False)


def parsed(stored: str | None) -> Json:
    """JSON that a query has read. If the query cut it short, it stays text."""
    return stored and (json.loads(stored) if len(stored) <= VALUE_CHARS else stored)


def pretty(value: Json) -> str | None:
    """Python indents values because JavaScript would round their long integers."""
    return None if value in (None, {}) else clipped(as_text(value, indent=2), VALUE_CHARS)


def entries(value: Json) -> list[tuple[str, str]]:
    """An object as names and texts, each cut to an equal share of the limit. Another value is one entry."""
    items = value if isinstance(value, dict) else {} if value is None else {"value": value}
    first = list(islice(items.items(), _ENTRIES))
    listed = [(clipped(name), clipped(as_text(item), VALUE_CHARS // len(first))) for name, item in first]
    return listed if len(items) <= _ENTRIES else [*listed, ("…", f"and {len(items) - _ENTRIES:,} more")]


def utc(time: str | datetime | None) -> str:
    return f"{as_datetime(time).astimezone(UTC):%Y-%m-%d %H:%M} UTC" if time else ""


def html_table(
    caption: str,
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    total: int,
    notes: Iterable[str] = (),
) -> str:
    def cells(tag: str, texts: Sequence[object]) -> str:
        shown = (escape(clipped("" if text is None else str(text))) for text in texts)
        return "<tr>" + "".join(f'<{tag} style="text-align: left">{text}</{tag}>' for text in shown) + "</tr>"

    body = [cells("td", row) for row in rows]
    table = (
        f"<table><thead>{cells('th', columns)}</thead><tbody>{''.join(body)}</tbody></table>" if body else ""
    )
    rest = f"<p>{len(body):,} of {total:,} shown.</p>" if total > len(body) else ""
    rest += "".join(f"<p>{escape(note)}</p>" for note in notes)
    # The classes keep MathJax from reading dollar signs as formulas.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(caption)}</b></p>{table}{rest}</div>'
