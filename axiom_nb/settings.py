"""The home's settings.toml."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import asdict

from axiom_nb.model.errors import HomeError, unknown
from axiom_nb.model.home import Home
from axiom_nb.model.limits import DEFAULT_LIMITS
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import Json, JsonObject

# What a value must be, in words and as a test.
_Rule = tuple[str, Callable[[Json], object]]


def is_price(value: Json) -> bool:
    return (
        isinstance(value, dict)
        and value.keys() == {"input", "output"}
        and all(type(usd) in (int, float) and 0 <= usd < float("inf") for usd in value.values())
    )


_TEXT: _Rule = "text", lambda v: isinstance(v, str) and v.strip()
_WORDS: _Rule = "a list of text", lambda v: isinstance(v, list) and v and all(isinstance(w, str) for w in v)
_VARIABLES: _Rule = (
    "a table of text",
    lambda v: isinstance(v, dict) and all(isinstance(text, str) for text in v.values()),
)
_URL: _Rule = (
    "the address at which people reach `axiom-nb serve`, such as 'https://axiom.example.com'",
    lambda v: isinstance(v, str) and re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", v),
)
_COUNT: _Rule = "a whole number above zero", lambda v: type(v) is int and v > 0
_DAYS: _Rule = "a number above zero", lambda v: type(v) in (int, float) and 0 < v < 1e5

_SECTIONS: dict[str, dict[str, _Rule]] = {
    "limits": dict.fromkeys(asdict(DEFAULT_LIMITS), _COUNT),
    "agent": {
        "model": _TEXT,
        "base_url": _TEXT,
        "price": ("dollars for a million tokens, as in { input = 3, output = 15 }", is_price),
        "environment": _VARIABLES,
    },
    # One table for each engine, as in [engines.NAME].
    "engines": {
        **dict.fromkeys(["command", "model", "allowed_tools", "max_steps", "max_budget_usd"], _WORDS),
        "environment": _VARIABLES,
    },
    "dask": {"address": _TEXT},
    "workspaces": {"idle_days": _DAYS},
    "history": {"keep_days": _DAYS},
    "checkpoints": {"keep_days": _DAYS},
    "disk": {"min_free_mb": _COUNT},
    "server": {"base_url": _URL},
}


def read_settings(home: Home) -> dict[str, JsonObject]:
    """Every section, checked. One that the file lacks is empty."""
    file = home.settings
    try:
        settings = tomllib.loads(file.read_text("utf-8-sig"))
    except FileNotFoundError:
        settings = {}
    except (OSError, ValueError) as error:
        raise HomeError(f"{file} cannot be read: {error}.") from None
    for section, table in settings.items():
        if section not in _SECTIONS or not isinstance(table, dict):
            sections = ", ".join(f"[{name}]" for name in _SECTIONS)
            raise HomeError(f"{file} can hold only the sections {sections}, not {section!r}.")
        for each in table.values() if section == "engines" else [table]:
            if section == "engines" and not (isinstance(each, dict) and "command" in each):
                raise HomeError(f"{file}: each engine is a section [engines.NAME] that has a command.")
            _check(home, "limit" if section == "limits" else f"[{section}] setting", each, _SECTIONS[section])
    return {section: settings.get(section, {}) for section in _SECTIONS}


def base_url(home: Home) -> str | None:
    """Where the links in notices lead, with no slash at its end."""
    url: str | None = read_settings(home)["server"].get("base_url")
    return url and url.rstrip("/")


def kept_us(home: Home, section: str = "history") -> int | None:
    """How long ended runs or their checkpoints are kept, if not for ever."""
    days = read_settings(home)[section].get("keep_days")
    return days and round(days * 86_400 * SECOND_US)


def _check(home: Home, what: str, table: JsonObject, rules: dict[str, _Rule]) -> None:
    for name, value in table.items():
        if name not in rules:
            known = f"The {what}s are {', '.join(rules)}."
            raise HomeError(f"{home.settings}: {unknown(what, name, rules, known)}")
        if not rules[name][1](value):
            raise HomeError(f"{home.settings}: the {what} {name} must be {rules[name][0]}, not {value!r}.")
