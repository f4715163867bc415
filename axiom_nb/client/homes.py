"""Finding a home's folder, making it, and reading its settings."""

import os
import tempfile
import tomllib
from dataclasses import asdict
from pathlib import Path

from axiom_nb.model.errors import HomeError, unknown
from axiom_nb.model.home import Home
from axiom_nb.model.limits import DEFAULT_LIMITS, Limits
from axiom_nb.model.work import HOME_VARIABLE

Place = str | os.PathLike[str]

IN_MEMORY = ":memory:"
_NAME = ".axiom"
# The store's JSON writer goes no deeper than 255, and a value sits some levels down in a commit.
_DEEPEST_JSON = 200


def find_folder(home: Place | None) -> Path:
    if named := home or os.environ.get(HOME_VARIABLE):
        return Path(named).expanduser().resolve()
    here = Path.cwd()
    return next(
        (above / _NAME for above in (here, *here.parents) if (above / _NAME).is_dir()), here / _NAME
    ).resolve()


def prepare(folder: Path) -> Home:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not any(folder.iterdir()):  # A folder that holds other things is not ours to hide.
            folder.chmod(0o700)
            (folder / ".gitignore").write_text("*\n")
    except OSError as error:
        raise HomeError(
            f"{folder} cannot be a home: {error.strerror}. Name a folder that you can write to."
        ) from None
    return Home(folder, _limits(Home(folder).settings))


def in_memory() -> Home:
    """Notebooks and files need a folder even so. It goes when the home is closed."""
    return Home(Path(tempfile.mkdtemp(prefix="axiom-")).resolve(), in_memory=True)


def _limits(file: Path) -> Limits:
    try:
        settings = tomllib.loads(file.read_text("utf-8-sig"))
    except FileNotFoundError:
        return DEFAULT_LIMITS
    except (OSError, ValueError) as error:
        raise HomeError(f"{file} cannot be read: {error}.") from None
    limits = settings.pop("limits", {})
    if settings or not isinstance(limits, dict):
        raise HomeError(f"{file} can hold only a [limits] section, not {next(iter(settings), 'limits')!r}.")
    for name, value in limits.items():
        if name not in (known := asdict(DEFAULT_LIMITS)):
            raise HomeError(
                f"{file}: {unknown('limit', name, known, 'The limits are ' + ', '.join(known) + '.')}"
            )
        if type(value) is not int or value < 1:
            raise HomeError(f"{file}: the limit {name} must be a whole number above zero, not {value!r}.")
    if limits.get("json_depth", 0) > _DEEPEST_JSON:
        raise HomeError(f"{file}: the limit json_depth can be raised to {_DEEPEST_JSON} at most.")
    return Limits(**limits)
