"""Output mappings: jq programs.

jq can read files and the environment, loop for ever and abort, and even compiling evaluates constants.
So each use gets a process of its own, with no environment and no right to open a file.
Never call these on the writer.
"""

import os
import re
import subprocess
import sys
from functools import lru_cache
from pathlib import Path

import orjson

from axiom_nb.model.errors import ExpressionError, HomeError
from axiom_nb.model.limits import MIB, Limits
from axiom_nb.model.values import Json, JsonObject, checked_size

_CPU_S = 2
_WALL_S = 60
_MEMORY_BYTES = 1024 * MIB


@lru_cache(maxsize=256)
def check_mapping(program: str, limits: Limits) -> None:
    if (size := len(program.encode(errors="replace"))) > limits.expression_bytes:
        raise limits.exceeded("expression_bytes", f"The output mapping is {size:,} bytes")
    _run({"program": program})


def mapped(program: str, value: Json, limits: Limits) -> JsonObject:
    """The one object that the program makes of the value."""
    match _run({"program": program, "value": value}):
        case [dict() as result]:
            checked_size(result, "The output mapping's result", limits)
            return result
        case [other]:
            gave = orjson.dumps(other)[:80].decode(errors="ignore")
        case results:
            gave = "several values" if results else "nothing"
    raise ExpressionError(f"The output mapping must give one object, and it gave {gave}.")


def _run(request: JsonObject) -> list[Json]:
    bounds = {"path": [os.path.abspath(p) for p in sys.path], "seconds": _CPU_S, "memory": _MEMORY_BYTES}
    try:
        process = subprocess.run(
            [sys.executable, "-I", "-S", "-X", "utf8", str(Path(__file__).with_name("jq_process.py"))],
            input=orjson.dumps(request | bounds),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={"HOME": os.devnull},
            cwd="/",
            timeout=_WALL_S,
            start_new_session=True,
            check=False,
        )
        reply = orjson.loads(process.stdout)
    except orjson.JSONEncodeError as error:
        raise ExpressionError(f"The output mapping is not plain text: {error}.") from None
    except (OSError, subprocess.TimeoutExpired) as error:
        raise HomeError(f"jq could not be run for an output mapping: {error}") from None
    except orjson.JSONDecodeError:
        raise ExpressionError(
            f"The output mapping gave no JSON within {_CPU_S} s and {_MEMORY_BYTES // MIB:,} MiB."
        ) from None
    if "error" in reply:
        # A syntax error goes on to quote the program as it was wrapped.
        cause = re.sub(r" at <top-level>.*", "", reply["error"], flags=re.DOTALL)
        raise ExpressionError(f"The output mapping failed: {cause.removeprefix('jq: error: ')}")
    return list(reply["results"])
