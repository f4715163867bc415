"""What an action's cache is keyed by, and what it holds."""

from typing import NotRequired, TypedDict

from axiom_nb.model import remedies
from axiom_nb.model.rows import Row
from axiom_nb.model.specs import NewReport
from axiom_nb.model.stored_source import StoredSource
from axiom_nb.model.values import Json


class CacheSettings(TypedDict):
    # How long a result is served. None means until its run is pruned.
    for_us: int | None
    is_by_subject: bool
    # Paths and globs. The relative ones begin at `folder`.
    depends_on: list[str]
    folder: str
    # A function's parameters that are paths, each with its default.
    path_inputs: NotRequired[dict[str, str | None]]


class CacheKey(TypedDict):
    digest: str
    # A digest of the content of each file that plain text names. The text may as well say where to write.
    # So these are not part of `digest`, and an entry has the files as the action left them.
    files: dict[str, str]


class CachedResult(TypedDict, total=False):
    """The parts of a job's outcome that a hit gives again."""

    output: Json
    warnings: list[str]
    converted: str
    report: NewReport
    log: str
    notebook: str


class CacheEntry(Row):
    # The number of the attempt that gave the result.
    n: int
    run: int
    run_id: str
    action: str
    digest: str
    files: dict[str, str]
    result: CachedResult
    created_at: int
    expires_at: int | None = None

    def fits(self, key: CacheKey, now: int) -> bool:
        return (self.expires_at is None or self.expires_at > now) and self.files == key["files"]


def why_uncacheable(settings: CacheSettings, source: StoredSource) -> str | None:
    """`source` is a function's stored source, which holds neither computed values nor what setups read."""
    if settings["depends_on"] or settings["for_us"]:
        return None
    if source["available"] and not source["setups"]:
        return None
    what = "a setup" if source["setups"] else "a value that was computed outside it"
    return (
        f"{source['name']!r} uses {what}, and the cache cannot tell when that changes. Name the files that "
        f"it {remedies.NAME_DEPENDENCIES}"
    )
