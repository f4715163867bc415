"""`ax.secrets`: values go in, and only actions get them out."""

from axiom_nb import secrets
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.home import Home
from axiom_nb.services import origins

_SHORT_CHARACTERS = 6
# Linux passes no variable longer than 128 KiB to a process.
_MAX_BYTES = 64 * 1024


class Secrets:
    def __init__(self, home: Home) -> None:
        self._home = home

    def set(self, name: str, value: str) -> None:
        """Stores the value encrypted, in place of any earlier one. Attempts that begin later get it."""
        secrets.store(self._home, _name(name), _value(name, value))
        if len(value.strip()) < _SHORT_CHARACTERS:
            origins.warn([f"The secret {name!r} is so short that masking it may garble logs and outputs."])

    def names(self) -> list[str]:
        return secrets.names(self._home)

    def delete(self, name: str) -> None:
        secrets.delete(self._home, _name(name))

    def __contains__(self, name: object) -> bool:
        return name in self.names()

    def __repr__(self) -> str:
        return f"<Secrets {', '.join(self.names()) or '(none)'}>"


# These errors never repeat the argument, since the caller may have swapped the name and the value.
def _name(name: object) -> str:
    if not isinstance(name, str) or not secrets.NAME.fullmatch(name):
        raise InvalidInput(
            "A secret's name is up to 128 letters, digits, '_', '.' and '-', as in GITHUB_TOKEN."
        )
    return name


def _value(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"The value of the secret {name!r} must be text, not {type(value).__name__}.")
    if not value.strip():
        raise InvalidInput(f"The value of the secret {name!r} is blank.")
    data = value.encode(errors="replace")
    if "\0" in value or data.decode() != value:
        raise InvalidInput(f"The value of the secret {name!r} is not plain text. Store it as base64.")
    if len(data) > _MAX_BYTES:
        raise InvalidInput(f"The secret {name!r} is {len(data):,} bytes, and {_MAX_BYTES:,} is the most.")
    return value
