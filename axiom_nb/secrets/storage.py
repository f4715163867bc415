"""A home's secrets. The home holds them encrypted, and the key is kept elsewhere."""

import hmac
import os
import re
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from axiom_nb.model import remedies
from axiom_nb.model.errors import HomeError, InvalidInput, SecretUnreadable, unknown
from axiom_nb.model.home import Home
from axiom_nb.platform import folders, locks
from axiom_nb.secrets.masking import NO_MASK, Mask

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

KEY_VARIABLE = "AXIOM_KEY_FILE"
NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}")
REFERENCE = re.compile(r"\$\{secret:([^}]*)\}")

# The secrets revealed so far, by home. A replaced value stays masked, since an action may still hold it.
_seen: dict[Path, set[str]] = {}
# Each home's mask and when its file was last checked. It is reused for a while, unless more are revealed.
_last_look: dict[Path, tuple[float, int, Mask]] = {}
_LOOK_AGAIN_S = 0.002


def key_file(home: Home) -> Path:
    if named := home.key_file or os.environ.get(KEY_VARIABLE):
        return Path(named).expanduser().resolve()
    from platformdirs import user_config_path

    return user_config_path("axiom-nb").resolve() / "secrets.key"


def require_name(what: str, name: object) -> str | None:
    if name is None:
        return None
    # The value is left out of the message, since it may be the token itself.
    is_token = isinstance(name, str) and name.startswith(("ghp_", "gho_", "ghs_", "github_pat_", "ATATT"))
    if is_token or not isinstance(name, str) or not NAME.fullmatch(name):
        raise InvalidInput(f"{what} is a secret's name. {remedies.STORE_VALUE}")
    return name


def names(home: Home) -> list[str]:
    return sorted(_stored(home))


def store(home: Home, name: str, value: str) -> None:
    _update(home, name, _cipher(home, create=True).encrypt(value.encode()).decode())


def delete(home: Home, name: str) -> None:
    _token(home, name)
    _update(home, name, None)


def reveal(home: Home, name: str) -> str:
    from cryptography.fernet import InvalidToken

    token = _token(home, name)
    try:
        value = _cipher(home).decrypt(token).decode()
    except InvalidToken:
        raise SecretUnreadable(
            f"The secret {name!r} was stored under another key than {key_file(home)}. "
            f"Point ${KEY_VARIABLE} at that key, or set the secret again."
        ) from None
    _seen.setdefault(home.folder, set()).add(value)
    return value


def resolved(home: Home, variables: Mapping[str, str] | None) -> dict[str, str]:
    """Returns the variables with each `${secret:NAME}` replaced by its value."""
    return {
        name: REFERENCE.sub(lambda found: reveal(home, found[1]), text)
        for name, text in (variables or {}).items()
    }


def keyed_digest(home: Home, value: str) -> str:
    """Tells values apart without letting a reader of the home test guesses against it."""
    _cipher(home, create=not key_file(home).exists() and not _stored(home))
    return hmac.new(key_file(home).read_bytes(), value.encode(errors="replace"), "sha256").hexdigest()


def forget(folder: Path) -> None:
    """Drops the secrets of a temporary home that is being removed."""
    _seen.pop(folder, None)
    _last_look.pop(folder, None)


def look_again(home: Home) -> None:
    """The next mask then has every secret that any process has stored by now."""
    _last_look.pop(home.folder, None)


def mask_of(home: Home, max_age_s: float = _LOOK_AGAIN_S) -> Mask:
    """A mask for every secret of the home. Every job needs it, so the file is checked only now and then."""
    now, seen = time.monotonic(), len(_seen.get(home.folder, ())) if _seen else 0
    if (last := _last_look.get(home.folder)) and now < last[0] + max_age_s and seen == last[1]:
        return last[2]
    try:
        status = os.stat(home.secrets)
        mask = _mask(home, status.st_ino, status.st_mtime_ns, status.st_size, seen)
    except FileNotFoundError:
        mask = NO_MASK
    _last_look[home.folder] = now, seen, mask
    return mask


@lru_cache(maxsize=16)
def _mask(home: Home, *_version: int) -> Mask:
    # A secret that this process cannot decrypt cannot leak from it.
    with suppress(SecretUnreadable):
        for name in _stored(home):
            with suppress(LookupError, SecretUnreadable):
                reveal(home, name)
    return Mask(_seen.get(home.folder, set()).copy())


def _token(home: Home, name: str) -> str:
    if name not in (stored := _stored(home)):
        raise unknown("secret", name, stored, remedies.STORE_SECRET(name))
    return stored[name]


def _stored(home: Home) -> dict[str, str]:
    try:
        return dict(orjson.loads(home.secrets.read_bytes()))
    except FileNotFoundError:
        return {}
    except (OSError, TypeError, ValueError) as error:
        raise SecretUnreadable(
            f"{home.secrets} cannot be read: {error}. Restore it, or delete it and set the secrets again."
        ) from None


def _update(home: Home, name: str, token: str | None) -> None:
    with locks.locked(home.folder):
        stored = {key: text for key, text in (_stored(home) | {name: token}).items() if text}
        _write(home.secrets, orjson.dumps(stored, option=orjson.OPT_INDENT_2), replace=True)


def _cipher(home: Home, create: bool = False) -> "Fernet":
    from cryptography.fernet import Fernet

    if (path := key_file(home)).is_relative_to(home.folder):
        raise InvalidInput(f"The key {path} would be in the home. Point ${KEY_VARIABLE} outside it.")
    if create and not path.exists():
        _write(path, Fernet.generate_key(), replace=False)
    try:
        return Fernet(path.read_bytes())
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not a key"
        raise SecretUnreadable(
            f"The key to the secrets, {path}, cannot be read: {cause}. Copy it from where the secrets "
            f"were set, point ${KEY_VARIABLE} at it, or set them again under a new key."
        ) from None


def _write(path: Path, data: bytes, replace: bool) -> None:
    """Writes the file atomically, for this user only. If two processes make the key, the first wins."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file)
        with suppress(FileExistsError):
            (os.replace if replace else os.link)(draft, path)
        Path(draft).unlink(missing_ok=True)
        folders.sync(path.parent)
    except OSError as error:
        raise HomeError(f"{path} cannot be written: {error.strerror}.") from None
