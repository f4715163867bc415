"""What an action's cache is keyed by, and what it holds."""

from typing import NotRequired, TypedDict

from axiom_nb.model.rows import Row
from axiom_nb.model.specs import NewReport
from axiom_nb.model.values import Json, JsonObject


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
    # For each file that an input names as plain text: a digest of that text, and one of the content.
    # Such an input may as well say where to write. So these are not part of `digest`, and in an entry the
    # content is None for a file that the action changed.
    files: dict[str, str | None]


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
    files: dict[str, str | None]
    result: CachedResult
    created_at: int
    expires_at: int | None = None

    def fits(self, key: CacheKey, now: int) -> bool:
        if self.expires_at is not None and self.expires_at <= now:
            return False
        return self.files.keys() == key["files"].keys() and all(
            content in (None, key["files"][name]) for name, content in self.files.items()
        )


def why_uncacheable(settings: CacheSettings, source: JsonObject | None) -> str | None:
    """`source` is a function's stored source, which holds neither computed values nor what setups read."""
    if not source or settings["depends_on"] or settings["for_us"]:
        return None
    if source["available"] and not source["setups"]:
        return None
    what = "a setup" if source["setups"] else "a value that was computed outside it"
    return (
        f"{source['name']!r} uses {what}, and the cache cannot tell when that changes. Name the files that "
        "it comes from in depends_on=, or give a duration, as in cache='PT1H'."
    )
